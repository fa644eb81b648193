#include "load/request.h"

#include <algorithm>

#include "data/digest.h"
#include "load/distribution.h"
#include "state/store.h"

namespace martsync {

TableName tombstones_of(const TableName& target) {
  return {state_schema, "deleted_" + digest(target.text())};
}

std::string TableRequest::landed_name(const std::string& column) const {
  std::string landed = snake_case ? martsync::snake_case(column) : column;
  const std::string before_renames = landed;
  for (const Rename& rename : settings.rename) {
    if (rename.from.text == column || rename.from.text == before_renames) {
      landed = rename.to;
    }
  }
  return landed;
}

bool TableRequest::covers(const Mention& mention, const std::string& column) const {
  return matches(mention.text, column) || matches(mention.text, landed_name(column)) ||
         (snake_case && matches(mention.text, martsync::snake_case(column)));
}

bool TableRequest::protects(const Mention& mention, const std::string& column) const {
  const std::string pattern = lower_case(mention.text);
  return covers(mention, column) || matches(pattern, lower_case(column)) ||
         matches(pattern, lower_case(landed_name(column)));
}

bool TableRequest::excludes(const std::string& column) const {
  return std::ranges::any_of(settings.exclude_columns,
                             [&](const Mention& mention) { return protects(mention, column); });
}

const Mask* TableRequest::mask_for(const std::string& column) const {
  const Mask* chosen = nullptr;
  for (const Mask& mask : settings.masks) {
    if (protects(mask.column, column) &&
        (chosen == nullptr || is_glob(chosen->column.text) || !is_glob(mask.column.text))) {
      chosen = &mask;
    }
  }
  return chosen;
}

const Column* TableRequest::column(const Mention& mention) const {
  if (const Column* exact = find_column(table.columns, mention.text)) {
    return exact;
  }
  const auto found = std::ranges::find_if(
      table.columns, [&](const Column& each) { return covers(mention, each.name); });
  return found == table.columns.end() || is_glob(mention.text) ? nullptr : &*found;
}

std::vector<ColumnMention> column_mentions(const TableRequest& request,
                                           const TableDefinition* earlier) {
  std::vector<std::string> known = names_of(request.table.columns);
  if (earlier != nullptr) {
    for (const ColumnState& column : earlier->columns) {
      known.push_back(column.source.name);
    }
    for (const auto& [name, id] : earlier->left_out) {
      known.push_back(name);
    }
  }
  std::vector<ColumnMention> mentions;
  const auto add = [&](const Mention& mention, bool protective) {
    mentions.push_back({mention, std::ranges::any_of(known, [&](const std::string& name) {
                          return protective ? request.protects(mention, name)
                                            : request.covers(mention, name);
                        })});
  };
  const auto add_all = [&](const std::vector<Mention>& some, bool protective) {
    for (const Mention& mention : some) {
      add(mention, protective);
    }
  };
  const TableSettings& settings = request.settings;
  add_all(settings.key, false);
  add_all(settings.columns, false);
  add_all(settings.exclude_columns, true);
  add_all(settings.typed_columns, true);
  for (const Mask& mask : settings.masks) {
    add(mask.column, true);
  }
  for (const Rename& rename : settings.rename) {
    add(rename.from, false);
  }
  for (const ColumnDescription& description : settings.descriptions) {
    add(description.column, false);
  }
  if (settings.distribute_by && settings.distribute_by->text != to_all) {
    add(*settings.distribute_by, false);
  }
  if (settings.cursor) {
    add(*settings.cursor, false);
  }
  for (const std::vector<Mention>& index : settings.indexes.listed) {
    add_all(index, false);
  }
  for (const ReferenceSettings::Listed& reference : settings.references.listed) {
    add_all(reference.columns, false);
  }
  return mentions;
}

}  // namespace martsync
