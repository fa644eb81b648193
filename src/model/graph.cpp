#include "model/graph.h"

#include <fmt/format.h>

#include <algorithm>

#include "data/digest.h"
#include "data/sql_text.h"
#include "load/request.h"

namespace martsync {
namespace {

std::vector<std::string> texts(const std::vector<Mention>& mentions) {
  std::vector<std::string> all;
  std::ranges::transform(mentions, std::back_inserter(all), &Mention::text);
  return all;
}

ModelQuery understand(engine::Database& parser, const std::string& sql, const ModelSettings& of) {
  ModelQuery understood{Query::parse(parser, sql)};
  try {
    understood.outline = Outline::of(understood.query, texts(of.table.key));
  } catch (const Error& refusal) {
    understood.why_no_outline = refusal.message;
  }
  return understood;
}

/// The SQL stands in brackets in martsync's own statements, and must not get out of them.
void check_one_query(const Query& query, const Mention& sql) {
  const auto ends = [](const Token& token) { return token.is(";") || token.depth < 0; };
  if (query.tokens.empty() || std::ranges::any_of(query.tokens, ends)) {
    throw sql.error("the SQL must be one SELECT, whose brackets match");
  }
}

Model understand(engine::Database& parser, const ProjectSettings& project,
                 const ModelSettings& settings) {
  using Role = Input::Role;
  Model model{&settings};
  const auto add = [&](const TableName& name, const TableName& written, Role role) {
    if (role != Role::Checked || (name.text() != ".this" && name != settings.target)) {
      model.inputs.push_back({name, written, role});
    }
  };
  const auto add_named = [&](const Mention& mention, Role role) {
    const TableName name = target_named(project, mention.text);
    add(name, name, role);
  };

  if (settings.sql) {
    model.queries.push_back(understand(parser, settings.sql->text, settings));
    check_one_query(model.queries.back().query, *settings.sql);
  }
  for (const Contribution& from : settings.from) {
    const TableName table = target_named(project, from.table.text);
    const std::string list = join(from.columns, ", ", [](const auto& column) {
      return enclose(column.second.text) + " as " + quote_name(column.first);
    });
    model.queries.push_back(understand(
        parser,
        fmt::format("select {} from {}.{}", list, quote_name(table.schema), quote_name(table.name)),
        settings));
    check_one_query(model.queries.back().query, from.table);
  }
  for (const ModelQuery& each : model.queries) {
    for (const TableMention& table : each.query.tables) {
      add(table.name, table.written, Role::Read);
    }
  }
  for (const Mention& needed : settings.needs) {
    add_named(needed, Role::Needed);
  }
  for (const Lookup& lookup : settings.dimensions) {
    add_named(lookup.dimension, Role::LookedUp);
  }
  for (const Check& check : settings.checks) {
    Query& query = model.check_queries.emplace_back();
    if (check.kind == Check::Kind::References) {
      add_named(check.subject, Role::Checked);
    } else if (check.kind == Check::Kind::Sql) {
      query = Query::parse(parser, check.subject.text);
      check_one_query(query, check.subject);
      for (const TableMention& table : query.tables) {
        add(table.name, table.written, Role::Checked);
      }
    }
  }
  return model;
}

std::vector<Model> in_order(std::vector<Model> models) {
  std::vector<std::size_t> order;
  std::vector<std::size_t> path;
  const std::function<void(std::size_t)> visit = [&](std::size_t index) {
    if (std::ranges::contains(order, index)) {
      return;
    }
    if (const auto again = std::ranges::find(path, index); again != path.end()) {
      const auto name = [&](std::size_t each) { return models[each].name(); };
      throw models[index].settings->name.error(
          fmt::format("the models form a cycle: {} -> {}",
                      join(std::span(again, path.end()), " -> ", name), name(index)),
          "Each of them reads the next.");
    }
    path.push_back(index);
    for (std::size_t other = 0; other < models.size(); ++other) {
      if (models[index].depends_on(models[other].target())) {
        visit(other);
      }
    }
    path.pop_back();
    order.push_back(index);
  };
  for (std::size_t index = 0; index < models.size(); ++index) {
    visit(index);
  }
  std::vector<Model> ordered;
  ordered.reserve(order.size());
  for (const std::size_t index : order) {
    ordered.push_back(std::move(models[index]));
  }
  return ordered;
}

/// Rows are looked up by the columns that join them to a table that can change, and by the key.
void add_looked_up(const Graph& graph, const ModelQuery& of,
                   std::map<std::string, std::set<std::string>>& columns) {
  const auto tables_of = [&](const std::string& alias) {
    std::vector<const TableMention*> tables;
    for (const TableMention& table : of.query.tables) {
      if (alias.empty() || alias == table.alias_name()) {
        tables.push_back(&table);
      }
    }
    return tables;
  };
  const auto add = [&](const std::string& alias, const std::string& column) {
    for (const TableMention* table : tables_of(alias)) {
      columns[lower_case(table->name.text())].insert(column);
    }
  };
  const auto can_change = [&](const Outline::ColumnUse& use) {
    return std::ranges::any_of(tables_of(use.alias), [&](const TableMention* table) {
      const Model* model = graph.find(table->name);
      return model == nullptr || model->settings->kind != ModelKind::Calendar;
    });
  };
  for (const auto& [a, b] : of.outline->equalities) {
    if (of.query.tables.size() > 1 && can_change(a) && can_change(b)) {
      add(a.alias, a.column);
      add(b.alias, b.column);
    }
  }
  if (const int first = of.outline->key_items.front(); first >= 0 && of.outline->totals.empty()) {
    add(of.outline->items[first].alias, of.outline->items[first].column);
  }
}

bool alike(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c; };
  return std::ranges::equal(a, b, {}, lower, lower);
}

}  // namespace

