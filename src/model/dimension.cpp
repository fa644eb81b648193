#include "model/dimension.h"

#include <fmt/format.h>

#include "data/sql_text.h"

namespace martsync {
namespace {

constexpr const char* joins = "'n'";
constexpr const char* stays = "'s'";
constexpr const char* moves_on = "'v'";  ///< To a new version.

class Versioning {
 public:
  explicit Versioning(Build& build)
      : build_(build),
        space_(build.space),
        table_(space_, space_.states.at(build.model.target()), build.record),
        tracked_(columns_named(build.given, build.settings.track)) {
    if (build.settings.time) {
      time_ = column_named(build.given, *build.settings.time);
      (void)space_.instant("m", *time_);
    }
  }

  std::string rows() {
    const Stage members = space_.staging.compute(
        fmt::format("select * from (select {} from {} q) m where {}",
                    space_.casts("q", build_.given), build_.rows.front(), table_.is_member("m")));
    build_.check_key(0, members.table);
    const std::string from = space_.dialect.table(members.table);
    std::int64_t& last_key = build_.record.last_key;
    const std::int64_t known = last_key;
    if (build_.stored.empty()) {
      last_key += members.rows;
      const std::string start = Dimension::start_of_time(space_);
      return table_.new_versions(from + " m", build_.given, start, false, known) + " union all " +
             table_.new_versions("(select 1 as one) m", {}, start, false, unknown_member - 1);
    }
    const std::string moves = space_.keep(find_moves(from));
    count_versions(moves);
    return known_versions(moves) + " union all " +
           table_.new_versions(fmt::format("{} m where m._martsync_move <> {}", moves, stays),
                               build_.given, "m._martsync_from", false, known);
  }

 private:
  [[nodiscard]] std::string differs(const Column& column) const {
    const std::string name = quote_name(column.name);
    return build_.record.refilled.contains(column.name)
               ? "1 = 0"
               : "not (" + space_.dialect.same_value(column, "m." + name, "v." + name) + ")";
  }

  /// Each member beside its last version: what becomes of it, and when a new version would start.
  [[nodiscard]] std::string find_moves(const std::string& members) const {
    const std::string floor = fmt::format("coalesce(v.{}, v.{})", valid_to, valid_from);
    std::string dated;
    if (time_) {
      // A time that has not moved on does not date this change.
      dated =
          fmt::format(" when {0} > {1} and {0} < {2} and (v.{3} is null or m.{3} > v.{3}) then {0}",
                      space_.instant("m", *time_), floor, Dimension::end_of_time(space_),
                      quote_name(time_->name));
    }
    std::string flags;
    std::string changed = fmt::format("v.{} is not null", valid_to);
    for (std::size_t index = 0; index < tracked_.size(); ++index) {
      flags += fmt::format(", case when {} then 1 else 0 end as _martsync_changed_{}",
                           differs(tracked_[index]), index);
      changed += " or " + differs(tracked_[index]);
    }
    return fmt::format(
        "select m.*, v.{key} as _martsync_last, "
        "case when v.{key} is null then {joins} when v.{placeholder} = {yes} then {stays} "
        "when {changed} then {moves_on} else {stays} end as _martsync_move, "
        "case when v.{key} is null then {start}{dated} when {now} > {floor} then {now} "
        "else {floor} end as _martsync_from{flags} "
        "from {members} m left join (select * from (select v.*, row_number() over (partition by "
        "{groups} order by v.{key} desc) as _martsync_age from {stored} v) v "
        "where _martsync_age = 1) v on {same_member}",
        fmt::arg("key", table_.surrogate), fmt::arg("joins", joins), fmt::arg("stays", stays),
        fmt::arg("moves_on", moves_on), fmt::arg("placeholder", is_placeholder),
        fmt::arg("yes", space_.truth(true)), fmt::arg("changed", changed),
        fmt::arg("start", Dimension::start_of_time(space_)), fmt::arg("dated", dated),
        fmt::arg("now", space_.now()), fmt::arg("floor", floor), fmt::arg("flags", flags),
        fmt::arg("members", members), fmt::arg("groups", space_.key_groups(table_.key, "v")),
        fmt::arg("stored", build_.stored),
        fmt::arg("same_member", space_.same_key(table_.key, "m", "v")));
  }

