#include "model/fact.h"

#include <fmt/format.h>

#include "data/sql_text.h"

namespace martsync {
namespace {

const TableState& dimension_state(const Workspace& space, const Lookup& lookup) {
  const auto state = space.states.find(target_named(space.project, lookup.dimension.text));
  if (state == space.states.end() || !state->second.definition ||
      !space.context.stored.find(state->first)) {
    throw Error(lookup.dimension.text + " has not been built yet",
                "Sync it first, or put + before the fact's name.");
  }
  return state->second;
}

/// A value that would not fit the dimension's type matches no member, and must not be cut to fit.
std::string names_member(const Workspace& space, const Dimension& dimension, const Columns& by,
                         const std::string& alias, const std::string& fact = "f") {
  const Dialect& dialect = space.dialect;
  auto from = by.begin();
  return join(dimension.key, " and ", [&](const Column& column) {
    const Column common = dialect.widened(*from, column).value_or(column);
    const auto as_common = [&](const std::string& of, const Column& each) {
      const std::string value = of + "." + quote_name(each.name);
      return dialect.type(each) == dialect.type(common) ? value : space.cast(value, common);
    };
    return Target::Field{column, dialect.type(common)}.same_key(dialect, as_common(alias, column),
                                                                as_common(fact, *from++));
  });
}

/// Joins a fact's rows, `f`, to the versions that their keys name.
class Lookups {
 public:
  explicit Lookups(Build& build) : build_(build), space_(build.space), rows_(build.rows.front()) {
    // They also say which members to look at.
    if (!build.settings.dimensions.empty() && build.scope) {
      rows_ = space_.keep("select * from " + rows_ + " q");
    }
  }

  std::string rows() {
    std::string list = join(qualified("f", names_of(build_.given)));
    for (const Lookup& lookup : build_.settings.dimensions) {
      const TableState& state = dimension_state(space_, lookup);
      const ModelRecord record = ModelRecord::of(state);
      const Columns by = columns_named(build_.given, lookup.by);
      const std::string alias = fmt::format("d{}", ++joined_);
      const std::string key =
          record.kind == kind_name(ModelKind::Calendar)
              ? day_key(state, by.front(), alias)
              : version_key(Dimension(space_, state, record), lookup, by, alias);
      list += fmt::format(", coalesce({}, {}) as {}", key, unknown_member,
                          quote_name(lookup.column.text));
    }
    std::string facts = rows_;
    if (build_.settings.time) {
      // Plain comparisons are all that an engine hashes an outer join with.
      const std::string at = space_.instant("q", column_named(build_.given, *build_.settings.time));
      facts = fmt::format(
          "(select q.*, case when {0} < {1} then {1} when {0} < {2} then {0} else {2} end as "
          "_martsync_time from {3} q)",
          at, Dimension::start_of_time(space_), Dimension::end_of_time(space_), rows_);
    }
    return fmt::format("select {} from {} f{}", list, facts, joins_);
  }

 private:
  std::string day_key(const TableState& calendar, const Column& by, const std::string& alias) {
    const std::string key = alias + "." + quote_name(calendar.definition->key.at(0));
    std::string day = "f." + quote_name(by.name);
    if (by.type.is(Kind::TimestampTz)) {
      day = space_.dialect.local_time(day, space_.project.timezone);
    }
    joins_ +=
        fmt::format(" left join {} {} on {}", space_.dialect.table(calendar.target), alias,
                    by.type.is_number() ? key + " = " + day
                                        : fmt::format("{}.{} = {}", alias, quote_name(calendar_day),
                                                      space_.cast(day, {"", {Kind::Date}})));
    return key;
  }

