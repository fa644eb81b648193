#include "load/reshape.h"

#include <fmt/format.h>

#include <algorithm>

#include "data/sql_text.h"
#include "load/distribution.h"

namespace martsync {
namespace {

/// Drops and renames; returns the remaining columns by their new names, folded.
std::map<std::string, StoredTable::StoredColumn> drop_and_rename(const Dialect& dialect,
                                                                 const StoredTable& stored,
                                                                 const Reshape& reshape,
                                                                 Target& target) {
  std::map<std::string, StoredTable::StoredColumn> remaining;
  std::vector<std::pair<std::string, std::string>> renames;
  for (const StoredTable::StoredColumn& column : stored.columns) {
    if (reshape.dropped.contains(column.name)) {
      target.alterations.push_back({fmt::format(
          "alter table {} drop column {}", dialect.table(target.table), quote_name(column.name))});
    } else if (const auto renamed = reshape.renamed.find(column.name);
               renamed != reshape.renamed.end()) {
      renames.emplace_back(*renamed);
      remaining[dialect.folded(renamed->second)] = column;
    } else {
      remaining[dialect.folded(column.name)] = column;
    }
  }
  // A column whose name another is to take steps aside first, so that two can swap names.
  for (std::size_t index = 0; index < renames.size(); ++index) {
    std::string& from = renames[index].first;
    if (std::any_of(renames.begin(), renames.begin() + static_cast<std::ptrdiff_t>(index),
                    [&](const auto& earlier) {
                      return dialect.folded(earlier.second) == dialect.folded(from);
                    })) {
      const std::string aside = fmt::format("_martsync_{}", index);
      target.alterations.push_back(
          {dialect.rename_column(target.table, std::exchange(from, aside), aside)});
    }
  }
  for (const auto& [from, to] : renames) {
    target.alterations.push_back({dialect.rename_column(target.table, from, to)});
  }
  return remaining;
}

Distribution follow_distribution(const StoredTable& stored, const Reshape& reshape) {
  Distribution distribution = stored.distribution;
  if (reshape.dropped.contains(distribution.column)) {
    throw shard_column_error(stored.name, distribution.column, "is to be dropped or replaced");
  }
  if (const auto renamed = reshape.renamed.find(distribution.column);
      renamed != reshape.renamed.end()) {
    distribution.column = renamed->second;
  }
  return distribution;
}

}  // namespace

Target reshaped(LoadContext& context, Target target, const Reshape& reshape, const Columns& staged,
                const std::vector<ColumnState>& columns) {
  const Dialect& dialect = context.dialect;
  const std::optional<StoredTable> stored = context.stored.find(target.table);
  target.exists = stored.has_value();
  std::map<std::string, StoredTable::StoredColumn> others;
  if (stored) {
    others = drop_and_rename(dialect, *stored, reshape, target);
    target.distribution = follow_distribution(*stored, reshape);
  }
  const auto add = [&](const std::string& name, const std::string& type) {
    if (stored) {
      target.alterations.push_back({dialect.add_column(target.table, name, type)});
    }
  };

  for (const Column& column : staged) {
    Target::Field& field = target.fields.emplace_back(Target::Field{column});
    field.staged.nullable &= column.name != target.distribution.column;
    const auto present = others.extract(dialect.folded(column.name));
    if (!present) {
      const auto recorded = std::ranges::find(
          columns, column.name, [](const ColumnState& each) { return each.stored.name; });
      field.stored_type = dialect.type(recorded->stored);
      field.as_is = fmt::format("cast(null as {})", field.stored_type);
      add(column.name, field.stored_type);
      continue;
    }
    field.stored_type = present.mapped().type;
    field.as_is = "t." + quote_name(present.mapped().name);
    const auto retype = reshape.retyped.find(column.name);
    if (retype != reshape.retyped.end() && dialect.type(retype->second.from) == field.stored_type) {
      if (column.name == target.distribution.column) {
        throw shard_column_error(target.table, column.name,
                                 "becomes " + dialect.type(retype->second.to));
      }
      field.stored_type = dialect.type(retype->second.to);
      field.as_is = dialect.convert(field.as_is, retype->second.from, retype->second.to);
      target.alterations.push_back(
          {fmt::format("alter table {} alter column {} type {}", dialect.table(target.table),
                       quote_name(column.name), field.stored_type),
           retype->second});
    }
  }
  for (const ColumnState& column : columns) {
    if (const auto present = others.find(dialect.folded(column.stored.name));
        present != others.end()) {
      target.unfilled.push_back(
          {column.stored, present->second.type, "t." + quote_name(present->second.name)});
    }
  }
  if (!target.marker().empty()) {
    const Column marker{target.marker(), {Kind::TimestampTz}};
    const std::string type = dialect.type(marker);
    target.marks_as_is = others.erase(marker.name) > 0;
    target.unfilled.push_back({marker, type,
                               target.marks_as_is ? "t." + quote_name(marker.name)
                                                  : fmt::format("cast(null as {})", type)});
    if (!target.marks_as_is) {
      add(marker.name, type);
    }
  }
  target.replaces_rows = context.warehouse.abilities().columnar && others.empty() &&
                         (!stored || (stored->indexes.empty() && !stored->has_triggers));
  return target;
}

}  // namespace martsync
