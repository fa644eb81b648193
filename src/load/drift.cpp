#include "load/drift.h"

#include <fmt/format.h>

#include <algorithm>

#include "data/sql_text.h"

namespace martsync {
namespace {

/// In place of a column's id, so that no source column is ever taken for it again.
constexpr const char* set_aside = "set aside";
constexpr const char* until_pushed = "it is NULL until a push gives it";

class DriftPlanner {
 public:
  DriftPlanner(LoadContext& context, const TableRequest& request, const Shape& shape,
               const TableDefinition& earlier)
      : context_(context),
        dialect_(context.dialect),
        request_(request),
        shape_(shape),
        earlier_(earlier) {
    std::vector<TableName> tables{request.target};
    if (earlier.has_history) {
      tables.push_back(request.history());
    }
    for (const TableName& name : tables) {
      if (std::optional<StoredTable> table = context.stored.find(name)) {
        stored_.push_back(std::move(*table));
      }
    }
  }

  DriftPlan plan() {
    std::vector<const ColumnState*> unclaimed;
    for (const ColumnState& column : earlier_.columns) {
      if (!stored_type(column.stored.name).empty()) {
        unclaimed.push_back(&column);
      }
    }
    for (const CopiedColumn& column : shape_.columns) {
      const auto known = std::ranges::find_if(
          unclaimed, [&](const ColumnState* each) { return is_same(*each, column.source); });
      if (known == unclaimed.end()) {
        add(column);
      } else {
        follow(**known, column);
        unclaimed.erase(known);
      }
    }
    for (const ColumnState* column : unclaimed) {
      leave(*column);
    }
    for (ColumnState& column : retired_) {
      make_room(column);
      plan_.columns.push_back(column);
    }
    return std::move(plan_);
  }

 private:
  [[nodiscard]] bool is_same(const ColumnState& known, const Column& source) const {
    const bool by_id = earlier_.identity == request_.table.identity && !source.id.empty() &&
                       !known.source.id.empty();
    return known.source.id != set_aside &&
           (by_id ? known.source.id == source.id : known.source.name == source.name);
  }

  /// Empty where neither the copy nor its history has the column.
  [[nodiscard]] std::string stored_type(const std::string& name) const {
    for (const StoredTable& table : stored_) {
      for (const StoredTable::StoredColumn& column : table.columns) {
        if (dialect_.folded(column.name) == dialect_.folded(name)) {
          return column.type;
        }
      }
    }
    return "";
  }

  void report(const std::string& change, bool by_source, const std::string& outcome = "") {
    if (by_source) {
      plan_.from_source.push_back(change);
    }
    plan_.events.push_back({"drift", outcome.empty() ? change : change + "; " + outcome});
  }

  ColumnState& record(const CopiedColumn& column) {
    return plan_.columns.emplace_back(
        ColumnState{column.source, column.staged, dialect_.type(column.staged),
                    column.mask ? column.mask->record : MaskRecord{}});
  }

  void note_new_values(const CopiedColumn& column) {
    plan_.rekeyed |= !stored_.empty() && std::ranges::contains(shape_.key, column.staged.name);
  }

  void add(const CopiedColumn& column) {
    record(column);
    const bool users_own =
        !stored_type(column.staged.name).empty() &&
        std::ranges::none_of(earlier_.columns, [&](const ColumnState& known) {
          return dialect_.folded(known.stored.name) == dialect_.folded(column.staged.name);
        });
    if (!stored_.empty() && !users_own) {
      const std::string& name = column.source.name;
      report("column " + column.staged.name + " is new",
             !earlier_.columns.empty() && !earlier_.left_out.contains(name) &&
                 !earlier_.held_back.contains(name) &&
                 std::ranges::none_of(
                     earlier_.columns,
                     [&](const ColumnState& known) { return is_same(known, column.source); }),
             is_pushed(earlier_) ? until_pushed : "it is filled for every row");
      note_new_values(column);
    }
  }

  void follow(const ColumnState& known, const CopiedColumn& column) {
    ColumnState& now = record(column);
    if (column.mask && now.mask != known.mask) {
      plan_.cleanings.push_back({known.stored.name, column.mask});
      return;
    }
    const bool unmasked = !known.mask.method.empty() && !column.mask;
    if (unmasked) {
      plan_.events.push_back({"mask", "column " + column.staged.name + " is no longer masked"});
      note_new_values(column);
    }
    const bool our_type =
        earlier_.made_here && stored_type(known.stored.name) == dialect_.type(known.stored);
    if (now.arriving == known.arriving || !our_type) {
      now.stored = known.stored;
      now.stored.name = column.staged.name;
      if (now.arriving != known.arriving && !unmasked) {
        report(fmt::format("column {} is now {}", column.staged.name, now.arriving), true,
               "it keeps the type that it was given in the warehouse");
      }
    } else if (unmasked) {
      replace_masked(known);
      return;
    } else if (!change_type(known, now)) {
      note_new_values(column);
      return;
    }
    now.former_names = known.former_names;
    if (known.stored.name != now.stored.name) {
      plan_.reshape.renamed[known.stored.name] = now.stored.name;
      now.former_names.push_back(known.stored.name);
      report(fmt::format("column {} is renamed {}", known.stored.name, now.stored.name),
             known.source.name != now.source.name);
    }
  }

