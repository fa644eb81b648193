#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "data/sql_text.h"
#include "data/tuning.h"
#include "load/change_set.h"

namespace martsync {
namespace {

/// A key that someone has set to NULL, where the source allows none, would match no row to delete.
std::string has_sound_key(const Target& target, const std::string& alias) {
  std::string condition;
  for (const std::string& name : target.key) {
    if (!target.field(name).staged.nullable) {
      condition = both(condition, alias + "." + quote_name(name) + " is not null");
    }
  }
  return condition;
}

/// The condition on `s`, one of `rows`, that just one marked row has its key.
std::string is_marked_once(const Dialect& dialect, const Target& target, const TableName& rows) {
  std::set<std::string> groups;
  const std::string list = join(target.key, ", ", [&](const std::string& name) {
    const Target::Field& field = target.field(name);
    groups.insert(field.as_is);
    groups.insert_range(dialect.compared(field.as_is, field.stored_type));
    return field.as_is + " as " + quote_name(name);
  });
  const std::string keys =
      fmt::format("(select {} from {} t where not ({}) and {} group by {} having count(*) = 1) t",
                  list, dialect.table(target.table), target.live_as_is(),
                  RowMatch{dialect.table(rows) + " r", target.same_key(dialect, "r")}.condition(),
                  join(groups));
  return RowMatch{keys, target.altered().same_key(dialect, "s")}.condition();
}

}  // namespace

Stage Differ::cast(const Stage& staged) {
  std::vector<std::string> list;
  bool any = false;
  for (const Target::Field& field : target_.fields) {
    const std::string name = quote_name(field.staged.name);
    const std::string type = dialect_.type(field.staged);
    list.push_back(fmt::format("cast(s.{0} as {1}) as {0}", name, field.stored_type));
    if (type == field.stored_type) {
      continue;
    }
    any = true;
    // A cast may round or cut without a word, so each value must also come back as it was.
    const std::string back =
        fmt::format("cast(cast(s.{} as {}) as {})", name, field.stored_type, type);
    try {
      if (staging_.session()->count(
              fmt::format("select count(*) from {} s where not ({})", dialect_.table(staged.table),
                          dialect_.same_value(field.staged, "s." + name, back))) == 0) {
        continue;
      }
    } catch (const Error& error) {
      if (!error.quotes_values) {
        throw error.about(
            fmt::format("column {} is {} in the warehouse", field.staged.name, field.stored_type));
      }
    }
    name_unfit_value(staged, field);
  }
  return any ? staging_.compute(
                   fmt::format("select {} from {} s", join(list), dialect_.table(staged.table)))
             : staged;
}

void Differ::name_unfit_value(const Stage& staged, const Target::Field& field) {
  const Lease<Session> session = staging_.session();
  if (const std::string setup = dialect_.try_cast_setup(); !setup.empty()) {
    session->execute(setup);
  }
  const std::string value = "s." + quote_name(field.staged.name);
  const std::string back =
      dialect_.try_cast(dialect_.try_cast(value, field.stored_type), dialect_.type(field.staged));
  const std::vector<std::string> shown = target_.key.empty() ? names() : target_.key;
  const TextTable rows = session->fetch(dialect_.first_rows(
      fmt::format("select {} from {} s where not ({})",
                  row_name_sql(dialect_, shown, qualified("s", shown)),
                  dialect_.table(staged.table), dialect_.same_value(field.staged, value, back)),
      1));
  throw Error(
      fmt::format(
          "column {}{} holds a value that its type in the warehouse, {}, cannot hold exactly",
          field.staged.name, rows.empty() ? "" : " of the row with " + rows[0][0].value_or(""),
          field.stored_type),
      "Nothing was changed. Widen that column in the warehouse.");
}

void Differ::check_unique(const Stage& rows) {
  constexpr int most_shown = 5;
  const Dialect::Expressions key = qualified("s", target_.key);
  Dialect::Expressions groups = key;
  for (std::size_t index = 0; index < key.size(); ++index) {
    std::ranges::remove_copy(
        dialect_.compared(key[index], dialect_.type(target_.field(target_.key[index]).staged)),
        std::back_inserter(groups), key[index]);
  }
  const TextTable twice = staging_.session()->fetch(dialect_.first_rows(
      fmt::format("select {} from {} s group by {} having count(*) > 1 order by 1",
                  row_name_sql(dialect_, target_.key, key), dialect_.table(rows.table),
                  join(groups)),
      most_shown));
  if (!twice.empty()) {
    throw Error(
        fmt::format("its key ({}) is not unique: more than one row has {}", join(target_.key),
                    join(twice, "; ", [](const TextRow& row) { return row[0].value_or(""); })),
        "Nothing was changed. Give a key that is unique, or none.");
  }
}

ChangeSet Differ::nothing() const {
  return {.as_bag = target_.key.empty(), .rows_before = live_rows_};
}

ChangeSet Differ::of_new_rows(const Stage& rows) const {
  ChangeSet changes = nothing();
  changes.upserts = rows.table;
  changes.all_new = true;
  changes.inserted = rows.rows;
  return changes;
}

ChangeSet Differ::of_some_rows(const Stage& rows) {
  constexpr const char* undecided = "'?'";
  ChangeSet changes = nothing();
  if (rows.rows == 0) {
    return changes;
  }
  // Most changes show in a narrow column. A big table's wide ones are then never read.
  const std::int64_t big_table = part_bytes() / 256;
  const bool in_two_steps =
      staging_.context().warehouse.abilities().columnar && live_rows_ >= big_table;
  std::array<Dialect::Expressions, 2> staged;
  std::array<Dialect::Expressions, 2> stored;
  for (const Target::Field& field : target_.fields) {
    const Type& type = field.staged.type;
    const bool narrow = type.depth == 0 && type.width() > 0 && type.width() <= sizeof(std::int64_t);
    const std::size_t step =
        !in_two_steps || narrow || std::ranges::contains(target_.key, field.staged.name) ? 0 : 1;
    std::ranges::move(dialect_.compared("s." + quote_name(field.staged.name), field.stored_type),
                      std::back_inserter(staged.at(step)));
    std::ranges::move(dialect_.compared(field.as_is, field.stored_type),
                      std::back_inserter(stored.at(step)));
  }

  const std::string row = join(qualified("s", names()));
  const std::string table = dialect_.table(target_.table);
  const std::string same_key = target_.same_key(dialect_, "s");
  const std::string is_live_row = both(same_key, target_.live_as_is());
  const std::string arrival =
      target_.versioned || target_.live_as_is().empty()
          ? to_insert
          : fmt::format("case when exists (select 1 from {} t where {}) then {} else {} end", table,
                        same_key, to_revive, to_insert);
  Stage upserts = staging_.compute(
      fmt::format("select * from (select {}, case when t._martsync_found is null then {} when not "
                  "({}) then {} else {} end as {} "
                  "from {} s left join (select t.*, 1 as _martsync_found from {} t) t on {}) s{}",
                  row, arrival, dialect_.same_row(staged[0], stored[0]), to_update, undecided,
                  action_column, dialect_.table(rows.table), table, is_live_row,
                  where_clause(staged[1].empty() ? changes.action_is("s", undecided, false) : "")));
  std::map<std::string, std::int64_t> counts = count_actions(upserts);
  if (counts[undecided] > 0) {
    upserts = staging_.compute(
        fmt::format("select * from {0} s where {1} union all select {2}, {3} from {0} s join {4} t "
                    "on {5} where {6} and not ({7})",
                    dialect_.table(upserts.table), changes.action_is("s", undecided, false), row,
                    to_update, table, is_live_row, changes.action_is("s", undecided),
                    dialect_.same_row(staged[1], stored[1])));
    counts = count_actions(upserts);
  }
  // Rows that were marked under an earlier key may repeat this one. None of those is revived.
  const std::string revives = changes.action_is("s", to_revive);
  if (counts[to_revive] > 0 &&
      staging_.session()->count(fmt::format("select count(*) from {} s join {} t on {} where {}",
                                            dialect_.table(upserts.table), table, same_key,
                                            revives)) > counts[to_revive]) {
    upserts = staging_.compute(fmt::format(
        "select {0}, case when {1} and not {2} then {3} else s.{4} end as {4} from {5} s", row,
        revives, is_marked_once(dialect_, target_, upserts.table), to_insert, action_column,
        dialect_.table(upserts.table)));
    counts = count_actions(upserts);
  }
  changes.upserts = upserts.table;
  changes.inserted = counts[to_insert] + counts[to_revive];
  changes.revived = counts[to_revive];
  changes.updated = counts[to_update];
  return changes;
}

std::map<std::string, std::int64_t> Differ::count_actions(const Stage& upserts) const {
  std::map<std::string, std::int64_t> counts;
  for (const TextRow& counted :
       staging_.session()->fetch(fmt::format("select {0}, count(*) from {1} group by {0}",
                                             action_column, dialect_.table(upserts.table)))) {
    counts[quote_text(counted[0].value_or(""))] = std::stoll(counted[1].value_or(""));
  }
  return counts;
}

void Differ::add_deletes(ChangeSet& changes, const Stage& keys, const std::optional<Stage>& alive) {
  const std::string list = join(target_.key, ", ", [&](const std::string& name) {
    return fmt::format("cast({0} as {1}) as {0}", quote_name(name),
                       target_.field(name).stored_type);
  });
  const std::string is_gone =
      !alive ? ""
             : fmt::format("not exists (select 1 from {} s where {})", dialect_.table(alive->table),
                           same_staged_key("s", "g"));
  const Stage gone = staging_.compute(
      fmt::format("select * from (select {} from {}) g{}", list, dialect_.table(keys.table),
                  where_clause(both(has_sound_key(target_, "g"), is_gone))));
  changes.gone = gone.table;
  changes.deleted = gone.rows;
}

void Differ::add_deletes_of_live(ChangeSet& changes, const Stage& keys,
                                 const std::optional<Stage>& alive) {
  const std::string stored_keys = join(target_.key, ", ", [&](const std::string& name) {
    return target_.field(name).as_is + " as " + quote_name(name);
  });
  // Where a feed names dirty keys, few or none are left to look for in the big table.
  add_deletes(changes, keys, alive);
  if (changes.deleted == 0) {
    return;
  }
  const Stage gone = staging_.compute(fmt::format(
      "select {} from {} t where {}", stored_keys, dialect_.table(target_.table),
      both(target_.live_as_is(),
           RowMatch{dialect_.table(changes.gone.value()) + " g", target_.same_key(dialect_, "g")}
               .condition())));
  changes.gone = gone.table;
  changes.deleted = gone.rows;
}

ChangeSet Differ::of_all_rows(const Stage& rows, bool trust_keys) {
  if (!target_.exists || (live_rows_ == 0 && target_.deletes != Deletes::Soft)) {
    return of_new_rows(rows);
  }
  if (target_.key.empty() || !trust_keys) {
    return of_bag(rows);
  }
  const std::string stage = dialect_.table(rows.table);
  const std::string table = dialect_.table(target_.table);
  const std::string same_key = target_.same_key(dialect_, "s");
  // As a first step, since an anti-join need not hold whole rows in memory.
  const Stage differing = staging_.compute(fmt::format(
      "select s.* from {} s where not exists (select 1 from {} t where {} and {})", stage, table,
      both(same_key, target_.live_as_is()), target_.same_row(dialect_, "s")));
  ChangeSet changes = of_some_rows(differing);
  if (target_.deletes == Deletes::Ignore || changes.rows_after() == rows.rows) {
    return changes;
  }
  const std::string key = join(target_.key, ", ", [&](const std::string& name) {
    return target_.field(name).as_is + " as " + quote_name(name);
  });
  const Stage gone = staging_.compute(
      fmt::format("select * from (select {} from {} t where {}) g{}", key, table,
                  both(target_.live_as_is(),
                       fmt::format("not exists (select 1 from {} s where {})", stage, same_key)),
                  where_clause(has_sound_key(target_, "g"))));
  changes.gone = gone.table;
  changes.deleted = gone.rows;
  // If the counts still disagree, the target has some key twice, or one that is not sound.
  return changes.rows_after() == rows.rows ? changes : of_bag(rows);
}

Stage Differ::rows_after(const ChangeSet& changes, const Target& as) {
  const auto select = [&](const Target& from, const TableName& table) {
    const std::string list = join(from.fields, ", ", [&](const Target::Field& field) {
      return fmt::format("cast({} as {}) as {}", field.as_is,
                         as.field(field.staged.name).stored_type, quote_name(field.staged.name));
    });
    return fmt::format("select {} from {} t", list, dialect_.table(table));
  };
  std::string stays = target_.live_as_is();
  if (changes.updated > 0) {
    stays = both(stays, fmt::format("not exists (select 1 from {} s where {})",
                                    dialect_.table(changes.upserts.value()),
                                    target_.same_key(dialect_, "s")));
  }
  return staging_.compute(
      select(target_, target_.table) + where_clause(stays) +
      (changes.upserts ? " union all " + select(target_.altered(), *changes.upserts) : ""));
}

ChangeSet Differ::of_bag(const Stage& rows) {
  const std::string hash = target_.row_hash(dialect_, "s");
  const std::string stage = dialect_.table(rows.table);
  // For each row that is there more or less often than it should be: how many copies go, and how
  // many come. Where copies cannot be told apart, all go if any must.
  const bool all_or_none =
      target_.hides_row_address(dialect_) && target_.deletes != Deletes::Ignore;
  const Stage surplus = staging_.compute(fmt::format(
      "select {hash_column}, cast({go} as {number}) as {copies}, cast({come} as {number}) as "
      "_martsync_missing "
      "from (select {hash_column}, sum(stored) as stored, sum(1 - stored) as wanted "
      "from (select {stored_hash} as {hash_column}, 1 as stored from {table} t{live} "
      "union all select {hash}, 0 from {stage} s) hashed group by {hash_column}) counted where "
      "stored <> wanted",
      fmt::arg("hash_column", hash_column), fmt::arg("copies", copies_column),
      fmt::arg("go", all_or_none ? "case when stored > wanted then stored else 0 end"
                                 : "stored - wanted"),
      fmt::arg("come", all_or_none
                           ? "case when stored > wanted then wanted else wanted - stored end"
                           : "wanted - stored"),
      fmt::arg("number", dialect_.type({"", {Kind::Int64}})),
      fmt::arg("stored_hash", target_.row_hash(dialect_)),
      fmt::arg("table", dialect_.table(target_.table)),
      fmt::arg("live", where_clause(target_.live_as_is())), fmt::arg("hash", hash),
      fmt::arg("stage", stage)));
  ChangeSet changes = nothing();
  if (surplus.rows > 0) {
    changes = of_new_rows(missing_copies(rows, surplus));
  }
  changes.as_bag = true;
  // With a key, a row that stayed beside its new form would be that key twice.
  if (surplus.rows > 0 && (target_.deletes != Deletes::Ignore || !target_.key.empty())) {
    changes.gone = surplus.table;
    changes.deleted = live_rows_ + changes.inserted - rows.rows;
  }
  return changes;
}

Stage Differ::missing_copies(const Stage& rows, const Stage& surplus) {
  return staging_.compute(fmt::format(
      "select {0} from (select s.*, g._martsync_missing, row_number() over (partition by g.{1} "
      "order by g.{1}) as _martsync_place "
      "from {2} s join {3} g on g.{1} = {4} and g._martsync_missing > 0) s where _martsync_place "
      "<= _martsync_missing",
      join(qualified("s", names())), hash_column, dialect_.table(rows.table),
      dialect_.table(surplus.table), target_.row_hash(dialect_, "s")));
}

ChangeSet Differ::of_bag_changes(const std::optional<Stage>& added,
                                 const std::optional<Stage>& removed) {
  if (!removed) {
    return added ? of_new_rows(*added) : nothing();
  }
  const auto signed_hashes = [&](const Stage& rows, int sign) {
    return fmt::format("select {} as {}, {} as sign from {} s", target_.row_hash(dialect_, "s"),
                       hash_column, sign, dialect_.table(rows.table));
  };
  const Stage surplus = staging_.compute(fmt::format(
      "select {0}, cast(-sum(sign) as {1}) as {2}, cast(sum(sign) as {1}) as _martsync_missing "
      "from ({3}{4}) hashed group by {0} having sum(sign) <> 0",
      hash_column, dialect_.type({"", {Kind::Int64}}), copies_column, signed_hashes(*removed, -1),
      added ? " union all " + signed_hashes(*added, 1) : ""));
  ChangeSet changes =
      added && surplus.rows > 0 ? of_new_rows(missing_copies(*added, surplus)) : nothing();
  if (target_.deletes != Deletes::Ignore) {
    changes.gone = surplus.table;
    changes.deleted = changes.inserted + removed->rows - (added ? added->rows : 0);
  }
  return changes;
}

std::string Differ::same_staged_key(const std::string& a, const std::string& b) const {
  return join(target_.key, " and ", [&](const std::string& name) {
    return target_.field(name).same_key(dialect_, a + "." + quote_name(name),
                                        b + "." + quote_name(name));
  });
}

}  // namespace martsync