bool Input::may_be(const TableName& table) const {
  const bool in_schema = name.schema.empty() ? table.schema == "public" || table.schema == "main" ||
                                                   table.schema == "dbo"
                                             : alike(name.schema, table.schema);
  return in_schema && alike(std::string_view(name.name).substr(0, table.name.size()), table.name) &&
         (name.name.size() == table.name.size() ||
          std::ranges::any_of(
              std::array{history_of(table), open_part_of(table), closed_part_of(table)},
              [&](const TableName& part) { return alike(name.name, part.name); }));
}

bool Model::depends_on(const TableName& table) const {
  return std::ranges::any_of(inputs, [&](const Input& input) { return input.may_be(table); });
}

Graph::Graph(const ProjectSettings& project, const Cancellation& cancellation) {
  if (project.models.empty()) {
    return;
  }
  engine::Database parser(cancellation);
  for (const ModelSettings& settings : project.models) {
    models_.push_back(understand(parser, project, settings));
  }
  models_ = in_order(std::move(models_));
  link();
  for (const Model& model : models_) {
    for (const ModelQuery& query : model.queries) {
      if (query.outline) {
        add_looked_up(*this, query, looked_up_);
      }
    }
  }
}

void Graph::link() {
  std::map<std::string, const Model*> users;
  for (Model& model : models_) {
    model.group = &model - models_.data();
    const auto share = [&](const Model& other) {
      const std::size_t joining = other.group;
      for (Model& each : std::span(models_.data(), &model)) {
        each.group = each.group == joining ? model.group : each.group;
      }
    };
    for (const Model& earlier : std::span(models_.data(), &model)) {
      if (model.depends_on(earlier.target())) {
        model.parents.push_back(&earlier);
        share(earlier);
      }
    }
    for (const Input& input : model.inputs) {
      share(*users.try_emplace(lower_case(whole_of(input.name).text()), &model).first->second);
    }
  }
}

std::vector<std::string> Graph::looked_up(const TableName& table) const {
  const auto found = looked_up_.find(lower_case(table.text()));
  return found == looked_up_.end() ? std::vector<std::string>{}
                                   : std::vector(found->second.begin(), found->second.end());
}

const Model* Graph::find(const TableName& target) const {
  const auto found = std::ranges::find(models_, target, &Model::target);
  return found == models_.end() ? nullptr : &*found;
}

std::vector<const Model*> Graph::built_from(std::vector<TableName> tables) const {
  std::vector<const Model*> built;
  for (const Model& model : models_) {
    if (std::ranges::any_of(tables, [&](const TableName& t) { return model.depends_on(t); })) {
      built.push_back(&model);
      tables.push_back(model.target());
    }
  }
  return built;
}

std::vector<Input> Graph::needed_by(const Model& model) const {
  std::vector<Input> needed = model.inputs;
  for (auto other = models_.rbegin(); other != models_.rend(); ++other) {
    if (std::ranges::any_of(needed, [&](const Input& in) { return in.may_be(other->target()); })) {
      needed.insert(needed.end(), other->inputs.begin(), other->inputs.end());
    }
  }
  return needed;
}

TableName target_named(const ProjectSettings& project, const std::string& name) {
  const bool is_model = std::ranges::any_of(
      project.models, [&](const ModelSettings& model) { return model.name.text == name; });
  if (const std::optional<TableName> as = project.settings_for({name}).as; as && !is_model) {
    return *as;
  }
  const std::size_t dot = name.rfind('.');
  if (dot == std::string::npos) {
    return {"", name};
  }
  TableName target{name.substr(0, dot), name.substr(dot + 1)};
  const auto source =
      std::ranges::find(project.sources, name.substr(0, name.find('.')), &SourceSettings::name);
  if (source != project.sources.end() && source->snake_case && !is_model) {
    target.name = snake_case(target.name);
  }
  std::ranges::replace(target.schema, '.', '_');
  return target;
}

std::string fingerprint_of(const ModelSettings& model, const ProjectSettings& project) {
  const auto list = [](const std::vector<Mention>& mentions) {
    return "(" + join(texts(mentions), ",", quote_name) + ")";
  };
  std::string text =
      fmt::format("{}|{}|{}|{}|{}|{}|{}|{}|{}|{}|{}", kind_name(model.kind),
                  model.sql ? model.sql->text : "", list(model.table.key), list(model.needs),
                  model.time ? model.time->text : "", list(model.track), model.surrogate_key,
                  static_cast<int>(model.period), model.start + model.end, model.deleted_by_any,
                  model.time || !model.dimensions.empty() ? project.timezone : "");
  for (const Lookup& lookup : model.dimensions) {
    text += fmt::format("|{} {} {}", lookup.column.text, lookup.dimension.text, list(lookup.by));
  }
  for (const Contribution& from : model.from) {
    text += "|" + from.table.text;
    for (const auto& [column, expression] : from.columns) {
      text += fmt::format(" {}={}", quote_name(column), expression.text);
    }
  }
  for (const Check& check : model.checks) {
    text += fmt::format("|{} {} {} {}", static_cast<int>(check.kind), list(check.columns),
                        join(check.values, ",", quote_text), check.subject.text);
  }
  if (model.table.distribute_by) {
    text += "|by " + model.table.distribute_by->text;
  }
  return digest(text + "|" + join(model.table.indexes.listed, "", list));
}

}  // namespace martsync
