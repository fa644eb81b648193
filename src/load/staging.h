#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "load/context.h"

namespace martsync {

/// A scratch table.
struct Stage {
  TableName table;
  std::int64_t rows = 0;
};

/// The scratch tables that serve one table. They are kept where it is, and dropped with it.
class Staging {
 public:
  Staging(LoadContext& context, TableName target, Distribution distribution)
      : context_(context), target_(std::move(target)), distribution_(std::move(distribution)) {}
  /// For work inside the open transaction of `session`, which must `clear` before it commits.
  Staging(LoadContext& context, TableName target, Distribution distribution, Session& session)
      : context_(context),
        target_(std::move(target)),
        distribution_(std::move(distribution)),
        session_(&session) {}
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging() {
    if (session_ == nullptr) {
      context_.warehouse.discard(tables_);
    }
  }

  /// All of `scan`, in a scratch table.
  Stage load(const Scan& scan);
  /// All of `scan`, in a durable table that Session::move can make the target.
  Stage load_whole(const Scan& scan, std::int64_t estimated_rows);
  /// The result of a SELECT in the warehouse. `with` leads the whole statement.
  Stage compute(const std::string& select, const std::string& with = "");

  void clear();
  /// Like `clear`, but a table may stay to be emptied and filled again by the same statement, so
  /// that many small batches do not churn the warehouse's catalog.
  void recycle();
  /// Leaves the dropping to the caller, who can do that for many tables at once.
  std::vector<TableName> release();

  [[nodiscard]] LoadContext& context() const { return context_; }
  /// A session that sees the scratch tables.
  [[nodiscard]] Lease<Session> session() const;

 private:
  struct Made {
    std::string from;  ///< Its columns, or its query.
    TableName table;
    bool is_free = false;
  };

  /// A free table that was made from this, and the statement that empties it.
  std::optional<std::pair<TableName, std::string>> reuse(const std::string& from);
  void create(const std::string& first_words, const TableName& table, const Columns& columns);
  Stage fill(const TableName& table, const Scan& scan, bool one_session);

  void analyze(const Stage& stage);

  LoadContext& context_;
  TableName target_;
  Distribution distribution_;
  Session* session_ = nullptr;
  std::vector<TableName> tables_;
  std::vector<Made> made_;
  std::int64_t rows_written_ = 0;
};

/// `create table name (...)` with the columns of a scan; `create` is the statement's first words.
std::string create_table_sql(const Dialect& dialect, const std::string& create,
                             const TableName& name, const Columns& columns);

/// Throws unless as many rows were accounted for as were expected.
void account(const std::string& what, std::int64_t expected, std::int64_t found);

}  // namespace martsync
