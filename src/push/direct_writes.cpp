#include "push/direct_writes.h"

#include <fmt/format.h>

#include "data/digest.h"
#include "data/sql_text.h"
#include "load/distribution.h"
#include "model/entity.h"
#include "model/script.h"
#include "model/way.h"
#include "push/push_table.h"

namespace martsync {
namespace {

std::string count_of(const std::string& table) { return "(select count(*) from " + table + ")"; }

/// Writes the statements that follow a write.
class Settling {
 public:
  Settling(Workspace& space, Script& script, Landing& landing, const TablePlan& plan)
      : space_(space),
        dialect_(space.dialect),
        script_(script),
        landing_(landing),
        plan_(plan),
        table_(space.context, plan),
        columns_(join(qualified("", landing.columns))) {
    // An outer join makes each column take NULL.
    const auto empty_of = [&](const std::string& list) {
      return dialect_.table(script.table_for(
          fmt::format("select {} from (select 1 as _martsync_one) o left join {} t on 1 = 0", list,
                      table_.table)));
    };
    landing.departed = empty_of(columns_);
    landing.arrived = empty_of(
        fmt::format("{}, {}, cast(0 as bigint) as {}", columns_, delete_flag, line_column));
    script.refuse_if(
        fmt::format("select 1 from {} where {} is null", landing.arrived,
                    join(qualified("", table_.copy.key), " is null or ")),
        plan.request.name + ": a row has NULL in its key (" + join(table_.copy.key) + ")");
    add_rows(plan.copy.table, count_of(landing.arrived) + " - " + count_of(landing.departed));
  }

  /// A key that is there twice, flagged or buried keeps its newest row, or none.
  void keep_one_row_for_each_key() {
    const auto among = [&](const std::string& keys) {
      return RowMatch{keys + " k", table_.same_key("k", "t")}.condition();
    };
    std::string contested = fmt::format(
        "select {} from {} t where {} group by {} having count(*) > 1 or max(case when {} then 1 "
        "else 0 end) = 1",
        table_.key_list("t"), table_.table, among(landing_.arrived), table_.key_groups("t"),
        table_.deletes("t"));
    std::string candidates = "select * from " + landing_.arrived;
    if (!table_.sequence.empty()) {
      contested += fmt::format(" union all select {} from {} t where {}", table_.key_list("t"),
                               table_.tombstones, among(landing_.arrived));
      // A row with no sequence is the newest only as it arrives.
      candidates += fmt::format(
          " union all select {0}, {1}, 0 from {2} where {3} is not null"
          " union all select {0}, {4}, {5} from {6} where {3} is not null",
          columns_, delete_flag, table_.table, table_.sequence, space_.truth(true),
          std::numeric_limits<std::int64_t>::max(), table_.tombstones);
    }
    const std::string keys = space_.keep(contested);
    script_.only_if("select 1 from " + keys);
    const std::string rivals = fmt::format("{} t where {}", table_.table, among(keys));
    script_.fill(landing_.departed, "select " + columns_ + " from " + rivals);
    const std::string winners = space_.keep(
        fmt::format("select * from (select t.*, row_number() over (partition by {} order by {}) as "
                    "_martsync_place "
                    "from ({}) t where {}) t where _martsync_place = 1",
                    table_.key_groups("t"), table_.order("t", true), candidates, among(keys)));
    const std::string staying = fmt::format("{} t where not {}", winners, table_.deletes("t"));
    add_rows(plan_.copy.table, count_of(staying) + " - " + count_of(rivals));
    // A stored row that wins stays untouched, with its values in any other columns.
    const std::string wins =
        table_.sequence.empty()
            ? ""
            : "not " + RowMatch{winners + " w", fmt::format("{0} and w.{1} = 0 and w.{2} = t.{2}",
                                                            table_.same_key("w", "t"), line_column,
                                                            table_.sequence)}
                           .condition();
    script_.run(dialect_.delete_from(plan_.copy.table, "", both(among(keys), wins)));
    script_.run(fmt::format("insert into {0} ({1}) select {1} from {2} and {3} > 0", table_.table,
                            columns_, staying, line_column));
    space_.execute_all(table_.bury(winners));
  }

  /// From here on, `departed` has every row that was touched.
  void gather() {
    script_.only_if("");
    script_.fill(landing_.departed, "select " + columns_ + " from " + landing_.arrived);
  }

