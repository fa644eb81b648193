#include "model/models.h"

#include <fmt/format.h>

#include "data/failpoint.h"
#include "load/request.h"

namespace martsync {
namespace {

/// Why the change set of a copy may not be all that its readers have to learn; empty if it is.
std::string why_unseen(const TableLoad& load, const TableState& after) {
  const TablePlan& plan = load.plan;
  const TableSettings& settings = plan.request.settings;
  if (!plan.before || !plan.copy.exists || plan.alters() ||
      plan.before->definition->fingerprint != after.definition->fingerprint) {
    return "has new columns or settings";
  }
  if (load.changes.empty() && load.history_changes.empty()) {
    return "";
  }
  if (!settings.before.empty() || !settings.after.empty()) {
    return "has hooks";
  }
  return load.changes.rows_before != plan.before->rows ? "had been changed by someone else" : "";
}

/// An engine names the table that it lacks, but not where the project does, nor the nearest name.
Error explained(Error error, const Model& model, const LoadContext& context, const States& states) {
  error.cause = Error::Cause::Failure;
  const Inputs inputs(context.stored, states);
  for (const Input& input : model.inputs) {
    if (!input.name.schema.empty() && !inputs.table(input.name, input.written) &&
        lower_case(error.message).contains(lower_case(input.name.name)) && error.hint.empty()) {
      return Error(fmt::format("{}: it reads {}, which is not in the warehouse",
                               model.settings->sql.value_or(model.settings->name).place,
                               input.written.text()),
                   did_you_mean(input.written.text(), context.stored.names()));
    }
  }
  return error;
}

}  // namespace

/// One transaction.
struct Models::Attempt {
  Attempt(LoadContext& context, Session& session, Models& models, States states)
      : space(context, session, models.project_, std::move(states)),
        upkeep(space, models.graph_, models.ways_) {}