  /// Masked text cannot go back to its type, so a new column takes its place.
  void replace_masked(const ColumnState& known) {
    if (earlier_.has_history || is_pushed(earlier_) || request_.settings.deletes != Deletes::Hard) {
      retired_.push_back(known);
    } else {
      plan_.reshape.dropped.insert(known.stored.name);
    }
  }

  /// False where the old values must be set aside, as no one type holds them and the new.
  bool change_type(const ColumnState& known, ColumnState& now) {
    const Column arriving = now.stored;
    const std::string before = dialect_.type(known.stored);
    const std::string change =
        fmt::format("column {} changed from {} to {}", arriving.name, known.arriving, now.arriving);
    if (const std::optional<Column> common = dialect_.widened(known.stored, arriving)) {
      now.stored = *common;
    } else if (!converts(known.stored, arriving)) {
      retired_.push_back(known);
      report(change, true, is_pushed(earlier_) ? until_pushed : "it is filled again");
      return false;
    }
    const std::string after = dialect_.type(now.stored);
    if (after != before) {
      plan_.reshape.retyped[arriving.name] = {known.stored, now.stored};
    }
    report(change, true,
           after == now.arriving ? "" : "the copy has " + after + ", which holds both");
    return true;
  }

  /// Whether every stored value goes to the new type and comes back as it was.
  bool converts(const Column& from, const Column& to) {
    if (to.type.is(Kind::Blob)) {
      return true;
    }
    const std::string value = "t." + quote_name(from.name);
    const std::string same = dialect_.same_value(
        from, value, dialect_.convert(dialect_.convert(value, from, to), to, from));
    try {
      return std::ranges::all_of(stored_, [&](const StoredTable& table) {
        return context_.warehouse.count(table.name, "not (" + same + ")") == 0;
      });
    } catch (const Error& error) {
      if (error.spreads || error.retry != Error::Retry::Never) {
        throw;
      }
      return false;  // There is no such cast, or a value fails it.
    }
  }

  void leave(const ColumnState& known) {
    const Columns& source = request_.table.columns;
    const auto present =
        std::ranges::find_if(source, [&](const Column& each) { return is_same(known, each); });
    if (present != source.end() && shape_.left_out.contains(present->name)) {
      plan_.cleanings.push_back({known.stored.name, std::nullopt});
    } else if (std::optional<Cleaning> cleaning =
                   cleaning_by_name(context_, request_, earlier_, known)) {
      plan_.cleanings.push_back(std::move(*cleaning));
    }
    if (!known.retired) {
      report(fmt::format("column {} is {} the source", known.stored.name,
                         present == source.end() ? "gone from" : "renamed in"),
             true, "the copy keeps its last values");
    }
    retired_.push_back(known);
  }

  /// Retires a column, under another name if one that is filled needs its own.
  void make_room(ColumnState& column) {
    const auto wanted = [&](const std::string& name) {
      return std::ranges::any_of(plan_.columns, [&](const ColumnState& each) {
        return dialect_.folded(each.stored.name) == dialect_.folded(name);
      });
    };
    column.retired = true;
    const std::string name = column.stored.name;
    if (!wanted(name)) {
      return;
    }
    constexpr std::size_t room_for_suffix = 50;
    std::string aside = shortened(name, room_for_suffix) + "__old";
    for (int number = 2; wanted(aside) || !stored_type(aside).empty(); ++number) {
      aside = fmt::format("{}__old{}", shortened(name, room_for_suffix), number);
    }
    column.source.id = set_aside;
    column.former_names.push_back(name);
    plan_.reshape.renamed[name] = column.stored.name = aside;
    report(fmt::format("the earlier values of column {} are kept as {}", name, aside), false);
  }

  LoadContext& context_;
  const Dialect& dialect_;
  const TableRequest& request_;
  const Shape& shape_;
  const TableDefinition& earlier_;
  std::vector<StoredTable> stored_;
  std::vector<ColumnState> retired_;
  DriftPlan plan_;
};

}  // namespace

DriftPlan plan_drift(LoadContext& context, const TableRequest& request, const Shape& shape,
                     const TableDefinition* earlier) {
  const TableDefinition none;
  return DriftPlanner(context, request, shape, earlier == nullptr ? none : *earlier).plan();
}

std::optional<Cleaning> cleaning_by_name(LoadContext& context, const TableRequest& request,
                                         const TableDefinition& earlier,
                                         const ColumnState& column) {
  if (request.excludes(column.source.name)) {
    return Cleaning{column.stored.name, std::nullopt};
  }
  const Mask* rule = request.mask_for(column.source.name);
  if (rule == nullptr) {
    return std::nullopt;
  }
  Columns known = request.table.columns;
  for (const ColumnState& each : earlier.columns) {
    if (find_column(known, each.source.name) == nullptr) {
      known.push_back(each.source);
    }
  }
  ColumnMask mask;
  try {
    mask = context.masker.understand(*rule, known);
  } catch (const Error&) {
    // Its condition reads a column that is nowhere to be had, so every row is masked.
    mask = context.masker.understand({rule->column, rule->with}, known);
  }
  return mask.record == column.mask ? std::nullopt
                                    : std::optional(Cleaning{column.stored.name, mask});
}

}  // namespace martsync