  void count_versions(const std::string& moves) {
    std::string list = "count(*)";
    for (std::size_t index = 0; index < tracked_.size(); ++index) {
      list += fmt::format(", sum(case when _martsync_move = {} then _martsync_changed_{} end)",
                          moves_on, index);
    }
    const TextRow counts = space_.session.fetch(
        fmt::format("select {} from {} where _martsync_move <> {}", list, moves, stays))[0];
    build_.record.last_key += std::stoll(counts[0].value_or("0"));
    for (std::size_t index = 0; index < tracked_.size(); ++index) {
      build_.record.versions[tracked_[index].name] += std::stoll(counts[index + 1].value_or("0"));
    }
  }

  [[nodiscard]] std::string known_versions(const std::string& moves) const {
    const std::string is_gone =
        fmt::format("m._martsync_move is null and v.{} = {} and v.{} <> {}", is_placeholder,
                    space_.truth(false), table_.surrogate, unknown_member);
    std::string until = fmt::format(
        "case when v.{0} is not null then v.{0} when m._martsync_move = {2} then m._martsync_from "
        "when {3} then case when {4} > v.{1} then {4} else v.{1} end end",
        valid_to, valid_from, moves_on, is_gone, space_.now());
    const auto value = [&](const Column& column) -> std::string {
      const std::string name = quote_name(column.name);
      if (column.name == valid_to) {
        return until;
      }
      if (column.name == is_current) {
        return fmt::format("case when {} is null then 1 else 0 end", until);
      }
      if (column.name == is_placeholder) {
        return fmt::format("case when m._martsync_move is null then v.{} else {} end", name,
                           space_.truth(false));
      }
      if (find_column(build_.given, column.name) == nullptr) {
        return "v." + name;
      }
      const bool of_version =
          find_column(tracked_, column.name) != nullptr || (time_ && time_->name == column.name);
      return fmt::format("case when {1} then m.{0} else v.{0} end", name,
                         of_version
                             ? fmt::format("m._martsync_move = {} and m._martsync_last = v.{}",
                                           stays, table_.surrogate)
                             : "m._martsync_move is not null");
    };
    return fmt::format("select {} from {} v left join {} m on {}",
                       join(table_.columns, ", ",
                            [&](const Column& column) {
                              return space_.cast(value(column), column) + " as " +
                                     quote_name(column.name);
                            }),
                       build_.stored, moves, space_.same_key(table_.key, "m", "v"));
  }

  Build& build_;
  Workspace& space_;
  Dimension table_;
  Columns tracked_;
  std::optional<Column> time_;
};

}  // namespace

Dimension::Dimension(const Workspace& space, const TableState& state, const ModelRecord& record)
    : table(space.dialect.table(state.target)),
      columns(columns_of(state)),
      surrogate(quote_name(state.definition.value().key.at(0))),
      key(pick_columns(columns, record.key)),
      space_(space) {
  key.front().nullable = key.size() > 1;
}

std::string Dimension::start_of_time(const Workspace& space) {
  return space.constant("0001-01-01 00:00:00+00:00", Kind::TimestampTz);
}

std::string Dimension::end_of_time(const Workspace& space) {
  return space.constant("9999-12-30 00:00:00+00:00", Kind::TimestampTz);
}

std::string Dimension::new_versions(const std::string& from, const Columns& filled,
                                    const std::string& since, bool placeholder,
                                    std::int64_t last_key) const {
  const auto value = [&](const Column& column) -> std::string {
    if (quote_name(column.name) == surrogate) {
      return filled.empty() ? std::to_string(last_key + 1)
                            : fmt::format("{} + row_number() over (order by {})", last_key,
                                          join(qualified("m", names_of(key))));
    }
    if (column.name == is_current || column.name == is_placeholder) {
      return column.name == is_current || placeholder ? "1" : "0";
    }
    if (column.name == valid_from) {
      return since;
    }
    return find_column(filled, column.name) != nullptr ? "m." + quote_name(column.name) : "null";
  };
  const std::string list = join(columns, ", ", [&](const Column& column) {
    return space_.cast(value(column), column) + " as " + quote_name(column.name);
  });
  return "select " + list + " from " + from;
}

std::string Dimension::missing(const std::string& keys) const {
  return fmt::format(
      "select {0} from ({1}) m where {2} and not exists (select 1 from {3} v where {4}) group by "
      "{5}",
      join(qualified("m", names_of(key))), keys, is_member("m"),
      space_.dialect.fetched(table, join(qualified("", names_of(key)))),
      space_.same_key(key, "m", "v"), space_.key_groups(key, "m"));
}

std::string Dimension::is_member(const std::string& alias) const {
  return "(" + join(qualified(alias, names_of(key)), " is not null or ") + " is not null)";
}

std::string dimension_rows(Build& build) { return Versioning(build).rows(); }

}  // namespace martsync