  Workspace space;
  Upkeep upkeep;
  std::vector<TableName> altered;  ///< Copies whose columns the transaction changes.
};

Models::Models(const ProjectSettings& project, const Cancellation& cancellation)
    : project_(project), graph_(project, cancellation) {
  for (const Model& model : graph_.models()) {
    chosen_.insert(&model);
  }
}

Models::~Models() = default;

void Models::begin(LoadContext& context, Session& session, const std::vector<TableLoad*>& loads) {
  attempt_.reset();
  std::set<std::size_t> groups;
  States published;
  for (const TableLoad* load : loads) {
    const TableState& state =
        published.emplace(load->plan.copy.table, load->final_state(context.instant)).first->second;
    failed_.erase(state.target);
    if (load->published || state.definition->changed_at == load->plan.definition().changed_at) {
      continue;
    }
    for (const Model& model : graph_.models()) {
      if (model.depends_on(state.target)) {
        groups.insert(model.group);
      }
    }
  }
  if (groups.empty()) {
    return;
  }
  open(context, session, groups, {});
  States& states = attempt_->space.states;
  for (const auto& [target, state] : states) {
    if (state.error && !is_model(state) && !published.contains(target)) {
      held_.insert(target);
    }
  }
  admit(groups, nullptr);
  held_.clear();
  for (const TableLoad* load : loads) {
    const TableState& state = published.at(load->plan.copy.table);
    if (!states.contains(state.target) || load->published) {
      continue;
    }
    states.at(state.target) = state;
    const std::string why = why_unseen(*load, state);
    const bool history_starts = load->plan.history && load->needs_all_rows;
    if (!why.empty()) {
      attempt_->upkeep.unseen_change(state.target, why);
    }
    if (!why.empty() || history_starts) {
      attempt_->upkeep.unseen_change(history_of(state.target),
                                     why.empty() ? "has been mended" : why);
    }
    if (load->plan.alters()) {
      attempt_->space.changed_catalog = true;
      for (const Target* target : load->plan.targets()) {
        attempt_->altered.push_back(target->table);
      }
    }
  }
}

void Models::write(const Target& target, const ChangeSet& changes,
                   const std::function<void()>& apply) {
  if (!attempt_) {
    apply();
  } else {
    attempt_->upkeep.write(target.table, target, changes,
                           attempt_->space.dialect.table(target.table), apply);
  }
}

void Models::write_in_steps(const TableName& table) {
  if (attempt_) {
    attempt_->upkeep.unseen_change(table, "is referred to by a foreign key of the user's");
  }
}

void Models::finish() {
  if (!attempt_) {
    return;
  }
  Workspace& space = attempt_->space;
  for (const TableName& name : attempt_->altered) {
    if (std::optional<StoredTable> table = space.context.stored.find(name)) {
      table->columns.clear();
      for (const Column& column : space.session.describe(name)) {
        table->columns.push_back({column.name, space.dialect.type(column)});
      }
      space.context.stored.note(*table);
    }
  }
  attempt_->upkeep.settle();
  attempt_->upkeep.save();
}

void Models::committed() {
  untraced_.clear();
  left_out_.clear();
  if (const std::unique_ptr<Attempt> done = std::move(attempt_)) {
    for (const auto& [model, outcome] : done->upkeep.outcomes()) {
      if (is_chosen(*model) || outcome.changed) {
        result_of(*model).outcome.add(outcome);
      }
    }
    if (done->space.changed_catalog) {
      done->space.context.stored.refresh();
    }
  }
}

bool Models::rolled_back(bool takes_blame) {
  // Each attempt writes the copies again, so after a few the models are left to `catch_up`.
  constexpr std::size_t most_failures = 4;
  const std::unique_ptr<Attempt> failed = std::move(attempt_);
  if (failed && failed->space.changed_catalog) {
    failed->space.context.stored.refresh();
  }
  const Model* culprit = failed ? failed->upkeep.culprit() : nullptr;
  if (culprit == nullptr || !takes_blame) {
    return false;
  }
  (failed->upkeep.was_tracing() && !untraced_.contains(culprit) ? untraced_ : left_out_)
      .insert(culprit);
  if (untraced_.size() + left_out_.size() > most_failures) {
    for (const Model& model : graph_.models()) {
      left_out_.insert(&model);
    }
  }
  return true;
}

/// Waits for any other run that is publishing to these models, and reads what it has left. Two that
/// each added one side of a join would both miss the row.
void Models::open(LoadContext& context, Session& session, const std::set<std::size_t>& groups,
                  const States& known) {
  const Inputs inputs(context.stored, known);
  std::set<TableName> targets;
  for (const std::size_t group : groups) {
    std::set<TableName> members;
    for (const Model& model : graph_.models()) {
      if (model.group != group) {
        continue;
      }
      members.insert(model.target());
      for (const Input& input : model.inputs) {
        if (const std::optional<StoredTable> table = inputs.table(input.name, input.written)) {
          members.insert({table->name, whole_of(table->name)});
        }
      }
    }
    // A direct write holds its table's state and then its entities', so where there are entities,
    // they stand for the group.
    const auto hold_entities = [&] {
      return std::ranges::count_if(graph_.models(), [&](const Model& model) {
        return model.group == group && model.settings->kind == ModelKind::Entity &&
               context.store.hold(session, model.target());
      });
    };
    if (hold_entities() == 0) {
      for (auto member = members.begin();
           member != members.end() && !context.store.hold(session, *member);) {
        ++member;
      }
      hold_entities();
    }
    targets.merge(members);
  }
  States states = context.store.read(session, {targets.begin(), targets.end()});
  if (std::ranges::any_of(states, [&](const auto& entry) {
        const auto earlier = known.find(entry.first);
        return !known.empty() && entry.second.definition &&
               (earlier == known.end() || !earlier->second.definition);
      })) {
    context.stored.refresh();
  }
  attempt_ = std::make_unique<Attempt>(context, session, *this, std::move(states));
}

/// A model takes part if it and the chosen models before it are in step. `subject` is to be built.
void Models::admit(const std::set<std::size_t>& groups, const Model* subject) {
  Workspace& space = attempt_->space;
  std::set<const Model*> stopped;
  std::set<const Model*> views_to_make;
  for (const Model& model : graph_.models()) {
    if (!groups.contains(model.group)) {
      continue;
    }
    const std::string behind = why_behind(model, space.context, space.states);
    const bool is_view = model.settings->kind == ModelKind::View;
    // A view has no rows to be left behind with.
    if (!is_chosen(model) && !(is_view && behind.empty())) {
      continue;
    }
    const auto has_parent_in = [&](const std::set<const Model*>& models) {
      return std::ranges::any_of(model.parents, [&](const Model* p) { return models.contains(p); });
    };
    const bool follows_subject = is_view && !behind.empty() && has_parent_in(views_to_make) &&
                                 space.context.stored.find(model.target());
    if (&model != subject && (left_out_.contains(&model) || has_parent_in(stopped) ||
                              (!behind.empty() && !follows_subject) ||
                              (results_.contains(&model) && results_.at(&model).error) ||
                              !failed_input(model).empty())) {
      stopped.insert(&model);
      continue;
    }
    Upkeep::Demand demand = owed(model, space.inputs, space.session);
    if (demand.why.empty() && untraced_.contains(&model)) {
      demand.why = "its upkeep from the changes alone has failed";
    }
    if (!behind.empty()) {
      const auto state = space.states.find(model.target());
      demand = {behind, demand.keeps_copy ||
                            (state != space.states.end() && behind.starts_with("its SQL"))};
    }
    attempt_->upkeep.admit(model, demand);
    if (&model == subject || follows_subject) {
      views_to_make.insert(&model);
      if (!demand.why.empty()) {
        attempt_->upkeep.rebuild(model, demand.why);
      }
    }
  }
}

Upkeep::Demand Models::owed(const Model& model, const Inputs& inputs, Session& session) {
  const auto result = results_.find(&model);
  if (!is_chosen(model) || (result != results_.end() && result->second.outcome.rebuilt)) {
    return {};
  }
  if (trust_ == Trust::Records) {
    return {ways_.why_unsteady(model, inputs, session)};
  }
  return {trust_ == Trust::Reload ? "--full asks for it" : "verify works out every row",
          trust_ == Trust::Reload};
}

std::string Models::why_behind(const Model& model, const LoadContext& context,
                               const States& states) const {
  if (std::string why =
          martsync::why_behind(*model.settings, fingerprint_of(*model.settings, project_),
                               project_.timezone, states, context.instant);
      !why.empty()) {
    return why;
  }
  if (!context.stored.find(model.target())) {
    return "it is missing from the warehouse";
  }
  const ModelRecord record = ModelRecord::of(states.at(model.target()));
  const Inputs inputs(context.stored, states);
  for (const Input& input : model.inputs) {
    if (const TableState* owner = inputs.owner(input);
        owner != nullptr && !record.inputs.contains({owner->target.schema, owner->target.name})) {
      return owner->target.text() + " is new to martsync";
    }
  }
  return context.warehouse.abilities().wants_indexes &&
                 record.looked_up != graph_.looked_up(model.target())
             ? "other models need new indexes on it"
             : "";
}

std::string Models::failed_input(const Model& model) const {
  if (failed_.empty() && held_.empty()) {
    return "";
  }
  for (const Input& input : graph_.needed_by(model)) {
    for (const std::set<TableName>* tables : {&failed_, &held_}) {
      for (const TableName& table : *tables) {
        if (input.may_be(table)) {
          return table.text();
        }
      }
    }
  }
  return "";
}

bool Models::catch_up(LoadContext& context, Session& session, States& states) {
  bool built = false;
  const Inputs inputs(context.stored, states);
  // A later model's placeholders can leave an earlier one behind.
  for (int round = 0; round < 2; ++round) {
    for (const Model& model : graph_.models()) {
      if (!is_chosen(model)) {
        continue;
      }
      Result& result = result_of(model);
      const bool is_behind = !result.error && !why_behind(model, context, states).empty();
      if (const std::string input = failed_input(model);
          !input.empty() && model.settings->kind != ModelKind::View) {
        if (is_behind) {
          result.error = Error("it was not built, since " + input + " failed");
          result.error->code = "blocked";
        }
      } else if (is_behind || (!result.error && !owed(model, inputs, session).why.empty())) {
        build(context, session, states, model);
        built = true;
      }
      if (result.error && result.error->code != "blocked") {
        failed_.insert(model.target());
      }
    }
  }
  mark_in_step(context, session, states);
  return built;
}

void Models::build(LoadContext& context, Session& session, States& states, const Model& model) {
  for (;;) {
    context.instant = std::max(context.instant + std::chrono::microseconds(1), now());
    try {
      context.warehouse.create_schemas({model.target().schema}, false);
      Transaction transaction(session);
      open(context, session, {model.group}, states);
      admit({model.group}, &model);
      finish();
      failpoint("before_model_commit");
      context.cancellation.check();
      transaction.commit();
      failpoint("after_model_commit");
      for (const auto& [target, state] : attempt_->space.states) {
        states.insert_or_assign(target, state);
      }
      committed();
      return;
    } catch (const Error& error) {
      if (error.spreads || error.cause == Error::Cause::Cancelled) {
        throw;
      }
      const Model* culprit = attempt_ ? attempt_->upkeep.culprit() : nullptr;
      const bool passes = error.retry == Error::Retry::Now;
      if (!rolled_back(!passes && culprit != &model) && !passes) {
        result_of(model).error = explained(error, model, context, states);
        untraced_.clear();
        left_out_.clear();
        return;
      }
    }
  }
}

/// A model that needed nothing is as fresh as its inputs.
void Models::mark_in_step(LoadContext& context, Session& session, States& states) {
  const Inputs inputs(context.stored, states);
  std::map<Instant, std::vector<TableName>> by_instant;
  for (const Model& model : graph_.models()) {
    const auto state = states.find(model.target());
    if (!is_chosen(model) || state == states.end()) {
      continue;
    }
    result_of(model).outcome.rows = state->second.rows;
    const Instant shown = inputs.shown_by(model, context.instant);
    if (!result_of(model).error && (state->second.synced_at != shown || state->second.error) &&
        why_behind(model, context, states).empty()) {
      state->second.synced_at = shown;
      state->second.error.reset();
      by_instant[shown].push_back(model.target());
    }
  }
  if (!by_instant.empty()) {
    Transaction transaction(session);
    for (const auto& [instant, targets] : by_instant) {
      context.store.mark_fresh(session, targets, instant);
    }
    transaction.commit();
  }
}

std::optional<Outcome> Models::rehearse(LoadContext& context, Session& session,
                                        const States& states, const Model& model) {
  if (model.settings->kind == ModelKind::View ||
      !ways_.why_unsteady(model, Inputs(context.stored, states), session).empty()) {
    return std::nullopt;
  }
  for (;;) {
    try {
      std::optional<Outcome> outcome;
      {
        const Transaction never_committed(session);
        open(context, session, {model.group}, states);
        attempt_->upkeep.rebuild(model, "verify works out every row");
        attempt_->upkeep.settle();
        outcome = attempt_->upkeep.outcomes().at(&model);
      }
      rolled_back(false);
      return outcome;
    } catch (const Error& error) {
      rolled_back(false);
      if (error.retry != Error::Retry::Now) {
        throw error.spreads ? error : explained(error, model, context, states);
      }
    }
  }
}

std::vector<Models::Result> Models::take_results() {
  std::vector<Result> results;
  for (const auto& [model, result] : std::exchange(results_, {})) {
    results.push_back(result);
  }
  failed_.clear();
  return results;
}

Models::Result& Models::result_of(const Model& model) {
  return results_.try_emplace(&model, Result{&model}).first->second;
}

}  // namespace martsync
