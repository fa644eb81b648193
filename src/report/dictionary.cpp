#include "report/dictionary.h"

#include <set>

#include "run/selection.h"
#include "run/status.h"
#include "state/store.h"

namespace martsync {
namespace {

using Field = Dictionary::Field;
using Link = Dictionary::Link;

/// What the columns that martsync adds mean.
std::string meaning_of(const std::string& column) {
  static const std::map<std::string, std::string> meanings{
      {"_deleted_at", "When the row was found gone from its source; NULL while it is there."},
      {"_valid_from", "When this version began."},
      {"_valid_to", "When this version ended."},
      {"_is_current", "Whether this is the member's newest version."},
      {"_is_placeholder", "Whether a fact named this member before its source had it."},
      {"_period", "The first day of the period."},
      {"_is_open", "Whether the period still follows its source."},
      {"_inserted_at", "When the row first appeared."},
      {"_updated_at", "When the row last changed."}};
  const auto found = meanings.find(column);
  return found == meanings.end() ? "" : found->second;
}

/// The table of martsync's that an input stands for, its history being a part of it.
TableName owner_of(const Input& input, const States& states) {
  if (states.contains(input.written)) {
    return input.written;
  }
  const auto found =
      std::ranges::find_if(states, [&](const auto& entry) { return input.may_be(entry.first); });
  return found == states.end() ? input.written : found->first;
}

bool is_named(const TableMention& mention, const TableName& table,
              const std::string& default_schema) {
  return lower_case(mention.name.name) == lower_case(table.name) &&
         lower_case(mention.name.schema.empty() ? default_schema : mention.name.schema) ==
             lower_case(table.schema);
}

class Compiler {
 public:
  Compiler(const ProjectSettings& project, Warehouse& warehouse, const Cancellation& cancellation)
      : project_(project), cancellation_(cancellation), states_(StateStore(warehouse).read()) {
    for (StoredTable& table : warehouse.tables()) {
      std::erase_if(table.columns,
                    [](const auto& column) { return column.name.starts_with("_martsync_"); });
      stored_.emplace(table.name, std::move(table));
    }
    for (TableStatus& status : table_statuses(project, states_, now())) {
      statuses_.emplace(status.target, std::move(status));
    }
  }

  void add_copies(const std::map<std::string, Dictionary::SourceFacts>& sources) {
    for (const auto& [target, state] : states_) {
      const auto source = std::ranges::find(project_.sources, state.source, &SourceSettings::name);
      if (is_model(state) || !state.definition) {
        continue;
      }
      const TableRequest request = make_request(
          project_, source == project_.sources.end() ? SourceSettings{state.source} : *source,
          state);
      const auto facts = sources.find(state.source);
      add_copy(state, request, facts == sources.end() ? nullptr : &facts->second);
    }
  }

  void add_model(const Model& model) {
    const ModelSettings& settings = *model.settings;
    Dictionary::Table& table = start(model.target(), kind_name(settings.kind), settings.table);
    table.inputs = inputs_of(model, states_);
    std::vector<std::string> names;
    std::ranges::transform(table.fields, std::back_inserter(names), &Field::name);
    const std::vector<ColumnLineage> lineage = column_lineage(
        model, names, [this](const TableMention& mention) { return find_stored(mention); });
    const bool is_parsed = std::ranges::all_of(
        model.queries, [](const ModelQuery& each) { return each.query.tree != nullptr; });
    for (std::size_t place = 0; place < names.size(); ++place) {
      Field& field = table.fields[place];
      for (const Origin& origin : lineage[place].origins) {
        field.from.push_back(
            {"", owner_of({origin.table, origin.table}, states_), origin.column, origin.way});
      }
      if (!lineage[place].derived) {
        field.why_underived =
            is_parsed ? "the model's SQL does not show every column that it is made from"
                      : "the model's SQL is in a form that the parser does not read";
      } else if (field.from.empty()) {
        field.note = "made by the model, from no column";
      }
      if (field.name == settings.surrogate_key) {
        field.description = "The surrogate key; -1 is the unknown member.";
      }
      for (const Lookup& lookup : settings.dimensions) {
        field.description = field.name == lookup.column.text
                                ? "The key of its row in " + lookup.dimension.text + "."
                                : field.description;
      }
      for (const ColumnDescription& described : settings.table.descriptions) {
        field.description = matches(lower_case(described.column.text), lower_case(field.name))
                                ? described.text
                                : field.description;
      }
      follow_back(field);
    }
  }

  Dictionary dictionary;

 private:
  Dictionary::Table& start(const TableName& target, const std::string& kind,
                           const TableSettings& settings) {
    dictionary.places.insert_or_assign(target, dictionary.tables.size());
    Dictionary::Table& table = dictionary.tables.emplace_back(
        Dictionary::Table{statuses_[target.text()], target, kind, {}, settings.description});
    const auto state = states_.find(target);
    const auto stored = stored_.find(target);
    if (state != states_.end() && state->second.definition && stored != stored_.end()) {
      for (const auto& [name, type] : stored->second.columns) {
        table.fields.push_back({name, type, meaning_of(name),
                                std::ranges::contains(state->second.definition->key, name)});
      }
    }
    return table;
  }

