#include "load/table_plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "data/digest.h"
#include "data/sql_text.h"
#include "load/distribution.h"
#include "load/indexes.h"
#include "load/references.h"
#include "load/table_transform.h"

namespace martsync {
namespace {

std::string fingerprint_of(const TablePlan& plan, const Dialect& dialect) {
  const TableSettings& settings = plan.request.settings;
  std::string text =
      fmt::format("{}|{}|{}|{}|{}|{}|{}|{}", plan.request.table.identity,
                  plan.request.table.fingerprint, plan.request.table.sql, plan.filter(),
                  join(plan.shape.key), static_cast<int>(settings.changes),
                  static_cast<int>(settings.deletes), settings.cursor ? settings.cursor->text : "");
  for (const CopiedColumn& column : plan.shape.columns) {
    const MaskRecord mask = column.mask ? column.mask->record : MaskRecord{};
    text += fmt::format("|{} {} {} {}{}{}", quote_name(column.source.name),
                        quote_name(column.staged.name), dialect.type(column.staged), mask.method,
                        mask.key_digest, mask.condition_digest);
  }
  return digest(plan.shape.transform ? text + plan.shape.transform->fingerprint() : text);
}

Distribution plan_distribution(const LoadContext& context, const TablePlan& plan) {
  const std::optional<Mention>& setting = plan.request.settings.distribute_by;
  if (!setting) {
    return {};
  }
  if (is_pushed(plan.definition())) {
    throw setting->error("a push table cannot be distributed, as its triggers run on one machine",
                         "Remove distribute_by here. A model that is built from it may have one.");
  }
  const Column* named = plan.request.column(*setting);
  const CopiedColumn* copied = named == nullptr ? nullptr : plan.shape.from_source(named->name);
  if (setting->under_glob && setting->text != to_all &&
      (copied == nullptr || !std::ranges::contains(plan.shape.key, copied->staged.name))) {
    return {};
  }
  return asked_distribution(context, plan.request.target, *setting,
                            copied == nullptr ? nullptr : &copied->staged, plan.shape.key);
}

void plan_targets(LoadContext& context, TablePlan& plan, const Reshape& reshape) {
  const TableRequest& request = plan.request;
  const TableDefinition& definition = plan.definition();
  Columns staged;
  for (const CopiedColumn& column : plan.shape.columns) {
    staged.push_back(column.staged);
  }
  const auto shaped = [&](const Target& target) {
    return reshaped(context, target, reshape, staged, definition.columns);
  };
  const Deletes deletes = request.settings.deletes;
  plan.distribution = plan_distribution(context, plan);
  plan.copy = shaped({.table = request.target,
                      .key = plan.shape.key,
                      .deletes = deletes,
                      .distribution = plan.distribution});
  check_distribution(request.target, plan.copy.distribution, plan.distribution);
  const Target history{.table = request.history(),
                       .key = plan.shape.key,
                       .versioned = true,
                       .distribution = plan.copy.distribution};
  if (request.settings.history) {
    plan.history = shaped(history);
    check_distribution(history.table, plan.history->distribution, plan.distribution);
  } else if (definition.has_history) {
    plan.followers.push_back(shaped(history));
  }
  if (is_pushed(definition)) {
    plan.followers.push_back(shaped({.table = tombstones_of(request.target)}));
  }
  for (const KeptCopy& kept : definition.kept) {
    plan.followers.push_back(shaped({.table = kept.table, .deletes = deletes}));
  }
  plan.renames_columns = !reshape.renamed.empty() || !reshape.dropped.empty();
}

void plan_indexes(TablePlan& plan) {
  const IndexSettings& settings = plan.request.settings.indexes;
  for (const std::vector<Mention>& listed : settings.listed) {
    if (const auto columns = mentioned_columns(plan.request, listed)) {
      const auto staged = plan.shape.staged_names(*columns);
      if (!staged) {
        throw listed.front().error("an index is on a column that is not copied");
      }
      plan.indexes.push_back(*staged);
    }
  }
  for (const SourceIndex& index : plan.request.table.indexes) {
    if (const auto staged = plan.shape.staged_names(index.columns);
        staged && settings.from_source) {
      plan.indexes.push_back(*staged);
    }
  }
}

void add_notes(LoadContext& context, TablePlan& plan) {
  const TableRequest& request = plan.request;
  plan.notes = request.table.notes;
  plan.notes.insert(plan.notes.end(), plan.shape.notes.begin(), plan.shape.notes.end());
  if (!context.warehouse.abilities().wants_indexes && !request.settings.indexes.listed.empty()) {
    plan.notes.emplace_back(
        "its indexes are not created: this warehouse is faster and safer without");
  }
  if (!plan.distribution.is_local() && plan.copy.distribution.is_local()) {
    plan.notes.push_back("it is on one machine, and the next sync that alters no column has it " +
                         describe(plan.distribution));
  }
  for (const std::string& name : plan.shape.held_back) {
    const bool known = plan.before && plan.before->definition.value().held_back.contains(name);
    (known ? plan.logged_events : plan.events)
        .push_back({"mask", fmt::format("column {} is held back, since it is new and no mask "
                                        "covers it. Mask it, exclude it, "
                                        "or copy it as it is with: martsync sync --accept-columns",
                                        name)});
  }
}

}  // namespace

std::vector<const Target*> TablePlan::targets() const {
  std::vector<const Target*> all{&copy};
  if (history) {
    all.push_back(&*history);
  }
  for (const Target& follower : followers) {
    all.push_back(&follower);
  }
  return all;
}

bool TablePlan::alters() const {
  return std::ranges::any_of(targets(),
                             [](const Target* target) { return !target->alterations.empty(); });
}

std::string TablePlan::filter() const {
  return request.settings.where ? enclose(request.settings.where->text) : "";
}

bool TablePlan::has_masks() const {
  return std::ranges::any_of(shape.columns,
                             [](const CopiedColumn& column) { return column.mask.has_value(); });
}

void check_ownership(LoadContext& context, const TableRequest& request, const TableName& table,
                     bool ours) {
  const std::string other_name = request.source.empty() ? "another name" : "another name with as";
  if (table.name.size() > context.warehouse.abilities().longest_name ||
      table.schema.size() > context.warehouse.abilities().longest_name) {
    throw Error(fmt::format("the name {} is longer than the warehouse's {} bytes", table.text(),
                            context.warehouse.abilities().longest_name),
                "Give it " + other_name + ".");
  }
  const std::optional<StoredTable> stored = context.stored.find(table);
  if (stored && stored->is_view) {
    throw Error(table.text() + " is a view in the warehouse", "Give it " + other_name + ".");
  }
  if (stored && !ours && !request.settings.adopt && context.warehouse.count(table, "") > 0) {
    throw Error(
        table.text() + " is in the warehouse already, has rows, and was not made by martsync",
        "Nothing was changed. To let martsync overwrite it, set adopt: true; or give it " +
            other_name + ".");
  }
}

bool distribute(LoadContext& context, const TablePlan& plan) {
  std::vector<TableName> tables;
  for (const Target* target : {&plan.copy, plan.history ? &*plan.history : nullptr}) {
    if (target != nullptr && target->exists && target->distribution.is_local()) {
      tables.push_back(target->table);
    }
  }
  // The column to shard by may be among those to alter, which is refused afterwards.
  if (plan.distribution.is_local() || tables.empty() ||
      (plan.copy.distribution.is_local() && plan.alters())) {
    return false;
  }
  const Lease<Session> session = context.warehouse.session();
  Transaction transaction(*session);
  drop_references_around(context, *session, plan.copy.table);
  for (const TableName& table : tables) {
    session->distribute(table, plan.distribution);
  }
  transaction.commit();
  context.stored.refresh();
  return true;
}

const TableState* former_state(const TableRequest& request, const States& states) {
  const TableState* found = nullptr;
  for (const auto& [target, state] : states) {
    if (state.definition && state.source == request.source && target != request.target &&
        (state.name == request.name || (!request.table.identity.empty() &&
                                        state.definition->identity == request.table.identity)) &&
        (found == nullptr || state.synced_at > found->synced_at)) {
      found = &state;
    }
  }
  return found;
}

TablePlan plan_table(LoadContext& context, const TableRequest& request,
                     const PlanOptions& options) {
  if (request.table.fault) {
    throw Error(*request.table.fault);
  }
  TablePlan plan{request, {}};
  if (const auto found = options.states.find(request.target);
      found != options.states.end() && found->second.definition && !is_model(found->second)) {
    plan.before = found->second;
  }
  const TableDefinition* earlier = plan.before ? &plan.before->definition.value() : nullptr;
  if (earlier != nullptr && is_pushed(*earlier) &&
      !request.table.identity.starts_with(pushed_identity) && !request.settings.adopt &&
      context.stored.find(request.target)) {
    throw Error(request.target.text() + " is a push table, and the only copy of its rows",
                "Nothing was changed. To let this source overwrite it, set adopt: true.");
  }
  check_ownership(context, request, request.target, earlier != nullptr);
  if (request.settings.history) {
    check_ownership(context, request, request.history(),
                    earlier != nullptr && earlier->has_history);
  }

  plan.state =
      plan.before.value_or(TableState{.target = request.target, .definition = TableDefinition{}});
  plan.state.name = request.name;
  plan.state.source = request.source;
  TableDefinition& definition = plan.definition();
  for (const auto& [name, type] : options.widened) {
    definition.widened[name] = type;
  }
  const TableState* former = earlier == nullptr ? former_state(request, options.states) : nullptr;
  plan.shape = choose_shape(context, request,
                            {former != nullptr ? &former->definition.value() : earlier,
                             definition.widened, options.relay, options.accept_columns});

  DriftPlan drift = plan_drift(context, request, plan.shape, earlier);
  plan.cleanings = std::move(drift.cleanings);
  if (request.settings.drift == Drift::Stop && !drift.from_source.empty() &&
      plan.cleanings.empty()) {
    Error error("its schema has changed, and drift is stop: " + join(drift.from_source, "; "),
                "Nothing was changed. To take the change, set drift: apply for one run.");
    error.code = "drift";
    throw error;
  }
  plan.events = std::move(drift.events);
  const bool soft = request.settings.deletes == Deletes::Soft;
  if (definition.soft_deletes && !soft) {
    drift.reshape.dropped.insert(deleted_at);
  }
  const bool exists = context.stored.find(request.target).has_value();
  definition.made_here = !exists || (earlier != nullptr && earlier->made_here);
  definition.source_table = request.table.name;
  definition.in_default_schema = request.in_default_schema;
  definition.is_view = request.table.form == SourceTable::Form::View;
  definition.is_query = request.table.form == SourceTable::Form::Query;
  definition.identity = request.table.identity;
  definition.gone = false;
  definition.columns = std::move(drift.columns);
  definition.left_out = plan.shape.left_out;
  definition.held_back = plan.shape.held_back;
  definition.key = plan.shape.key;
  definition.rekeyed |= drift.rekeyed;
  definition.soft_deletes = soft;

  plan_targets(context, plan, drift.reshape);
  plan.fingerprint = fingerprint_of(plan, context.dialect);
  plan_indexes(plan);
  add_lookup_indexes(context, plan);
  add_notes(context, plan);
  return plan;
}

}  // namespace martsync
