#include "load/shape.h"

#include <fmt/format.h>

#include <algorithm>

#include "data/sql_text.h"
#include "load/table_transform.h"
#include "load/target.h"

namespace martsync {
namespace {

/// Decides which source columns must wait for the user's word, so that no mask fails open.
class Caution {
 public:
  Caution(const TableRequest& request, const TableDefinition& earlier)
      : request_(request),
        earlier_(earlier),
        same_table_(earlier.identity == request.table.identity) {
    const Columns& now = request.table.columns;
    // Where the source gives columns no ids, one that was left out may be back under a new name.
    wary_ =
        std::ranges::any_of(
            now, [&](const Column& column) { return request.mask_for(column.name) != nullptr; }) ||
        std::ranges::any_of(
            earlier.columns,
            [](const ColumnState& column) { return !column.mask.method.empty(); }) ||
        std::ranges::any_of(earlier.left_out, [&](const auto& entry) {
          return find_column(now, entry.first) == nullptr;
        });
  }

  /// For a column that no rule covers.
  [[nodiscard]] bool holds_back(const Column& column) const {
    if (earlier_.held_back.contains(column.name)) {
      return true;
    }
    // The rules go by names. If the name changed, their silence is not the user's choice.
    const bool table_renamed = earlier_.source_table != request_.table.name;
    const auto is_it = [&](const std::string& name, const std::string& id) {
      return same_table_ && !id.empty() ? id == column.id : name == column.name;
    };
    for (const ColumnState& known : earlier_.columns) {
      if (!known.retired && is_it(known.source.name, known.source.id)) {
        return !known.mask.method.empty() && (table_renamed || known.source.name != column.name);
      }
    }
    for (const auto& [name, id] : earlier_.left_out) {
      if (is_it(name, id)) {
        return table_renamed || name != column.name;
      }
    }
    return wary_;
  }

