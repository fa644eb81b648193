#include "run/selection.h"

#include <algorithm>

#include "state/store.h"

namespace martsync {

std::vector<std::string> spellings(const std::string& source, const TableName& table,
                                   bool in_default_schema) {
  if (in_default_schema) {
    return {source + "." + table.name, source + "." + table.text()};
  }
  return {source + "." + table.text()};
}

bool covers(const std::string& pattern, const TableRequest& table, bool whole_name) {
  return std::ranges::any_of(
      spellings(table.source, table.table.name, table.in_default_schema),
      [&](const std::string& name) {
        if (whole_name) {
          return matches(pattern, name);
        }
        // In the source shop, `s*` is not every table.
        return matches(table.source + "." + pattern, name) ||
               (pattern.starts_with(table.source + ".") && matches(pattern, name));
      });
}

TableRequest make_request(const ProjectSettings& project, const SourceSettings& source,
                          SourceTable table, bool in_default_schema) {
  const std::vector<std::string> names = spellings(source.name, table.name, in_default_schema);
  TableSettings settings = project.settings_for(names);
  const auto landed = [&](const std::string& name) {
    return source.snake_case ? snake_case(name) : name;
  };
  const TableName target = settings.as.value_or(
      TableName{in_default_schema ? source.name : source.name + "_" + landed(table.name.schema),
                landed(table.name.name)});
  return {names.front(),    source.name,       target,           std::move(settings),
          std::move(table), in_default_schema, source.snake_case};
}

TableRequest make_request(const ProjectSettings& project, const SourceSettings& source,
                          const TableState& state) {
  const TableDefinition& definition = state.definition.value();
  SourceTable table{definition.source_table,
                    definition.is_query ? SourceTable::Form::Query : SourceTable::Form::Table};
  table.form = definition.is_view ? SourceTable::Form::View : table.form;
  for (const ColumnState& column : definition.columns) {
    table.columns.push_back(column.source);
  }
  return make_request(project, source, std::move(table), definition.in_default_schema);
}

bool is_selected(const ProjectSettings& project, const SourceSettings& source,
                 const TableRequest& table) {
  const auto listed = [&](const std::vector<Mention>& patterns) {
    return std::ranges::any_of(
        patterns, [&](const Mention& pattern) { return covers(pattern.text, table, false); });
  };
  if (table.table.form == SourceTable::Form::Query) {
    return table.settings.sql.has_value();
  }
  if (listed(source.exclude)) {
    return false;
  }
  if (table.table.form == SourceTable::Form::Table) {
    return source.include.empty() || listed(source.include);
  }
  return listed(source.include) ||
         std::ranges::any_of(project.tables, [&](const TableEntry& entry) {
           return !is_glob(entry.pattern.text) && covers(entry.pattern.text, table, true);
         });
}

std::optional<TableName> named_table(const TableEntry& entry, const SourceSettings& source,
                                     const std::string& default_schema) {
  if (is_glob(entry.pattern.text) || !entry.pattern.text.starts_with(source.name + ".")) {
    return std::nullopt;
  }
  const std::string local = entry.pattern.text.substr(source.name.size() + 1);
  const std::size_t dot = local.find('.');
  return dot == std::string::npos ? TableName{default_schema, local}
                                  : TableName{local.substr(0, dot), local.substr(dot + 1)};
}

std::vector<TableRequest> list_requests(const ProjectSettings& project,
                                        const SourceSettings& settings, Source& source) {
  const std::string default_schema = source.default_schema();
  std::vector<TableRequest> requests;
  for (SourceTable& table : source.tables()) {
    if (table.name.schema != state_schema && table.name.schema != project.staging) {
      const bool in_default_schema = table.name.schema == default_schema;
      requests.push_back(make_request(project, settings, std::move(table), in_default_schema));
    }
  }
  for (const TableEntry& entry : project.tables) {
    const std::optional<TableName> named = named_table(entry, settings, default_schema);
    if (const std::optional<Mention> sql =
            named ? project.settings_for({entry.pattern.text}).sql : std::nullopt) {
      const TableName& name = *named;
      std::erase_if(requests,
                    [&](const TableRequest& request) { return request.table.name == name; });
      SourceTable query = source.describe_query(name, sql->text);
      if (query.fault) {
        query.fault = query.fault->about("its sql at " + sql->place);
      }
      requests.push_back(
          make_request(project, settings, std::move(query), name.schema == default_schema));
    }
  }
  return requests;
}

}  // namespace martsync