  std::string version_key(const Dimension& dimension, const Lookup& lookup, const Columns& by,
                          const std::string& alias) {
    // A version serves until the next one starts, so facts after a member's end have its last.
    const std::string needed = !build_.scope ? ""
                                             : RowMatch{space_.dialect.fetched(rows_, "*") + " f",
                                                        names_member(space_, dimension, by, "v")}
                                                   .condition();
    const std::string versions = fmt::format(
        "select {0}, v.{1}, v.{2}, lead(v.{2}) over (partition by {3} order by v.{1}) as "
        "_martsync_until from {4} v where {5}",
        join(qualified("v", names_of(dimension.key))), dimension.surrogate, valid_from,
        space_.key_groups(dimension.key, "v"), dimension.table,
        both(fmt::format("v.{} <> {}", dimension.surrogate, unknown_member), needed));
    const std::string same = names_member(space_, dimension, by, alias);
    std::string key = alias + "." + dimension.surrogate;
    if (build_.settings.time) {
      joins_ += fmt::format(
          " left join (select v.*, coalesce(_martsync_until, {0}) as _martsync_end from ({1}) v) "
          "{2} "
          "on {3} and f._martsync_time >= {2}.{4} and f._martsync_time < {2}._martsync_end",
          space_.constant("9999-12-31 00:00:00+00:00", Kind::TimestampTz), versions, alias, same,
          valid_from);
      return key;
    }
    joins_ +=
        fmt::format(" left join (select * from ({}) v where _martsync_until is null) {} on {}",
                    versions, alias, same);
    if (build_.stored.empty()) {
      return key;
    }
    // With no time, a fact keeps its version for as long as it names that member.
    const std::string had = alias + "_had";
    joins_ += fmt::format(
        " left join (select {0}, max(o.{1}) as _martsync_version from {2} o group by {3}) {4} on "
        "{5}"
        " left join {6} {4}_version on {4}_version.{7} = {4}._martsync_version and {8}",
        join(qualified("o", names_of(build_.key))), quote_name(lookup.column.text), build_.stored,
        space_.key_groups(build_.key, "o"), had, space_.same_key(build_.key, had, "f"),
        dimension.table, dimension.surrogate,
        names_member(space_, dimension, by, had + "_version"));
    return fmt::format("{}_version.{}, {}", had, dimension.surrogate, key);
  }

  Build& build_;
  Workspace& space_;
  std::string rows_;
  std::string joins_;
  int joined_ = 0;
};

}  // namespace

std::string fact_rows(Build& build) { return Lookups(build).rows(); }

void add_early_members(Build& build, const TableName& facts) {
  Workspace& space = build.space;
  for (const Lookup& lookup : build.settings.dimensions) {
    const TableState& state = dimension_state(space, lookup);
    const ModelRecord record = ModelRecord::of(state);
    if (record.kind != kind_name(ModelKind::Dimension)) {
      continue;
    }
    const Dimension dimension(space, state, record);
    const Columns by = columns_named(build.given, lookup.by);
    const std::string column = quote_name(lookup.column.text);
    auto from = by.begin();
    const std::string keys = join(dimension.key, ", ", [&](const Column& part) {
      return space.cast("t." + quote_name((from++)->name), part) + " as " + quote_name(part.name);
    });
    const std::string unmatched = fmt::format("t.{} = {}", column, unknown_member);
    if (build.add_placeholders(state.target, fmt::format("select {} from {} t where {}", keys,
                                                         space.dialect.table(facts), unmatched))) {
      std::string members =
          space.dialect.fetched(dimension.table, dimension.surrogate + ", " +
                                                     join(qualified("", names_of(dimension.key))));
      if (build.distribution.way == Distribution::Way::Replicated) {
        // Such a table can be changed only from another.
        members =
            space.dialect.table(space.beside({.table = facts, .distribution = build.distribution})
                                    .compute("select * from " + members + " v")
                                    .table);
      }
      space.session.execute(space.dialect.update(
          facts, fmt::format("{} = v.{}", column, dimension.surrogate), members + " v",
          both(unmatched, names_member(space, dimension, by, "v", "t"))));
    }
  }
}

std::string facts_in_new_versions(const Workspace& space, const ModelSettings& fact,
                                  const Lookup& lookup, const ChangeSet& changes) {
  const TableState& of_dimension = dimension_state(space, lookup);
  const Dimension dimension(space, of_dimension, ModelRecord::of(of_dimension));
  const TableState& state = space.states.at(fact.target);
  const std::string at = space.instant("f", column_named(columns_of(state), fact.time.value()));
  return fmt::format(
      "select {0} from {1} s join {2} v on {3} join {4} f on f.{5} = v.{6} "
      "where {7} and ({8} >= s.{9} or {8} is null)",
      as_scope_keys(qualified("f", state.definition->key)),
      space.dialect.table(changes.upserts.value()), dimension.table,
      space.same_key(dimension.key, "s", "v"), space.dialect.table(fact.target),
      quote_name(lookup.column.text), dimension.surrogate,
      both(changes.action_is("s", to_insert),
           fmt::format("s.{} > {}", valid_from, Dimension::start_of_time(space))),
      at, valid_from);
}

}  // namespace martsync
