#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "connectors/dialect.h"
#include "connectors/distribution.h"
#include "data/pool.h"
#include "data/scan.h"
#include "data/sql_text.h"
#include "martsync/finding.h"
#include "martsync/text_table.h"

namespace martsync {

/// What a warehouse's engine can do, or is better without.
struct Abilities {
  std::string engine;        ///< As Source::engine.
  std::size_t longest_name;  ///< In bytes.
  /// Keys, indexes and foreign keys pay for themselves. Elsewhere martsync checks them itself.
  bool wants_indexes;
  /// It reads a few columns of a table far faster than all, and changes a row faster by a delete
  /// and an insert than in place.
  bool columnar;
  /// One transaction can safely alter a table and then write its rows.
  bool alters_with_rows;
  bool has_grants;
  /// A session that loads fewer rows than this into a table beside another does much of the work
  /// twice.
  std::int64_t smallest_share = 0;
  bool takes_rows_in_statements = false;  ///< It has Session::execute_on.
  bool has_partitions = false;
  bool binds_views = false;  ///< A view stops what it reads from being dropped.
  bool nests_with = true;    ///< A subquery may start with WITH.
  bool distributes = false;  ///< It can keep a table on many machines.
};

/// A table that is in the warehouse, whoever made it.
struct StoredTable {
  struct StoredColumn {
    std::string name;
    std::string type;  ///< As Dialect::type spells it.
  };

  struct ForeignKey {
    std::string name;
    TableName parent;
  };

  TableName name;
  bool is_view = false;
  std::vector<StoredColumn> columns{};
  std::vector<std::string> indexes{};  ///< Names, those behind keys included.
  bool has_triggers = false;           ///< Only told where Abilities::columnar holds.
  std::vector<ForeignKey> foreign_keys{};
  Distribution distribution{};
};

/// A read of one warehouse table, which goes by the alias `t`.
struct TableRead {
  TableName table;
  Columns columns;
  std::vector<std::string> expressions;  ///< For each column; each has the column's type.
  std::string where{};
  bool whole = false;  ///< In one part: `where` costs too much to work out for each.
};

/// A statement that another process asks this one to run.
struct GuestQuery {
  std::string sql;
  TextSink* sink = nullptr;  ///< Null where the result goes to `parquet_file`.
  std::string parquet_file{};
  /// Asked now and then, from another thread. The statement ends once it says no.
  std::function<bool()> wanted = [] { return true; };
};

/// What a function in a model's SQL does.
enum class FunctionKind : std::uint8_t {
  Scalar,    ///< One value, the same whenever its arguments are.
  OverRows,  ///< An aggregate, or one that yields rows.
  Unsteady,  ///< It may read the clock, a setting or a table.
};

/// One connection, for one thread at a time.
class Session {
 public:
  /// Gives a statement, for what to write after FROM.
  using Statement = std::function<std::string(const std::string&)>;

  virtual ~Session() = default;

  /// Runs one statement or several; returns how many rows the last one changed.
  virtual std::int64_t execute(const std::string& sql) = 0;
  /// In the open transaction: one statement that joins staged rows, which are in the order of
  /// their keys, to a far bigger table with an index on those.
  virtual std::int64_t execute_by_key(const std::string& sql) { return execute(sql); }
  /// Runs one statement that reads `rows` once, with no table between. There is at least one row,
  /// and a few thousand values at most.
  virtual std::int64_t execute_on(const Columns& /*columns*/, Rows& /*rows*/,
                                  const Statement& /*statement*/) {
    throw Error("this warehouse takes rows only into tables");
  }
  /// Runs a user's statements in the open transaction. One that would end it fails instead.
  virtual void execute_within(const std::string& sql) = 0;

  /// The whole result of a SELECT.
  virtual TextTable fetch(const std::string& select) = 0;
  /// Appends `rows`, one lane of `scan`, to a table that has just the scan's columns. Returns how
  /// many rows the engine says that it stored.
  virtual std::int64_t load(const TableName& table, const Scan& scan, Rows& rows) = 0;

  /// Whether it exists, even if we may not read it.
  virtual bool has_table(const TableName& table) = 0;
  /// The columns of a table or view as this session sees it; Dialect::type gives each one's type.
  virtual Columns describe(const TableName& table) = 0;
  /// `name` is in lower case, and may be led by a schema.
  virtual FunctionKind function_kind(const std::string& name) = 0;

  /// Starts a transaction whose commit is durable.
  virtual void begin() = 0;
  virtual void commit() = 0;
  /// Ends the transaction, if there is one.
  virtual void roll_back() noexcept = 0;

