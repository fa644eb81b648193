#include "model/upkeep.h"

#include <fmt/format.h>

#include "data/failpoint.h"
#include "load/apply.h"
#include "model/checks.h"
#include "model/fact.h"
#include "model/privacy.h"

namespace martsync {

void Outcome::add(const Outcome& later) {
  if (method.empty() || (method == "incremental" && !later.method.empty())) {
    method = later.method;
    reason = later.reason;
  }
  inserted += later.inserted;
  updated += later.updated;
  deleted += later.deleted;
  rows = later.rows;
  changed |= later.changed;
  rebuilt |= later.rebuilt;
  seconds += later.seconds;
  events.insert(events.end(), later.events.begin(), later.events.end());
}

/// Gives the time and the blame to one model for a while. A failure leaves the blame with it.
class Upkeep::Working {
 public:
  Working(Upkeep& upkeep, Node& node, bool tracing)
      : upkeep_(upkeep),
        node_(node),
        outer_(std::exchange(upkeep.working_, &node)),
        outer_traces_(std::exchange(upkeep.tracing_, tracing)) {}
  Working(const Working&) = delete;
  Working& operator=(const Working&) = delete;
  ~Working() {
    if (std::uncaught_exceptions() > failures_) {
      return;
    }
    node_.outcome.seconds += stopwatch_.seconds();
    if (outer_ != nullptr) {
      outer_->outcome.seconds -= stopwatch_.seconds();
    }
    upkeep_.working_ = outer_;
    upkeep_.tracing_ = outer_traces_;
  }

