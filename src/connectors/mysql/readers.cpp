#include "connectors/mysql/readers.h"

#include <algorithm>
#include <map>

#include "data/failpoint.h"
#include "data/sql_text.h"

namespace martsync::mysql {
namespace {

using Connections = std::vector<std::unique_ptr<Connection>>;
constexpr const char* begin_snapshot = "start transaction with consistent snapshot";

bool is_table(const Relation& relation) { return relation.table.form == SourceTable::Form::Table; }

/// Runs a step for one relation, whose failure becomes its fault.
template <typename Step>
void attempt(Relation& relation, const Step& step) {
  try {
    if (!relation.table.fault) {
      step();
    }
  } catch (const Error& error) {
    if (error.spreads || error.cause == Error::Cause::Cancelled) {
      throw;
    }
    relation.table.fault = error;
  }
}

/// Keeps every table from being altered or swapped for another. It reads no row, so the
/// transaction has no snapshot yet.
void hold_tables(Connection& leader, std::vector<Relation>& relations) {
  for (Relation& relation : relations) {
    if (is_table(relation)) {
      attempt(relation, [&] { leader.execute("select 1 from " + relation.from + " limit 0"); });
    }
  }
}

/// This must wait for the snapshot: MySQL's catalog is in InnoDB, so to read it would begin one.
void describe_again(Connection& leader, const Settings& settings,
                    std::vector<Relation>& relations) {
  std::map<TableName, Relation> current;
  for (Relation& relation : list_relations(leader, settings)) {
    current.emplace(relation.table.name, std::move(relation));
  }
  for (Relation& relation : relations) {
    if (relation.table.form == SourceTable::Form::Query) {
      continue;
    }
    attempt(relation, [&] {
      const auto found = current.find(relation.table.name);
      if (found == current.end() || found->second.table.form != relation.table.form ||
          found->second.versioned != relation.versioned) {
        Error error("it was replaced as the run began");
        error.retry = Error::Retry::Later;
        throw Error(error);
      }
      relation = std::move(found->second);
      if (is_table(relation)) {
        open_relation(leader, settings, relation);
      }
    });
  }
}

/// Connections whose snapshots begin while `tables` are locked, as `start_leader` is called.
Connections begin_together(const ConnectionOptions& options, std::size_t count,
                           const std::vector<std::string>& tables,
                           const std::function<void()>& start_leader) {
  Connection locker(options);
  Connections helpers;
  while (helpers.size() < count) {
    be_impatient(*helpers.emplace_back(std::make_unique<Connection>(options)), true);
  }
  be_impatient(locker, true);
  // Outside autocommit InnoDB locks too, and so waits for prepared transactions and cascades.
  locker.execute("set autocommit = 0");
  locker.execute("lock tables " + join(tables, " read, ") + " read");
  start_leader();
  for (const std::unique_ptr<Connection>& helper : helpers) {
    helper->execute(begin_snapshot);
    // Later, this could queue behind an ALTER that is itself waiting for the leader.
    for (const std::string& table : tables) {
      helper->execute("select 1 from " + table + " limit 0");
    }
  }
  locker.execute("unlock tables");  // That this works proves that the locks were held until now.
  for (const std::unique_ptr<Connection>& helper : helpers) {
    be_impatient(*helper, false);
  }
  return helpers;
}

std::string why_alone(const Error& error) {
  if (error.code == "1044" || error.code == "1142") {
    return "the user lacks the right LOCK TABLES";
  }
  const bool timed_out = error.code == "1205" || error.code == "1969";
  return timed_out ? "a large table was being written as the run began" : error.message;
}

}  // namespace

void be_impatient(Connection& connection, bool impatient) {
  if (connection.is_mariadb()) {
    connection.execute(impatient ? "set max_statement_time = 0.1" : "set max_statement_time = 0");
  }
  connection.execute("set lock_wait_timeout = 1, innodb_lock_wait_timeout = 1");
}

Readers::Readers(std::unique_ptr<Connection> leader) : leader_(leader.get()) {
  pool_.add(std::move(leader));
}

Readers::Readers(std::unique_ptr<Connection> leader, const ConnectionOptions& options,
                 std::size_t most, std::size_t most_reading, std::vector<Relation>& relations)
    : leader_(leader.get()) {
  const auto anchors = [](const Relation& relation) {
    return relation.versioned && !relation.table.fault;
  };
  leader->execute("start transaction");
  hold_tables(*leader, relations);
  failpoint("before_snapshot");
  const auto anchor = std::ranges::find_if(relations, anchors);
  // A transaction's snapshot begins with the first row that it reads from InnoDB.
  const auto start_leader = [&] {
    leader->execute(anchor == relations.end() ? begin_snapshot
                                              : "select 1 from " + anchor->from + " limit 1");
  };

  std::vector<std::string> large;
  for (const Relation& relation : relations) {
    if (relation.splits && anchors(relation)) {
      large.push_back(relation.from);
      shared_.insert(relation.table.name);
    }
  }
  const std::size_t readers = std::min(most_reading, most - 1);  // One more holds the locks.
  std::string alone = readers < 2 ? "connections is below 3" : "";
  if (!large.empty() && alone.empty()) {
    try {
      for (auto& helper : begin_together(options, readers - 1, large, start_leader)) {
        pool_.add(std::move(helper));
      }
    } catch (const Error& error) {
      if (error.cause == Error::Cause::Cancelled) {
        throw;
      }
      alone = why_alone(error);
    }
  }
  start_leader();
  describe_again(*leader, options.settings, relations);
  if (anchor != relations.end() && anchor->table.fault) {
    shared_.clear();  // It may have left InnoDB, and so have begun no snapshot.
  }

  for (Relation& relation : relations) {
    SourceTable& table = relation.table;
    if (!alone.empty() && shared_.erase(table.name) > 0) {
      table.notes.push_back("one connection reads it, since " + alone);
    }
    attempt(relation, [&] {
      if (table.form == SourceTable::Form::Query) {
        relation = describe_query(*leader, options.settings, table.name, table.sql);
      } else if (table.form == SourceTable::Form::View) {
        open_relation(*leader, options.settings, relation);
      }
      if (options.settings.zero_dates == Settings::ZeroDates::Null) {
        replace_zero_dates(*leader, relation);
      }
    });
  }
  pool_.add(std::move(leader));
}

Lease<Connection> Readers::take(const Relation& relation) {
  return pool_.take(shared_.contains(relation.table.name) ? nullptr : leader_);
}

}  // namespace martsync::mysql
