#include "model/trial.h"

#include <fmt/format.h>

#include <random>

#include "data/sql_text.h"
#include "model/test_rows.h"
#include "model/upkeep.h"

namespace martsync {
namespace {

class Trial {
 public:
  Trial(LoadContext& context, const ProjectSettings& project, const Graph& graph,
        const ModelTest& test)
      : context_(context),
        project_(project),
        graph_(graph),
        test_(test),
        inputs_(context.stored, no_states_) {
    moved_.timezone = project.timezone;
    for (const ModelTest::Step& step : test.steps) {
      for (const auto& [name, rows] : step.given) {
        std::vector<ModelTest::Row>& all = given_[real_name(name)];
        all.insert(all.end(), rows.begin(), rows.end());
      }
    }
  }

  TestDifference run(const Model& model) {
    add_model(model);
    for (const ModelTest::Step& step : test_.steps) {
      for (const auto& [name, rows] : step.given) {
        if (!read_.contains(real_name(name))) {
          throw name.error("the model is not built from " + name.text);
        }
      }
    }
    const Graph graph(moved_, context_.cancellation);
    const Lease<Session> session = context_.warehouse.session();
    const Transaction never_committed(*session);
    Workspace space(context_, *session, moved_, {});
    space.side_schema = scratch({}).schema;
    for (const auto& [real, schema] : schemas_) {
      session->execute("create schema " + quote_name(schema));
    }
    for (const TableName& table : read_) {
      create(space, table);
    }
    Ways ways;
    Upkeep upkeep(space, graph, ways);
    context_.instant = parse_instant("1999-12-31 00:00:00");
    for (std::size_t index = 0; index < test_.steps.size(); ++index) {
      const ModelTest::Step& step = test_.steps[index];
      context_.instant = step.at.value_or(context_.instant + std::chrono::days(1));
      for (const auto& [name, rows] : step.given) {
        const TableName table = scratch(real_name(name));
        space.execute_all({space.dialect.delete_from(table, "", ""),
                           "insert into " + space.dialect.table(table) + " " +
                               select_of(space, session->describe(table), rows, name)});
      }
      for (const Model& each : graph.models()) {
        upkeep.rebuild(each, "a test asks for it");
      }
      upkeep.settle();
      if (TestDifference difference = compare(space, *model.settings, step); difference.step > 0) {
        difference.step = index + 1;
        return difference;
      }
    }
    return {};
  }

  /// An engine's message, with the tables under their own names.
  [[nodiscard]] Error in_users_terms(Error error) const {
    for (const auto& [real, schema] : schemas_) {
      for (std::size_t at = 0; (at = error.message.find(schema)) != std::string::npos;) {
        error.message.replace(at, schema.size(), real);
      }
    }
    return error;
  }

 private:
  [[nodiscard]] TableName real_name(const Mention& name) const {
    const TableName named = target_named(project_, name.text);
    return real_name({named, named});
  }

  [[nodiscard]] TableName real_name(const Input& input) const {
    const auto same = [&](const TableName& name) {
      return lower_case(name.text()) == lower_case(input.name.text());
    };
    for (const Model& model : graph_.models()) {
      if (same(model.target())) {
        return model.target();
      }
    }
    if (const std::optional<StoredTable> stored = inputs_.table(input.name, input.written)) {
      return stored->name;
    }
    const auto given =
        std::ranges::find_if(given_, [&](const auto& entry) { return same(entry.first); });
    return given == given_.end() ? input.name : given->first;
  }

  TableName scratch(const TableName& real) {
    return {schemas_
                .try_emplace(real.schema,
                             fmt::format("martsync_test_{:08x}_{}_", run_, schemas_.size()))
                .first->second,
            real.name};
  }

  /// Returns the name that stands in for a table or model.
  TableName need(const TableName& real) {
    if (const Model* model = graph_.find(real); model != nullptr && !given_.contains(real)) {
      add_model(*model);
    } else {
      read_.insert(real);
    }
    return scratch(real);
  }

