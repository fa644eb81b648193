#include "load/publication.h"

#include <fmt/format.h>

#include <algorithm>

#include "data/failpoint.h"
#include "data/sql_text.h"
#include "load/apply.h"
#include "load/distribution.h"
#include "load/downstream.h"
#include "load/hooks.h"
#include "load/kept.h"
#include "load/references.h"

namespace martsync {
namespace {

/// So much changes that building an index anew costs less than keeping it up.
bool is_big(const ChangeSet& changes) {
  constexpr std::int64_t fewest_rows = 100'000;
  const std::int64_t written = changes.inserted + changes.updated;
  return written >= fewest_rows && written > changes.rows_after() / 2;
}

/// A first load has been published already, and is here only for its references.
bool has_changes(const TableLoad& load) {
  return !load.published && (!load.changes.empty() || !load.plan.copy.exists);
}

}  // namespace

Publication::Publication(LoadContext& context, Session& session,
                         const std::vector<TableLoad*>& loads, States states,
                         const Options& options)
    : context_(context), session_(session), options_(options), states_before_(std::move(states)) {
  states_ = states_before_;
  for (TableLoad* load : loads) {
    const TablePlan& plan = load->plan;
    entries_.push_back({load, Indexes(context, plan, plan.copy), std::nullopt});
    if (plan.history) {
      entries_.back().history_indexes.emplace(context, plan, *plan.history);
    }
    loads_[plan.copy.table] = load;
    states_.insert_or_assign(plan.copy.table, load->final_state(context.instant));
  }
}

States Publication::run() {
  order_parents_first();
  Transaction transaction(session_);
  execute_if_any(context_.dialect.defer_constraints(true));
  if (context_.downstream != nullptr) {
    std::vector<TableLoad*> loads;
    std::ranges::transform(entries_, std::back_inserter(loads), &Entry::load);
    context_.downstream->begin(context_, session_, loads);
  }
  const auto each = [&](auto&& entries, const auto& step) {
    for (Entry* entry : entries) {
      current_ = entry->load;
      const Stopwatch stopwatch;
      if (!current_->published) {
        step(*entry);
      }
      current_->seconds += stopwatch.seconds();
    }
    current_ = nullptr;
  };
  each(order_, [&](Entry& entry) { prepare(entry); });
  each(order_, [&](Entry& entry) { write(entry); });
  each(std::vector(order_.rbegin(), order_.rend()), [&](Entry& entry) { finish(entry); });
  keep_references(true);
  // An engine builds no index on a table whose deferred checks are still to be made.
  execute_if_any(context_.dialect.defer_constraints(false));
  each(order_, [&](Entry& entry) {
    entry.indexes.create(session_, entry.load->plan.copy.table);
    if (entry.history_indexes) {
      entry.history_indexes->create(session_, entry.load->plan.request.history());
    }
  });
  keep_references(false);
  if (context_.downstream != nullptr) {
    context_.downstream->finish();
  }
  save_states();
  failpoint("before_commit");
  context_.cancellation.check();
  transaction.commit();
  failpoint("after_commit");
  return std::move(states_);
}

void Publication::order_parents_first() {
  std::multimap<TableName, TableName> parents;
  std::set<TableName> referred_to;
  for (const StoredTable& child : context_.stored.with_foreign_keys()) {
    for (const StoredTable::ForeignKey& key : child.foreign_keys) {
      if (is_our_foreign_key(key.name)) {
        foreign_keys_.emplace(child.name, key.name);
      } else {
        parents.emplace(child.name, key.parent);
        referred_to.insert(key.parent);
      }
    }
  }
  std::map<TableName, Entry*> waiting;
  for (Entry& entry : entries_) {
    waiting[entry.load->plan.copy.table] = &entry;
    entry.is_parent = referred_to.contains(entry.load->plan.copy.table);
  }
  const std::function<void(const TableName&)> visit = [&](const TableName& table) {
    if (const auto node = waiting.extract(table)) {
      for (auto [parent, end] = parents.equal_range(table); parent != end; ++parent) {
        visit(parent->second);
      }
      order_.push_back(node.mapped());
    }
  };
  for (const Entry& entry : entries_) {
    visit(entry.load->plan.copy.table);
  }
}

/// All that changes a table's definition, before any row is written.
void Publication::prepare(Entry& entry) {
  TableLoad& load = *entry.load;
  const TablePlan& plan = load.plan;
  const bool big = is_big(load.changes);
  if (big || entry.indexes.drops_key() || !plan.copy.alterations.empty()) {
    for (const auto& dropped : drop_references_around(context_, session_, plan.copy.table)) {
      foreign_keys_.erase(dropped);
    }
  }
  std::set<std::string> wanted;
  for (const ReferenceState& reference : plan.references) {
    wanted.insert(foreign_key_name(states_.at(plan.copy.table), reference, states_,
                                   can_enforce(plan.copy.table, reference.parent)));
  }
  std::erase_if(foreign_keys_, [&](const auto& key) {
    const bool unwanted = key.first == plan.copy.table && !wanted.contains(key.second);
    if (unwanted) {
      drop_foreign_key(session_, context_.dialect, key.first, key.second);
    }
    return unwanted;
  });
  entry.indexes.drop(session_, big);
  if (entry.history_indexes) {
    entry.history_indexes->drop(session_, false);
  }
  for (const Target* target : plan.targets()) {
    alter(session_, target->table, target->alterations);
    if (!target->exists && (target == &plan.copy || (plan.history && target == &*plan.history))) {
      create_target(session_, context_.dialect, *target);
    }
  }
  rotate_kept_copies(context_, session_, load, states_.at(plan.copy.table));
}

void Publication::write(Entry& entry) {
  const TableLoad& load = *entry.load;
  const TablePlan& plan = load.plan;
  if (plan.history && !load.history_changes.empty()) {
    apply(*plan.history, load.history_changes);
  }
  if (!has_changes(load)) {
    return;
  }
  if (!plan.request.settings.before.empty()) {
    run_hooks(session_, plan.request.settings.before, "before");
    const Target copy = plan.copy.altered();
    if (const auto saved = options_.saved.find(&load); saved != options_.saved.end()) {
      Applier(session_, context_.dialect, copy.whole(), load.changes, context_.instant)
          .refill(saved->second);
    } else if (session_.count(
                   fmt::format("select count(*) from {} t{}", context_.dialect.table(copy.table),
                               where_clause(copy.live_as_is()))) < load.changes.rows_before) {
      throw HookClearedRows();
    }
  }
  if (entry.is_parent && !load.changes.as_bag) {
    if (context_.downstream != nullptr) {
      context_.downstream->write_in_steps(plan.copy.table);
    }
    Applier(session_, context_.dialect, plan.copy, load.changes, context_.instant)
        .insert_and_update();
  } else {
    apply(plan.copy, load.changes);
  }
  failpoint("mid_apply");
}

void Publication::apply(const Target& target, const ChangeSet& changes) {
  const auto write_rows = [&] {
    Applier(session_, context_.dialect, target, changes, context_.instant).apply();
  };
  if (context_.downstream == nullptr || changes.empty() || changes.held) {
    write_rows();
  } else {
    context_.downstream->write(target, changes, write_rows);
  }
}

void Publication::finish(Entry& entry) {
  const TableLoad& load = *entry.load;
  for (const std::string& statement : load.statements) {
    session_.execute(statement);
  }
  if (!has_changes(load)) {
    return;
  }
  if (entry.is_parent && !load.changes.as_bag) {
    Applier(session_, context_.dialect, load.plan.copy, load.changes, context_.instant).remove();
  }
  run_hooks(session_, load.plan.request.settings.after, "after");
}

void Publication::keep_references(bool before_constraints) {
  for (const auto& [table, child] : states_) {
    if (child.definition) {
      for (const ReferenceState& reference : child.definition->references) {
        keep_reference(child, reference, before_constraints);
      }
    }
  }
  current_ = nullptr;
}

void Publication::keep_reference(const TableState& child, const ReferenceState& reference,
                                 bool before_constraints) {
  TableLoad* from = load_of(child.target);
  TableLoad* to = load_of(reference.parent);
  const auto exists = [&](const TableName& table) {
    return loads_.contains(table) || context_.stored.find(table);
  };
  const auto parent = states_.find(reference.parent);
  if ((from == nullptr && to == nullptr) || !exists(child.target) || !exists(reference.parent) ||
      parent == states_.end() || !parent->second.definition) {
    return;
  }
  // A child that this run leaves alone may know its parent's columns by their former names.
  if (!std::ranges::all_of(reference.parent_columns, [&](const std::string& column) {
        return std::ranges::contains(parent->second.definition->columns, column,
                                     [](const ColumnState& each) { return each.stored.name; });
      })) {
    return;
  }
  const std::string name =
      foreign_key_name(child, reference, states_, can_enforce(child.target, reference.parent));
  const bool enforced = foreign_keys_.contains({child.target, name});
  const auto before = states_before_.find(child.target);
  const bool is_new = before == states_before_.end() || !before->second.definition ||
                      !std::ranges::contains(before->second.definition->references, reference);
  const bool child_changed =
      from != nullptr && (is_new || from->changes.inserted + from->changes.updated > 0);
  const bool parent_changed =
      to != nullptr && (to->changes.deleted + to->changes.updated > 0 || !to->plan.copy.exists);
  current_ = child_changed || to == nullptr || (from != nullptr && !parent_changed) ? from : to;
  if (!before_constraints) {
    if (!name.empty() && !enforced) {
      create_foreign_key(session_, context_.dialect, child.target, reference, name);
    }
  } else if (enforced ? options_.names_orphans : child_changed || parent_changed || !name.empty()) {
    check_orphans(session_, context_.dialect, child, reference,
                  searchable(context_.dialect, context_.dialect.table(reference.parent),
                             {placement_of(reference.parent), reference.parent_columns},
                             {placement_of(child.target), reference.columns}));
  }
}

void Publication::save_states() {
  std::vector<TableState> changed;
  std::vector<TableState> advanced;
  std::vector<StateStore::Entry> events;
  for (const Entry& entry : entries_) {
    const TableState& state = states_.at(entry.load->plan.copy.table);
    const auto before = states_before_.find(state.target);
    TableState moved_on = before == states_before_.end() ? TableState{} : before->second;
    moved_on.position = state.position;
    moved_on.synced_at = state.synced_at;
    (moved_on == state ? advanced : changed).push_back(state);
    if (!entry.load->published) {
      for (const Event& event : entry.load->plan.events) {
        events.push_back({state.name, event});
      }
    }
  }
  context_.store.save(session_, changed);
  context_.store.advance(session_, advanced);
  context_.store.log(session_, context_.instant, events);
}

Distribution Publication::placement_of(const TableName& table) const {
  const TableLoad* load = load_of(table);
  return load != nullptr ? load->plan.copy.distribution : distribution_of(context_, table);
}

bool Publication::can_enforce(const TableName& child, const TableName& parent) const {
  return placement_of(child).is_local() && placement_of(parent).is_local() && has_key(parent);
}

bool Publication::has_key(const TableName& table) const {
  // Foreign keys that cannot wait for the commit would refuse tables that refer to each other.
  if (context_.dialect.defer_constraints(true).empty()) {
    return false;
  }
  const TableLoad* load = load_of(table);
  if (load != nullptr && !load->restores_copy) {
    return std::ranges::find(entries_, load, &Entry::load)->indexes.wants_key();
  }
  const std::optional<StoredTable> stored = context_.stored.find(table);
  return stored && Indexes::has_key(*stored);
}

TableLoad* Publication::load_of(const TableName& table) const {
  const auto found = loads_.find(table);
  return found == loads_.end() ? nullptr : found->second;
}

void Publication::execute_if_any(const std::string& sql) {
  if (!sql.empty()) {
    session_.execute(sql);
  }
}

}  // namespace martsync