 private:
  Upkeep& upkeep_;
  Node& node_;
  Node* outer_;
  bool outer_traces_;
  int failures_ = std::uncaught_exceptions();
  Stopwatch stopwatch_;
};

void Upkeep::admit(const Model& model, Demand owed) { node_of(model, true).owed = std::move(owed); }

void Upkeep::rebuild(const Model& model, const std::string& why) {
  demand_all(node_of(model, true), why);
}

Upkeep::Node& Upkeep::node_of(const Model& model, bool takes_part) {
  if (const auto found = std::ranges::find(nodes_, &model, &Node::model); found != nodes_.end()) {
    return *found;
  }
  TableState& state =
      space_.states.try_emplace(model.target(), TableState{model.target()}).first->second;
  Node& node = nodes_.emplace_back(Node{&model, takes_part, {}, state, ModelRecord::of(state)});
  state.name = model.name();
  return node;
}

void Upkeep::demand_all(Node& node, const std::string& why) {
  node.pending = true;
  if (node.why_all.empty()) {
    node.why_all = why;
  }
}

void Upkeep::unseen_change(const TableName& table, const std::string& why) {
  for (Node& node : nodes_) {
    for (const Input& input : node.model->inputs) {
      if (!node.takes_part || !space_.inputs.is(input.name, input.written, table)) {
        continue;
      }
      if (input.role == Input::Role::Checked) {
        node.pending = node.checks_all = true;
      } else {
        demand_all(node, table.text() + " " + why);
      }
    }
  }
}

void Upkeep::write(const TableName& table, const Target& target, const ChangeSet& changes,
                   const std::string& old_rows, const std::function<void()>& apply) {
  constexpr std::int64_t few_rows = 1000;
  const std::int64_t touched = changes.inserted + changes.updated + changes.deleted;
  std::vector<Node*> readers;
  std::vector<const Query*> queries;
  for (Node& node : nodes_) {
    for (const Input& input : node.model->inputs) {
      if (!node.takes_part || input.role == Input::Role::LookedUp ||
          !space_.inputs.is(input.name, input.written, table)) {
        continue;
      }
      node.pending = true;
      if (input.role == Input::Role::Checked || node.model->settings->kind == ModelKind::View) {
        node.checks_all = true;
      } else if (input.role == Input::Role::Needed) {
        demand_all(node, table.text() + ", which it needs, has changed");
      } else if (touched > few_rows && touched > changes.rows_before / 4) {
        demand_all(node, "much of " + table.text() + " has changed, so that is cheaper");
      } else if (!std::ranges::contains(readers, &node)) {
        readers.push_back(&node);
        for (const ModelQuery& of : node.model->queries) {
          queries.push_back(&of.query);
        }
      }
    }
  }
  Change change(space_, target.altered(), changes, old_rows, queries);
  std::vector<std::pair<Node*, Tracing>> tracings;
  for (Node* node : readers) {
    const Working working(*this, *node, true);
    trace(*node, table, change, tracings);
  }
  apply();
  for (auto& [node, tracing] : tracings) {
    const Working working(*this, *node, true);
    tracing.after();
  }
}

void Upkeep::trace(Node& node, const TableName& table, Change& change,
                   std::vector<std::pair<Node*, Tracing>>& tracings) {
  const Model& model = *node.model;
  demand_all(node, node.owed.why.empty()
                       ? ways_.why_recomputed(model, space_.inputs, space_.session)
                       : node.owed.why);
  for (const ModelQuery& of : model.queries) {
    Tracing::Reader reader{of, {}, node.record.key};
    for (std::size_t place = 0; place < of.query.tables.size(); ++place) {
      if (space_.inputs.is(of.query.tables[place].name, of.query.tables[place].written, table)) {
        reader.places.push_back(place);
      }
    }
    if (reader.places.empty() || !node.why_all.empty()) {
      continue;
    }
    if (const TableState* root =
            space_.inputs.owner(of.query.tables[0].name, of.query.tables[0].written)) {
      reader.root_key = pick_columns(columns_of(*root), root->definition->key);
    }
    if (!node.record.total_types.empty()) {
      reader.totals.emplace(space_, model.target(), of, node.record);
    }
    demand_all(node, change.serves(of.query, space_.context.stored.find(table).value())
                         ? Tracing::why_not(reader)
                         : "the changes of " + table.text() + " do not show all that it reads");
    if (node.why_all.empty()) {
      tracings.emplace_back(&node, Tracing(space_, reader, node.affected)).second.before(change);
    }
  }
}

void Upkeep::repoint_facts(const TableName& dimension, const ChangeSet& changes) {
  const bool is_calendar = graph_.find(dimension)->settings->kind == ModelKind::Calendar;
  for (Node& node : nodes_) {
    const ModelSettings& fact = *node.model->settings;
    for (const Lookup& lookup : fact.dimensions) {
      if (!node.takes_part || lookup.dimension.text != dimension.text() || !node.why_all.empty()) {
        continue;
      }
      if (is_calendar) {
        demand_all(node, dimension.text() + " has changed");
      } else if (fact.time && changes.inserted > 0) {
        const Working working(*this, node, true);
        const Stage keys =
            space_.staging.compute(facts_in_new_versions(space_, fact, lookup, changes));
        if (keys.rows > 0) {
          demand_all(node, ways_.why_recomputed(*node.model, space_.inputs, space_.session));
          node.affected.keys.push_back("select * from " + space_.dialect.table(keys.table));
        }
      }
    }
  }
}

void Upkeep::settle() {
  // A fact's placeholders change a dimension whose other readers have had their turn.
  const std::size_t most_turns = nodes_.size() * (nodes_.size() + 1);
  for (std::size_t turn = 0;; ++turn) {
    const auto next = std::ranges::find_if(nodes_, &Node::pending);
    if (next == nodes_.end()) {
      return;
    }
    space_.context.cancellation.check();
    const Working working(*this, *next, false);
    if (turn > most_turns) {
      throw Error("each placeholder that it adds to a dimension calls for another");
    }
    bring_up(*next);
    failpoint("mid_model");
  }
}

Build Upkeep::build_of(Node& node) {
  return {space_,
          *node.model,
          *node.model->settings,
          node.record,
          node.outcome.events,
          [this](const TableName& dimension, const std::string& keys) {
            return add_placeholders(dimension, keys);
          }};
}

void Upkeep::bring_up(Node& node) {
  node.pending = false;
  std::string why_all = std::exchange(node.why_all, {});
  const Affected affected = std::exchange(node.affected, {});
  if (!node.owed.why.empty() && (why_all.empty() || !node.record.kind.empty())) {
    why_all = node.owed.why;
  }
  Build build = build_of(node);
  Storage storage(build, space_.states.at(node.model->target()),
                  [&] { drop_views_on(node.model->target()); });
  if (build.settings.kind == ModelKind::View) {
    bring_up_view(node, build, storage, !why_all.empty());
  } else if (!why_all.empty() || !affected.keys.empty()) {
    bring_up_table(node, build, storage, why_all, affected);
  } else if (node.checks_all) {
    run_checks(space_, *node.model, "");
  }
  node.checks_all = false;
  node.owed = {};
}

void Upkeep::bring_up_view(Node& node, Build& build, Storage& storage, bool reshapes) {
  TableState& state = space_.states.at(node.model->target());
  Outcome done{"view", "it reads its inputs when it is read"};
  if (reshapes) {
    done.rebuilt = true;
    done.changed = storage.shape_view(
        space_.describe(space_.relation(node.model->queries.front().query)),
        node.record.fingerprint != fingerprint_of(build.settings, space_.project));
    record_origins(space_, *node.model, state, node.record);
  }
  note_change(node);
  run_checks(space_, *node.model, "");
  unseen_change(state.target, "is a view");
  node.outcome.add(done);
}

void Upkeep::bring_up_table(Node& node, Build& build, Storage& storage, std::string why_all,
                            const Affected& affected) {
  TableState& state = space_.states.at(node.model->target());
  ModelWriter writer(
      build, storage, state,
      [&](const Target& target, const ChangeSet& changes, const std::string& old_rows) {
        if (storage.altered()) {
          unseen_change(state.target, "has new columns");
        }
        apply(node, target, changes, old_rows);
        if (!build.settings.surrogate_key.empty()) {
          repoint_facts(state.target, changes);
        }
      });
  tracing_ = why_all.empty();
  why_all = tracing_ ? writer.narrow(affected) : why_all;
  Outcome done{"incremental", "only the rows that the changes lead to are worked out"};
  if (!why_all.empty()) {
    tracing_ = false;
    const bool edited = node.record.fingerprint != fingerprint_of(build.settings, space_.project);
    build.follows_changes =
        ways_.why_recomputed(*node.model, space_.inputs, space_.session).empty();
    writer.widen(node.owed.keeps_copy, edited);
    record_origins(space_, *node.model, state, node.record);
    done = {.method = storage.exists() ? "recompute" : "first build",
            .reason = why_all,
            .rebuilt = true};
  }
  const auto [changes, unseen] = writer.write();
  if (done.rebuilt && !std::exchange(node.indexed, true)) {
    storage.create_indexes();
  }
  tracing_ = false;
  done.inserted = changes.inserted;
  done.updated = changes.updated;
  done.deleted = changes.deleted;
  done.changed = unseen || !changes.empty();
  state.position = node.record.text();
  if (done.changed) {
    note_change(node);
  }
  for (const TableName& table :
       {state.target, open_part_of(state.target), closed_part_of(state.target)}) {
    if (unseen || (done.changed && table == open_part_of(state.target))) {
      unseen_change(table, "has been built anew");
    }
  }
  if (done.rebuilt || node.checks_all || unseen) {
    run_checks(space_, *node.model, "");
  } else if (done.changed) {
    run_checks(space_, *node.model, changes.upserts ? space_.dialect.table(*changes.upserts) : "");
  }
  node.outcome.add(done);
}

void Upkeep::apply(Node& node, const Target& target, const ChangeSet& changes,
                   const std::string& old_rows) {
  write(node.model->target(), target, changes, old_rows, [&] {
    space_.context.warehouse.expect_deletes(changes.rows_before, changes.updated + changes.deleted);
    Applier(space_.session, space_.dialect, target, changes, space_.context.instant).apply();
  });
}

bool Upkeep::add_placeholders(const TableName& dimension, const std::string& keys) {
  Node& node = node_of(*graph_.find(dimension), false);
  TableState& state = space_.states.at(dimension);
  const Dimension table(space_, state, node.record);
  const Stage missing = space_.staging.compute(table.missing(keys));
  if (missing.rows == 0) {
    return false;
  }
  Build build = build_of(node);
  const Target target = Storage(build, state, {}).target(false);
  const Stage rows = space_.beside(target).compute(
      table.new_versions(space_.dialect.table(missing.table) + " m", table.key,
                         Dimension::start_of_time(space_), true, node.record.last_key));
  apply(node, target, Differ(space_.staging, target, state.rows).of_new_rows(rows), table.table);
  node.record.last_key += rows.rows;
  state.rows += rows.rows;
  note_change(node);
  node.outcome.add({.method = "incremental",
                    .reason = "facts name members that it does not have yet",
                    .inserted = rows.rows,
                    .changed = true});
  return true;
}

void Upkeep::drop_views_on(const TableName& table) {
  for (Node& node : nodes_) {
    const TableName& view = node.model->target();
    if (!space_.context.warehouse.abilities().binds_views || !node.takes_part ||
        node.record.kind != kind_name(ModelKind::View) || !node.model->depends_on(table) ||
        !space_.context.stored.find(view)) {
      continue;
    }
    drop_views_on(view);
    space_.session.execute("drop view " + space_.dialect.table(view));
    space_.context.stored.forget(view);
    space_.changed_catalog = true;
    demand_all(node, table.text() + " has new columns");
  }
}

void Upkeep::note_change(Node& node) {
  TableState& state = space_.states.at(node.model->target());
  state.definition.value().changed_at = to_name(space_.context.instant);
  state.position = node.record.text();
}

void Upkeep::save() {
  std::vector<TableState> changed;
  std::vector<StateStore::Entry> events;
  for (Node& node : nodes_) {
    TableState& state = space_.states.at(node.model->target());
    if (!state.definition) {
      continue;
    }
    if (node.takes_part) {
      node.record.fingerprint = fingerprint_of(*node.model->settings, space_.project);
      node.record.looked_up = graph_.looked_up(state.target);
      node.record.inputs.clear();
      node.record.writes.clear();
      for (const Input& input : node.model->inputs) {
        if (const TableState* owner = space_.inputs.owner(input)) {
          node.record.inputs[{owner->target.schema, owner->target.name}] =
              owner->definition->changed_at;
          if (counts_writes(*owner)) {
            node.record.writes[{owner->target.schema, owner->target.name}] = owner->source_rows;
          }
        }
      }
      state.error.reset();
    }
    state.position = node.record.text();
    if (state != node.before) {
      if (node.takes_part) {
        state.synced_at = space_.inputs.shown_by(*node.model, space_.context.instant);
      }
      changed.push_back(state);
    }
    for (const Event& event : node.outcome.events) {
      events.push_back({state.name, event});
    }
  }
  space_.context.store.save(space_.session, changed);
  space_.context.store.log(space_.session, space_.context.instant, events);
  space_.clear();
}

std::map<const Model*, Outcome> Upkeep::outcomes() const {
  std::map<const Model*, Outcome> all;
  for (const Node& node : nodes_) {
    all[node.model] = node.outcome;
    all[node.model].rows = space_.states.at(node.model->target()).rows;
  }
  return all;
}

}  // namespace martsync