 private:
  const TableRequest& request_;
  const TableDefinition& earlier_;
  bool same_table_;
  bool wary_ = false;
};

CopiedColumn copy_of(LoadContext& context, const TableRequest& request, Column source,
                     const Columns& all, bool relay) {
  const Mask* mask = request.mask_for(source.name);
  const bool becomes_text = mask != nullptr && mask->with != Mask::Method::Nullify;
  source.relayed = relay && !becomes_text;
  CopiedColumn copied{source, source};
  copied.staged.name = request.landed_name(source.name);
  if (!source.relayed) {
    copied.staged.native.clear();
  }
  if (becomes_text) {
    copied.staged.type = {Kind::Text};
  }
  if (mask != nullptr) {
    copied.mask = context.masker.understand(*mask, all);
    copied.staged.nullable |= !becomes_text;
  }
  return copied;
}

void check_names(LoadContext& context, const TableRequest& request, const Shape& shape) {
  std::map<std::string, std::string> owners;
  if (request.settings.deletes == Deletes::Soft) {
    owners[deleted_at] = "the one that deletes: soft adds";
  }
  if (request.settings.history) {
    owners[valid_from] = owners[valid_to] = "one that history adds";
  }
  if (request.settings.lake) {
    owners["_change"] = owners["_changed_at"] = "one that the lake adds";
  }
  const char* hint = "Give it another name with rename, or leave it out with exclude_columns.";
  const std::size_t longest = context.warehouse.abilities().longest_name;
  for (const CopiedColumn& column : shape.columns) {
    const std::string& name = column.staged.name;
    const auto [owner, is_free] = owners.emplace(context.dialect.folded(name), column.source.name);
    if (!is_free) {
      throw Error(fmt::format("column {} and {} would both be {} in the warehouse",
                              column.source.name, owner->second, name),
                  hint);
    }
    if (name.empty() || name.starts_with("_martsync_")) {
      throw Error("the warehouse cannot have a column called " + quote_name(name), hint);
    }
    if (name.size() > longest) {
      throw Error(fmt::format("the name of column {} is longer than the warehouse's {} bytes", name,
                              longest),
                  hint);
    }
  }
  if (shape.columns.empty()) {
    throw Error("it has no columns to copy", "Leave it out with exclude.");
  }
}

void choose_key(const TableRequest& request, Shape& shape) {
  const SourceTable& table = request.table;
  std::optional<std::vector<std::string>> given;
  if (!request.settings.key.empty()) {
    given = mentioned_columns(request, request.settings.key);
  }
  const std::vector<std::string> key = given.value_or(table.key);
  const std::optional<std::vector<std::string>> staged = shape.staged_names(key);
  if (!staged && given) {
    throw Error(fmt::format("a column of its key ({}) is not copied", join(key)),
                "Copy it, with the mask hash if need be.");
  }
  if (!staged || key.empty()) {
    shape.notes.emplace_back(key.empty() ? "it has no key, so it is kept as a bag of rows"
                                         : "its key is not copied, so it is kept as a bag of rows");
    return;
  }
  shape.key = *staged;
  shape.key_enforced = table.is_stored && !table.key.empty() &&
                       std::ranges::all_of(table.key, [&](const std::string& name) {
                         return std::ranges::contains(key, name);
                       });
  for (CopiedColumn& column : shape.columns) {
    if (!std::ranges::contains(key, column.source.name)) {
      continue;
    }
    if (column.mask && column.mask->with != Mask::Method::Hash) {
      throw Error(fmt::format("column {} is in its key, and the mask {} would make rows alike",
                              column.source.name, column.mask->record.method),
                  "A key takes only the mask hash.");
    }
    if (shape.rewrites(column.source.name)) {
      throw Error("column " + column.source.name + " is in its key, so no transform may write it");
    }
    column.staged.names_row = true;
    column.source.names_row = !column.mask;
  }
}

}  // namespace

bool Shape::rewrites(const std::string& name) const { return transform && transform->writes(name); }

const CopiedColumn* Shape::from_source(const std::string& name) const {
  const auto found = std::ranges::find(
      columns, name, [](const CopiedColumn& column) { return column.source.name; });
  return found == columns.end() ? nullptr : &*found;
}

std::optional<std::vector<std::string>> Shape::staged_names(
    const std::vector<std::string>& names) const {
  std::vector<std::string> staged;
  for (const std::string& name : names) {
    const CopiedColumn* column = from_source(name);
    if (column == nullptr) {
      return std::nullopt;
    }
    staged.push_back(column->staged.name);
  }
  return staged;
}

Shape choose_shape(LoadContext& context, const TableRequest& request, const ShapeOptions& options) {
  const std::vector<Mention>& listed = request.settings.columns;
  Columns source = request.table.columns;
  for (Column& column : source) {
    if (const auto wider = options.widened.find(column.name); wider != options.widened.end()) {
      column.type = wider->second;
    }
  }
  std::optional<Caution> caution;
  if (options.earlier != nullptr && !options.accept_columns) {
    caution.emplace(request, *options.earlier);
  }

  Shape shape{.transform = TableTransform::of(request, source)};
  for (const Column& column : source) {
    const auto covers = [&](const Mention& mention) {
      return request.covers(mention, column.name);
    };
    const auto names = [&](const Mention& mention) {
      return !is_glob(mention.text) && covers(mention);
    };
    if (request.excludes(column.name) ||
        (!listed.empty() && std::ranges::none_of(listed, covers))) {
      shape.left_out[column.name] = column.id;
    } else if (caution && request.mask_for(column.name) == nullptr &&
               std::ranges::none_of(listed, names) && caution->holds_back(column)) {
      shape.held_back.insert(column.name);
    } else {
      const bool rewritten = shape.rewrites(column.name);
      CopiedColumn& copied = shape.columns.emplace_back(
          copy_of(context, request, column, source, options.relay && !rewritten));
      copied.transform = shape.transform;
      copied.staged.nullable |= rewritten;
    }
  }
  if (options.earlier != nullptr) {
    // A rule for a column that the source has dropped is still no error.
    for (const auto& entry : options.earlier->left_out) {
      if (request.excludes(entry.first)) {
        shape.left_out.insert(entry);
      }
    }
  }
  check_names(context, request, shape);
  choose_key(request, shape);
  return shape;
}

std::optional<std::vector<std::string>> mentioned_columns(const TableRequest& request,
                                                          const std::vector<Mention>& mentions) {
  std::vector<std::string> names;
  for (const Mention& mention : mentions) {
    const Column* column = request.column(mention);
    if (column == nullptr && mention.under_glob) {
      return std::nullopt;
    }
    if (column == nullptr) {
      throw mention.error("the source has no column " + mention.text,
                          did_you_mean(mention.text, names_of(request.table.columns)));
    }
    names.push_back(column->name);
  }
  return names;
}

}  // namespace martsync
