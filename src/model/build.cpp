#include "model/build.h"

#include "load/change_set.h"
#include "model/tracing.h"

namespace martsync {

void Build::check_key(std::size_t index, const TableName& table) const {
  if (key.empty() || model.queries.empty() || space.script != nullptr) {
    return;
  }
  const ModelQuery& of = model.queries[index];
  if (of.outline && of.outline->key_is_groups) {
    return;
  }
  if (of.outline && of.query.tables.size() == 1) {
    const TableMention& input = of.query.tables.front();
    const TableState* owner = space.inputs.owner(input.name, input.written);
    if (owner != nullptr && space.inputs.is(input.name, input.written, owner->target) &&
        !owner->definition->soft_deletes && of.outline->group.empty()) {
      const std::vector<std::string> from_root = key_from_root(of, owner->definition->key);
      if (!from_root.empty() && std::ranges::is_permutation(from_root, owner->definition->key)) {
        return;
      }
    }
  }
  Target target{.key = names_of(key)};
  for (const Column& column : key) {
    target.fields.push_back({column, space.dialect.type(column)});
  }
  try {
    Differ(space.staging, target, 0).check_unique({table});
  } catch (const Error& error) {
    throw settings.from.empty() ? error : error.about("in " + settings.from[index].table.text);
  }
}

Columns added_columns(const ModelSettings& settings) {
  Columns columns;
  if (settings.kind == ModelKind::Dimension) {
    columns = {{.name = settings.surrogate_key, .type = {Kind::Int64}, .nullable = false},
               {valid_from, {Kind::TimestampTz}},
               {valid_to, {Kind::TimestampTz}},
               {is_current, {Kind::Boolean}},
               {is_placeholder, {Kind::Boolean}}};
  } else if (settings.kind == ModelKind::Periodic) {
    columns = {{period_column, {Kind::Date}}, {is_open, {Kind::Boolean}}};
  } else if (settings.kind == ModelKind::Entity) {
    columns = {{inserted_at, {Kind::TimestampTz}}, {updated_at, {Kind::TimestampTz}}};
  }
  for (const Lookup& lookup : settings.dimensions) {
    columns.push_back({lookup.column.text, {Kind::Int64}});
  }
  return columns;
}

}  // namespace martsync
