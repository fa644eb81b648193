#include "load/publish.h"

#include <fmt/format.h>

#include "data/failpoint.h"
#include "data/sql_text.h"
#include "load/downstream.h"
#include "load/lake.h"
#include "load/publication.h"

namespace martsync {
namespace {

/// For an engine that cannot alter a table and write it in one transaction. The position is
/// cleared with the alterations, so that a run that stops after them is followed by a comparison.
void alter_beforehand(LoadContext& context, Session& session, TableLoad& load, States& states) {
  TablePlan& plan = load.plan;
  for (const Target* target : plan.targets()) {
    if (!target->alterations.empty()) {
      session.prepare_to_alter(target->table);
    }
  }
  Transaction transaction(session);
  for (const Target* target : plan.targets()) {
    alter(session, target->table, target->alterations);
  }
  TableState state = plan.state;
  state.position.clear();
  state.definition.value().fingerprint.clear();
  state.definition.value().lake_commit.clear();  // Its files wait for the rows.
  context.store.save(session, {state});
  context.store.log(session, context.instant, state.name, plan.events);
  transaction.commit();
  std::ranges::move(std::exchange(plan.events, {}), std::back_inserter(plan.logged_events));
  failpoint("after_alter");
  states.insert_or_assign(state.target, state);
  const auto done = [](Target& target) { target = target.exists ? target.altered() : target; };
  done(plan.copy);
  if (plan.history) {
    done(*plan.history);
  }
  plan.followers.clear();
}

TableName save_rows(LoadContext& context, TableLoad& load) {
  const Target copy = load.plan.copy.whole();
  const std::string list = join(copy.fields, ", ", [](const Target::Field& field) {
    return field.as_is + " as " + quote_name(field.staged.name);
  });
  return load.staging
      .compute(fmt::format("select {} from {} t", list, context.dialect.table(copy.table)))
      .table;
}

void publish_together(LoadContext& context, Session& session, const std::vector<TableLoad*>& all,
                      States& states, bool last_attempt) {
  std::vector<TableLoad*> loads = all;
  Publication::Options options;
  Downstream* const downstream = context.downstream;
  const auto is_downstreams_fault = [&](bool may_be) {
    return downstream != nullptr && downstream->rolled_back(may_be);
  };
  while (std::erase_if(loads, [](const TableLoad* load) { return load->error.has_value(); }),
         !loads.empty()) {
    for (const TableLoad* load : downstream == nullptr ? std::vector<TableLoad*>{} : all) {
      if (load->error) {
        downstream->hold_back(load->plan.copy.table);
      }
    }
    Publication publication(context, session, loads, states, options);
    try {
      states = publication.run();
      if (downstream != nullptr) {
        downstream->committed();
      }
      break;
    } catch (const HookClearedRows&) {
      is_downstreams_fault(false);
      options.saved[publication.culprit()] = save_rows(context, *publication.culprit());
    } catch (const Error& error) {
      if (error.spreads || (error.retry == Error::Retry::Later && !last_attempt)) {
        throw;
      }
      if (is_downstreams_fault(error.retry != Error::Retry::Now) ||
          error.retry == Error::Retry::Now) {
        continue;
      }
      if (publication.culprit() != nullptr) {
        publication.culprit()->error = error;
      } else if (error.code.starts_with("23") &&
                 !options.names_orphans) {  // A deferred constraint.
        options.names_orphans = true;
      } else if (error.code.starts_with("23") && loads.size() > 1) {
        // Which table broke one of the user's own is not known, so each is tried alone.
        for (TableLoad* load : loads) {
          publish_together(context, session, {load}, states, last_attempt);
        }
        return;
      } else {
        for (TableLoad* load : loads) {
          load->error = error;
        }
      }
    }
  }
  for (TableLoad* load : loads) {
    load->published = true;
    load->plan.state = states.at(load->plan.copy.table);
    settle_lake(load->plan.definition());
  }
}

}  // namespace

void publish(LoadContext& context, Session& session, const std::vector<TableLoad*>& loads,
             States& states, bool last_attempt) {
  if (loads.empty()) {
    return;
  }
  failpoint("before_publish");
  for (TableLoad* load : loads) {
    for (const ChangeSet* changes : {&load->changes, &load->history_changes}) {
      if (changes == &load->changes || load->plan.history) {
        context.warehouse.expect_deletes(changes->rows_before,
                                         changes->deleted + (changes->held ? 0 : changes->updated));
      }
    }
    while (!context.warehouse.abilities().alters_with_rows && load->plan.alters() && !load->error) {
      try {
        alter_beforehand(context, session, *load, states);
      } catch (const Error& error) {
        if (error.spreads) {
          throw;
        }
        if (error.retry != Error::Retry::Now) {
          load->error = error;
        }
      }
    }
  }
  publish_together(context, session, loads, states, last_attempt);
}

}  // namespace martsync