  void keep_history() {
    const Target history = plan_.history.value().altered();
    const std::string touched =
        RowMatch{landing_.departed + " k", table_.same_key("k", "t")}.condition();
    const std::string rows =
        space_.keep(fmt::format("select {} from {} t where {}", columns_, table_.table, touched));
    const std::string same =
        history.same_key(dialect_, "s") + " and " + history.same_row(dialect_, "s");
    script_.run(dialect_.update(history.table, quote_name(valid_to) + " = " + space_.now(), "",
                                fmt::format("{} and {} and not {}", history.live_as_is(), touched,
                                            RowMatch{rows + " s", same}.condition())));
    script_.run(fmt::format("insert into {0} ({1}, {2}) select {1}, {3} from {4} s where not {5}",
                            dialect_.table(history.table), columns_, valid_from, space_.now(), rows,
                            RowMatch{dialect_.table(history.table) + " t",
                                     both(history.live_as_is(), history.same_key(dialect_, "s"))}
                                .condition()));
  }

  /// An entity that has been edited, has missed a write, or would get a key that is NULL or twice
  /// is left behind, for a sync to build or to report.
  void keep_entity(const Model& model) {
    const StateStore& store = space_.context.store;
    const TableState& state = space_.states.at(model.target());
    ModelRecord record = ModelRecord::of(state);
    const auto seen = [&](int later) {
      return fmt::format("concat({}, (select source_row_count + {} from {} where {}), ']')",
                         dialect_.literal(ModelRecord::writes_entry(plan_.copy.table)), later,
                         store.table("tables"), store.is_one_of({plan_.copy.table}));
    };
    const auto holds = [](const std::string& text) {
      return fmt::format("replace(source_position, {}, '') <> source_position", text);
    };
    const std::string in_step =
        fmt::format("select 1 from {} where {} and {} and {}", store.table("tables"),
                    store.is_one_of({state.target}), holds(dialect_.literal(record.fingerprint)),
                    holds(seen(0)));
    // As StateStore::hold does.
    script_.only_if("");
    add_rows(state.target, "0");
    add_rows(state.target, "0");

    script_.only_if(in_step);
    std::vector<Event> events;
    Build build{space_, model, *model.settings, record, events};
    const EntityChange change = entity_change(build, plan_.copy.table, landing_.departed);
    const Target& entity = change.target;
    const std::string same_key = entity.same_key(dialect_, "s");
    const std::string names = join(qualified("", names_of(entity.columns())));
    script_.only_if(fmt::format("{} and not exists ({})", in_step, change.faults));
    add_rows(state.target, count_of(change.rows) + " - " + count_of(build.stored));
    script_.run(dialect_.delete_from(
        state.target, build.stored + " s",
        fmt::format(
            "{} and not {}", same_key,
            RowMatch{change.rows + " n", space_.same_key(build.key, "n", "s")}.condition())));
    script_.run(
        dialect_.update(state.target,
                        join(qualified("", names_of(entity.columns())), ", ",
                             [](const std::string& name) { return name + " = s." + name; }),
                        change.rows + " s",
                        fmt::format("{} and not ({})", same_key, entity.same_row(dialect_, "s"))));
    script_.run(fmt::format("insert into {0} ({1}) select {1} from {2} s where not {3}",
                            dialect_.table(state.target), names, change.rows,
                            RowMatch{build.stored + " t", same_key}.condition()));
    count_write(state.target, fmt::format(", source_position = replace(source_position, {}, {})",
                                          seen(0), seen(1)));
  }

  void finish() {
    script_.only_if("");
    count_write(plan_.copy.table, ", synced_at = " + space_.now());
  }

 private:
  void update_state(const TableName& target, const std::string& assignments) {
    const StateStore& store = space_.context.store;
    script_.run(fmt::format("update {} set {} where {}", store.table("tables"), assignments,
                            store.is_one_of({target})));
  }
  void add_rows(const TableName& target, const std::string& rows) {
    update_state(target, "row_count = row_count + " + rows);
  }
  void count_write(const TableName& target, const std::string& more) {
    update_state(target, "source_row_count = source_row_count + 1" + more);
  }