  /// Makes a table from `Warehouse::load_name` the table `target`, as if it had been created there.
  virtual void move(const TableName& loaded, const TableName& target) = 0;
  /// Comes before the transaction that alters `table`, for an engine that must first commit to take
  /// its indexes off. They are back once that transaction has ended.
  virtual void prepare_to_alter(const TableName& /*table*/) {}
  /// Runs an ALTER of `table`, keeping the indexes that the engine would have it trip over.
  virtual void alter(const TableName& /*table*/, const std::string& sql) { execute(sql); }

  /// Gives the column `to.name` the type of `to`, keeping its values and the views that read it.
  virtual void retype(const TableName& table, const Column& from, const Column& to) = 0;
  /// Tells the engine's planner about a table that was just filled.
  virtual void analyze(const TableName& table) = 0;
  /// Spreads a local table, with its rows. One that lacks the column to shard by is replicated.
  virtual void distribute(const TableName& /*table*/, const Distribution& /*distribution*/) {}

  [[nodiscard]] virtual bool usable() const = 0;

  /// The first value of a SELECT that counts.
  std::int64_t count(const std::string& select) {
    return std::stoll(fetch(select).at(0).at(0).value_or("0"));
  }
};

/// Rolls back unless it was committed.
class Transaction {
 public:
  explicit Transaction(Session& session) : session_(&session) { session.begin(); }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() {
    if (session_ != nullptr) {
      session_->roll_back();
    }
  }

  void commit() {
    session_->commit();
    session_ = nullptr;
  }

 private:
  Session* session_;
};

/// A database to copy into. Any thread may use it.
class Warehouse {
 public:
  virtual ~Warehouse() = default;

  [[nodiscard]] virtual const Abilities& abilities() const = 0;
  [[nodiscard]] virtual const Dialect& dialect() const = 0;
  /// As Source::identity.
  [[nodiscard]] virtual std::string identity() const = 0;
  /// The table's name as SQL for people, quoted only where it must be.
  [[nodiscard]] virtual std::string name_for_people(const TableName& table) const {
    return quote_if_needed(table.schema, false) + "." + quote_if_needed(table.name, true);
  }

  virtual Lease<Session> session() = 0;

  /// Keeps every other martsync from writing these tables for as long as the session lives, and
  /// clears away what a killed run staged for them. If one has any, throws the code
  /// "locked" and names the holder.
  virtual std::unique_ptr<Session> lock(const std::vector<TableName>& tables) = 0;
  /// Runs one transaction that several runs may attempt at once, such as creating a shared table.
  virtual void set_up(const std::function<void(Session&)>& work) = 0;
  /// Creates those that are missing. A `closed` one is for its owner alone.
  virtual void create_schemas(const std::set<std::string>& schemas, bool closed) = 0;

  /// Every table and view.
  virtual std::vector<StoredTable> tables() = 0;

  /// A new name, out of users' sight, for a scratch table that serves `target`.
  virtual TableName scratch_name(const TableName& target) = 0;
  /// The same for a table that is created, used and dropped inside one transaction.
  virtual TableName work_name(const TableName& target) { return scratch_name(target); }
  /// A new name for a table that is to become `target` through Session::move.
  virtual TableName load_name(const TableName& target) = 0;
  /// Drops scratch tables, even after a cancellation. What it cannot drop, the next `lock` does.
  virtual void discard(const std::vector<TableName>& tables) noexcept = 0;
  /// Makes room for the next transaction to delete or change `rows` of a table of `table_rows`.
  virtual void expect_deletes(std::int64_t /*table_rows*/, std::int64_t /*rows*/) {}
  /// Makes room for loading, and then joining, about this many rows.
  virtual void expect(const Columns& columns, std::int64_t rows) = 0;

  virtual Scan scan(const TableRead& read) = 0;
  virtual std::int64_t count(const TableName& table, const std::string& where) = 0;

  /// Removes from storage the values that were overwritten or deleted in these tables.
  /// No session may be in use. False where some stay, for a reader that can still see them.
  virtual bool erase_old_values(const std::vector<TableName>& tables) = 0;

  /// Lets these users read every table that the schema has now. Only with Abilities::has_grants.
  virtual void grant(const std::string& /*schema*/, const std::vector<std::string>& /*readers*/) {}

  /// Whether we may do all that a sync into these schemas needs.
  virtual std::vector<Finding> check(
      const std::vector<std::string>& schemas,
      const std::map<std::string, std::vector<std::string>>& grants) = 0;

  /// Runs a user's statement, read-only.
  virtual void query(const std::string& sql, TextSink& sink) = 0;
  virtual void query_to_parquet(const std::string& sql, const std::string& file) = 0;

  /// Runs `query` for another process, beside whatever else uses the warehouse. It reaches the
  /// warehouse's tables and no file; one that might is refused with the code "confined".
  virtual void query_for_guest(const GuestQuery& /*query*/) {
    throw Error("this warehouse is a server of its own", "Send the query there.");
  }
};

}  // namespace martsync