  void add_model(const Model& model) {
    if (!added_.insert(&model).second) {
      return;
    }
    ModelSettings settings = *model.settings;
    settings.target = scratch(model.target());
    settings.name.text = settings.target.text();
    settings.table = {.key = settings.table.key};
    settings.needs.clear();
    settings.checks.clear();
    if (settings.sql) {
      const Query& query = model.queries.front().query;
      Query::Edits edits;
      for (const TableMention& table : query.tables) {
        const TableName real = real_name({table.name, table.written});
        if (query.tree || given_.contains(real) || graph_.find(real) != nullptr ||
            context_.stored.find(real)) {
          const TableName stand_in = need(real);
          edits[table.span.begin] = {table.span,
                                     quote_name(stand_in.schema) + "." + quote_name(stand_in.name)};
        }
      }
      settings.sql->text = query.whole(edits);
    }
    for (Contribution& from : settings.from) {
      from.table.text = need(real_name(from.table)).text();
    }
    for (Lookup& lookup : settings.dimensions) {
      if (given_.contains(real_name(lookup.dimension))) {
        throw test_.name.error("a test cannot give the rows of " + lookup.dimension.text,
                               "Give those of its inputs, and it is built from them.");
      }
      lookup.dimension.text = need(real_name(lookup.dimension)).text();
    }
    moved_.models.push_back(std::move(settings));
  }

  void create(Workspace& space, const TableName& real) {
    const Columns columns =
        context_.stored.find(real) ? space.session.describe(real) : columns_for(given_[real]);
    if (columns.empty()) {
      throw test_.name.error("the columns of " + real.text() + " are not known",
                             "Give it a row, or sync it once.");
    }
    StoredTable table{scratch(real)};
    for (const Column& column : columns) {
      table.columns.push_back({column.name, space.dialect.type(column)});
    }
    space.session.execute(create_table_sql(space.dialect, "create table", table.name, columns));
    context_.stored.note(table);
  }

  TestDifference compare(Workspace& space, const ModelSettings& model,
                         const ModelTest::Step& step) {
    if (!step.expect) {
      return {};
    }
    const TableName table = scratch(model.target);
    const Columns all = columns_of(space.states.at(table));
    std::set<std::string> named;
    for (const Column& column : columns_for(*step.expect)) {
      named.insert(column_named(all, {column.name, test_.name.place}).name);
    }
    Columns columns;
    std::ranges::copy_if(all, std::back_inserter(columns), [&](const Column& column) {
      return named.empty() || named.contains(column.name);
    });
    const std::string known =
        model.surrogate_key.empty()
            ? ""
            : fmt::format("{} <> {}", quote_name(model.surrogate_key), unknown_member);
    const TextTable expected = comparable_rows(space.session, columns,
                                               select_of(space, columns, *step.expect, test_.name));
    const TextTable found =
        comparable_rows(space.session, columns,
                        fmt::format("select {} from {}{}", join(qualified("", names_of(columns))),
                                    space.dialect.table(table), where_clause(known)));
    TestDifference difference{expected == found ? 0U : 1U, names_of(columns)};
    std::ranges::set_difference(expected, found, std::back_inserter(difference.missing));
    std::ranges::set_difference(found, expected, std::back_inserter(difference.unexpected));
    return difference;
  }

  LoadContext& context_;
  const ProjectSettings& project_;
  const Graph& graph_;
  const ModelTest& test_;
  const States no_states_;
  Inputs inputs_;
  unsigned run_ = std::random_device()();
  ProjectSettings moved_;
  std::map<std::string, std::string> schemas_;              ///< The stand-in for each real one.
  std::map<TableName, std::vector<ModelTest::Row>> given_;  ///< The rows of all steps.
  std::set<TableName> read_;
  std::set<const Model*> added_;
};

}  // namespace

TestDifference run_test(LoadContext& context, const ProjectSettings& project, const Graph& graph,
                        const Model& model, const ModelTest& test) {
  Trial trial(context, project, graph, test);
  try {
    return trial.run(model);
  } catch (const Error& error) {
    throw trial.in_users_terms(error);
  }
}

}  // namespace martsync