  void add_copy(const TableState& state, const TableRequest& request,
                const Dictionary::SourceFacts* facts) {
    const TableDefinition& definition = *state.definition;
    const auto comment = [&](const TableName& of, const std::string& column) {
      return facts != nullptr && facts->comments.contains(of) &&
                     facts->comments.at(of).contains(column)
                 ? facts->comments.at(of).at(column)
                 : "";
    };
    Dictionary::Table& table = start(state.target, "copy", request.settings);
    if (!definition.is_query) {
      table.source_table = definition.source_table;
    }
    if (table.description.empty()) {
      table.description = comment(definition.source_table, "");
    }
    for (const auto& [name, id] : definition.left_out) {
      table.left_out.push_back(name);
    }
    const std::vector<ColumnLineage> traced = trace_query(request, facts);
    for (Field& field : table.fields) {
      const auto column = std::ranges::find(
          definition.columns, field.name, [](const ColumnState& each) { return each.stored.name; });
      if (column == definition.columns.end()) {
        field.note = field.description.empty() ? "not filled by martsync" : "added by martsync";
        continue;
      }
      field.mask = column->mask.method;
      field.masked_always = column->mask.condition_digest.empty();
      field.note = column->retired ? "no longer filled; it keeps its last values" : "";
      ColumnLineage lineage{{{definition.source_table, column->source.name}}};
      if (definition.is_query) {
        lineage = traced.at(column - definition.columns.begin());
      }
      for (const Origin& origin : lineage.origins) {
        field.from.push_back({state.source, origin.table, origin.column, origin.way, field.mask});
        if (origin.way == Origin::Way::Copied && lineage.origins.size() == 1) {
          field.description = comment(origin.table, origin.column);
        }
      }
      field.roots = field.from;
      field.roots_known = lineage.derived;
      field.why_underived = lineage.derived ? "" : "the query in its source could not be followed";
      for (const ColumnDescription& described : request.settings.descriptions) {
        field.description = request.covers(described.column, column->source.name)
                                ? described.text
                                : field.description;
      }
    }
  }

  /// For a table with `sql`: each of its columns in the source's own tables.
  std::vector<ColumnLineage> trace_query(const TableRequest& request,
                                         const Dictionary::SourceFacts* facts) {
    if (!request.settings.sql || facts == nullptr) {
      return {request.table.columns.size(), ColumnLineage{{}, false}};
    }
    if (!parser_) {
      parser_.emplace(cancellation_);
    }
    const ModelSettings plain;
    const Model query{&plain, {{Query::parse(*parser_, request.settings.sql->text)}}};
    return column_lineage(query, names_of(request.table.columns), [&](const TableMention& mention) {
      const auto found = std::ranges::find_if(facts->tables, [&](const SourceTable& table) {
        return is_named(mention, table.name, facts->default_schema);
      });
      return found == facts->tables.end()
                 ? std::nullopt
                 : std::optional(KnownTable{found->name, names_of(found->columns)});
    });
  }

  [[nodiscard]] std::optional<KnownTable> find_stored(const TableMention& mention) const {
    auto found = stored_.find(mention.name);
    if (found == stored_.end()) {
      found = std::ranges::find_if(stored_, [&](const auto& entry) {
        return Input{mention.name}.may_be(entry.first) &&
               entry.first.name.size() == mention.name.name.size();
      });
    }
    if (found == stored_.end()) {
      return std::nullopt;
    }
    KnownTable known{found->first};
    std::ranges::transform(found->second.columns, std::back_inserter(known.columns),
                           &StoredTable::StoredColumn::name);
    return known;
  }

  /// Works out a model's roots from its inputs'. A column that only passes through keeps its
  /// description and its mask.
  void follow_back(Field& field) const {
    std::set<Link> roots;
    field.roots_known = field.why_underived.empty();
    for (const Link& link : field.from) {
      const auto place = dictionary.places.find(link.table);
      if (place == dictionary.places.end()) {
        roots.insert(link);
        continue;
      }
      const std::vector<Field>& fields = dictionary.tables[place->second].fields;
      const auto before = std::ranges::find(fields, link.column, &Field::name);
      if (before == fields.end()) {
        continue;
      }
      field.roots_known &= before->roots_known;
      for (Link root : before->roots) {
        root.way = std::max(root.way, link.way);
        roots.insert(std::move(root));
      }
      if (field.from.size() == 1 && link.way == Origin::Way::Copied) {
        field.description = field.description.empty() ? before->description : field.description;
        field.mask = before->mask;
        field.masked_always = before->masked_always;
      }
    }
    field.roots.assign(roots.begin(), roots.end());
  }

  const ProjectSettings& project_;
  const Cancellation& cancellation_;
  States states_;
  std::map<TableName, StoredTable> stored_;
  std::map<std::string, TableStatus> statuses_;  ///< By target.
  std::optional<engine::Database> parser_;
};

}  // namespace

Dictionary Dictionary::read(const ProjectSettings& project, Warehouse& warehouse,
                            const std::map<std::string, SourceFacts>& sources,
                            const Cancellation& cancellation) {
  Compiler compiler(project, warehouse, cancellation);
  compiler.add_copies(sources);
  const Graph graph(project, cancellation);
  for (const Model& model : graph.models()) {
    compiler.add_model(model);
  }
  return std::move(compiler.dictionary);
}

std::string Dictionary::name_of(const TableName& target) const {
  const auto place = places.find(target);
  return place != places.end()   ? tables[place->second].status.name
         : target.schema.empty() ? target.name
                                 : target.text();
}

std::vector<TableName> inputs_of(const Model& model, const States& states) {
  std::set<TableName> tables;
  for (const Input& input : model.inputs) {
    if (input.role != Input::Role::Checked) {
      tables.insert(owner_of(input, states));
    }
  }
  return {tables.begin(), tables.end()};
}

}  // namespace martsync
