#include "load/apply.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "data/sql_text.h"

namespace martsync {
namespace {

/// The embedded engine passes over a new value that equals the old one, as 30 days equal 1 month.
/// Each of these statements gives such cells a third value first.
std::vector<Session::Statement> unsettle_intervals(const Dialect& dialect, const Target& target,
                                                   const Columns& written) {
  std::vector<Session::Statement> statements;
  for (const Column& column : written) {
    if (target.field(column.name).stored_type == Type{Kind::Interval}.text() &&
        !std::ranges::contains(target.key, column.name)) {
      statements.emplace_back([&, name = quote_name(column.name)](const std::string& from) {
        return dialect.update(
            target.table, fmt::format("{0} = to_days(cast(t.{0} = to_days(0) as integer))", name),
            from + " s",
            fmt::format("{1} and t.{0} = s.{0} and cast(t.{0} as text) <> cast(s.{0} as text)",
                        name, target.same_key(dialect, "s")));
      });
    }
  }
  return statements;
}

}  // namespace

void Applier::apply() {
  const std::int64_t replaced = changes_.updated + changes_.revived;
  if (target_.replaces_rows && !changes_.held && target_.marker().empty() && changes_.deleted > 0 &&
      replaced > 0) {
    // One pass over the table serves both.
    const std::string key = join(qualified("", target_.key));
    const std::string keys =
        fmt::format("(select {0} from {1} union all select {0} from {2} s where {3}) g", key,
                    dialect_.table(changes_.gone.value()), dialect_.table(changes_.upserts.value()),
                    changes_.action_is("s", to_insert, false));
    account("deleted or replaced", changes_.deleted + replaced,
            session_.execute(
                dialect_.delete_from(target_.table, keys, target_.same_key(dialect_, "g"))));
  } else {
    remove();
    update();
  }
  insert();
}

void Applier::insert_and_update() {
  insert();
  update();
}

std::int64_t Applier::execute(const std::string& statement) {
  return changes_.by_key ? session_.execute_by_key(statement) : session_.execute(statement);
}

void Applier::write_held(const std::string& what, const FewRows& rows,
                         const Session::Statement& statement) {
  if (rows.size() > 0) {
    account(what, std::ssize(rows), session_.execute_on(rows.columns(), *rows.read(), statement));
  }
}

void Applier::remove() {
  if (changes_.held) {
    write_held("deleted", changes_.held->deleted, [&](const std::string& keys) {
      return dialect_.delete_from(target_.table, keys + " g", target_.same_key(dialect_, "g"));
    });
    return;
  }
  if (changes_.deleted == 0) {
    return;
  }
  const RowMatch doomed = changes_.doomed(dialect_, target_);
  // A keyed table that had to be matched by value would be left with its keys twice.
  const bool marks = target_.versioned || (target_.deletes == Deletes::Soft &&
                                           (!changes_.as_bag || target_.key.empty()));
  account("deleted", changes_.deleted,
          execute(marks ? dialect_.update(target_.table,
                                          quote_name(target_.marker()) + " = " + instant_,
                                          doomed.from, doomed.where)
                        : dialect_.delete_from(target_.table, doomed.from, doomed.where)));
}

void Applier::update() {
  if (changes_.held) {
    const FewRows& updated = changes_.held->updated;
    for (const auto& statement : unsettle_intervals(dialect_, target_, updated.columns())) {
      session_.execute_on(updated.columns(), *updated.read(), statement);
    }
    write_held("updated", updated, [&](const std::string& from) {
      const std::string assignments = join(
          std::span(updated.columns()).subspan(target_.key.size()), ", ",
          [](const Column& column) { return fmt::format("{0} = s.{0}", quote_name(column.name)); });
      return dialect_.update(target_.table, assignments, from + " s",
                             target_.same_key(dialect_, "s"));
    });
    return;
  }
  const std::int64_t rows = changes_.updated + (target_.versioned ? 0 : changes_.revived);
  if (rows == 0) {
    return;
  }
  RowMatch known{dialect_.table(changes_.upserts.value()) + " s",
                 both(target_.same_key(dialect_, "s"), changes_.action_is("s", to_insert, false))};
  if (target_.deletes == Deletes::Soft && !target_.versioned) {
    // A row that was marked under an earlier key may have the key of a live one.
    known.where +=
        fmt::format(" and ({} or {})", target_.live_as_is(), changes_.action_is("s", to_revive));
  }
  std::string statement;
  if (target_.versioned) {
    statement = dialect_.update(target_.table, quote_name(valid_to) + " = " + instant_, known.from,
                                both(known.where, target_.live_as_is()));
  } else if (target_.replaces_rows) {
    statement = dialect_.delete_from(target_.table, known.from, known.where);
  } else {
    for (const auto& unsettle : unsettle_intervals(dialect_, target_, target_.columns())) {
      session_.execute(unsettle(dialect_.table(changes_.upserts.value())));
    }
    std::vector<std::string> assignments;
    for (const std::string& name : names_of(target_.columns())) {
      // Equal keys can still differ, as 1.0 and 1.00 do. Whole numbers cannot, and those are the
      // keys that an engine may refuse to update.
      const Kind kind = target_.field(name).staged.type.kind;
      const bool whole = kind >= Kind::Int16 && kind <= Kind::Int64;
      if (name != target_.distribution.column &&
          (!whole || !std::ranges::contains(target_.key, name) ||
           target_.key.size() == target_.fields.size())) {
        assignments.push_back(fmt::format("{0} = s.{0}", quote_name(name)));
      }
    }
    if (target_.deletes == Deletes::Soft) {
      assignments.push_back(quote_name(deleted_at) + " = null");
    }
    statement = dialect_.update(target_.table, join(assignments), known.from, known.where);
  }
  account("updated", rows, execute(statement));
}

void Applier::insert() {
  const bool all = !changes_.held && (target_.versioned || target_.replaces_rows);
  const std::int64_t rows = changes_.inserted + (all ? changes_.updated : -changes_.revived);
  if (rows == 0) {
    return;
  }
  std::string columns = join(qualified("", names_of(target_.columns())));
  std::string values = columns;
  if (target_.versioned) {
    columns += ", " + quote_name(valid_from);
    values += ", " + instant_;
  }
  const auto statement = [&](const std::string& from) {
    return fmt::format("insert into {} ({}){} select {} from {} s", dialect_.table(target_.table),
                       columns, dialect_.insert_overriding(), values, from);
  };
  if (changes_.held) {
    write_held("inserted", changes_.held->inserted, statement);
    return;
  }
  account("inserted", rows,
          session_.execute(statement(dialect_.table(changes_.upserts.value())) +
                           where_clause(all ? "" : changes_.action_is("s", to_insert))));
}

void Applier::refill(const TableName& saved) {
  const std::vector<std::string> names = names_of(target_.columns());
  const std::string table = dialect_.table(target_.table);
  std::string missing;
  if (target_.key.empty()) {
    const std::string hash = target_.row_hash(dialect_, "s");
    missing = fmt::format(
        "(select s.*, {0} as {1}, row_number() over (partition by {0} order by {0}) as "
        "_martsync_place from {2} s) s "
        "left join (select {3} as {1}, count(*) as {4} from {5} t{6} group by {3}) g on g.{1} = "
        "s.{1} "
        "where s._martsync_place > coalesce(g.{4}, 0)",
        hash, hash_column, dialect_.table(saved), target_.row_hash(dialect_), copies_column, table,
        where_clause(target_.live_as_is()));
  } else {
    missing = fmt::format("{} s where not exists (select 1 from {} t where {})",
                          dialect_.table(saved), table, target_.same_key(dialect_, "s"));
  }
  session_.execute(fmt::format("insert into {} ({}){} select {} from {}", table,
                               join(qualified("", names)), dialect_.insert_overriding(),
                               join(qualified("s", names)), missing));
}

}  // namespace martsync