  Workspace& space_;
  const Dialect& dialect_;
  Script& script_;
  Landing& landing_;
  const TablePlan& plan_;
  PushTable table_;
  std::string columns_;
};

}  // namespace

DirectWrites::DirectWrites(LoadContext& context, Session& session, const ProjectSettings& project,
                           const Graph& graph, const States& states, const TablePlan& plan)
    : context_(context), session_(session), project_(project), states_(states), plan_(plan) {
  const Inputs inputs(context.stored, states);
  Ways ways;
  std::string text = fmt::format("2|{}|{}|{}|{}", plan.fingerprint, why_refused(plan),
                                 plan.history.has_value(), PushTable(context, plan).tombstones);
  for (const Model& model : graph.models()) {
    const ModelSettings& settings = *model.settings;
    const auto state = states.find(model.target());
    const bool reads_it = std::ranges::any_of(model.inputs, [&](const Input& input) {
      return inputs.is(input.name, input.written, plan.copy.table);
    });
    const bool is_local = distribution_of(context, model.target()).is_local() &&
                          std::ranges::all_of(model.inputs, [&](const Input& input) {
                            return inputs.table(input.name, input.written)
                                .value_or(StoredTable{})
                                .distribution.is_local();
                          });
    if (settings.kind == ModelKind::Entity && reads_it && is_local && state != states.end() &&
        context.stored.find(model.target()) && settings.checks.empty() &&
        settings.table.after.empty() && settings.needs.empty() &&
        ModelRecord::of(state->second).fingerprint == fingerprint_of(settings, project) &&
        ways.why_recomputed(model, inputs, session).empty()) {
      entities_.push_back(&model);
      text += fmt::format("|{} {} {}", model.name(), fingerprint_of(settings, project),
                          definition_of(context.dialect, columns_of(state->second)));
      for (const Input& input : model.inputs) {
        text += inputs.owner(input)->definition->soft_deletes ? "s" : "h";
      }
    }
  }
  version_ = digest(text);
}

std::string DirectWrites::why_refused(const TablePlan& plan) {
  const TableSettings& settings = plan.request.settings;
  const char* feature = plan.has_masks()                                      ? "masks"
                        : settings.deletes != Deletes::Hard                   ? "deletes"
                        : settings.lake                                       ? "lake"
                        : !settings.before.empty() || !settings.after.empty() ? "hooks"
                                                                              : nullptr;
  return feature == nullptr
             ? ""
             : fmt::format(
                   "{} takes no direct writes, which would bypass its {}: use martsync push",
                   plan.request.name, feature);
}

bool DirectWrites::are_in_place() const {
  auto* warehouse = dynamic_cast<TakesWrites*>(&context_.warehouse);
  return warehouse == nullptr || (states_.at(plan_.copy.table).position == version_ &&
                                  warehouse->is_open_to_writers(session_, plan_.copy.table));
}

TableState DirectWrites::put_in_place() {
  auto& warehouse = dynamic_cast<TakesWrites&>(context_.warehouse);
  const Dialect& dialect = context_.dialect;
  const TableName& table = plan_.copy.table;
  const TableName prefix{state_schema, "landing_" + digest(table.text()) + "_"};
  Transaction transaction(session_);
  TableState state = context_.store.read(session_, {table}).at(table);
  // Writes may have gone unseen.
  state.source_rows +=
      state.position.empty() || warehouse.is_open_to_writers(session_, table) ? 0 : 1;
  state.position = version_;
  for (const TableName& earlier : context_.stored.starting_with(prefix)) {
    session_.execute("drop table if exists " + dialect.table(earlier));
  }
  Landing landing{table, why_refused(plan_), names_of(plan_.copy.columns())};
  if (landing.refusal.empty()) {
    if (find_column(session_.describe(table), delete_flag) == nullptr) {
      session_.execute(dialect.add_column(table, delete_flag, dialect.type({"", {Kind::Boolean}})));
    }
    Workspace space(context_, session_, project_, states_);
    Script script(session_, dialect, prefix, warehouse.clock(), landing);
    space.script = &script;
    Settling settling(space, script, landing, plan_);
    settling.keep_one_row_for_each_key();
    settling.gather();
    if (plan_.history) {
      settling.keep_history();
    }
    for (const Model* entity : entities_) {
      settling.keep_entity(*entity);
    }
    settling.finish();
  }
  warehouse.open_to_writers(session_, landing);
  context_.store.save(session_, {state});
  transaction.commit();
  context_.stored.refresh();
  return state;
}

}  // namespace martsync
