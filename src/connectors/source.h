#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/names.h"
#include "data/scan.h"
#include "data/workers.h"
#include "martsync/error.h"
#include "martsync/finding.h"

namespace martsync {

struct SourceIndex {
  std::vector<std::string> columns;
  bool unique = false;
};

struct SourceReference {
  std::vector<std::string> columns;
  TableName parent;
  std::vector<std::string> parent_columns;
};

/// A table, a view or a query, as its source describes it.
struct SourceTable {
  enum class Form : std::uint8_t { Table, View, Query };

  TableName name;
  Form form = Form::Table;
  std::string sql{};  ///< Of a query.
  Columns columns{};
  /// The primary key, else a unique index on columns that are not null; the engine enforces it.
  std::vector<std::string> key{};
  std::vector<SourceIndex> indexes{};  ///< Those on plain columns, over all rows.
  std::vector<SourceReference> references{};
  std::int64_t estimated_rows = 0;
  std::int64_t estimated_bytes = 0;
  /// Outlasts a rename, and differs for another table of the same name; empty where unknown.
  std::string identity{};
  /// Changes with anything that alters the table's values without writing its rows.
  std::string fingerprint{};
  std::vector<std::string> notes{};  ///< For `plan`.
  /// False where a program gives the rows: then nothing enforces the key, and a run reads them
  /// once.
  bool is_stored = true;
  std::optional<Error> fault{};  ///< Why it cannot be read.
};

/// What to read of a table. `where` is in the source's SQL, and may be empty.
struct Selection {
  const SourceTable& table;
  std::string where;
};

/// The rows that may have been written since a position: a superset of those that were.
struct Touched {
  /// In the whole selection. Empty where the source knows, without counting, that these rows are
  /// all new and that nothing else happened.
  std::optional<std::int64_t> rows_now;
  std::int64_t count = 0;
  std::function<Scan(const Columns&)> scan;
  /// The keys of the whole selection, where the source expects deletes and read them in passing.
  std::optional<Scan> keys;
};

/// A cursor load's window: `condition` picks its rows, and `position` is where the next starts.
struct Window {
  std::string condition;
  std::string position;
};

/// A source that cannot tell which rows were written, but can hash them where they lie. Rows whose
/// hashes are equal are taken to be equal; equal rows may now and then hash apart.
class RowHasher {
 public:
  using Hash = std::function<std::vector<std::uint64_t>(const Batch&)>;

  virtual ~RowHasher() = default;

  /// For each row: its `key`, and then the hash of its `columns`, in a 64-bit integer that is NULL
  /// where it has none.
  virtual Scan hashes(const Selection& selection, const Columns& columns, const Columns& key) = 0;
  /// Works out the same hashes from batches that have those columns, on any thread.
  [[nodiscard]] virtual Hash hash_alike(const SourceTable& table, const Columns& columns) const = 0;

  /// Each gives nothing where there are too many to ask for. `keys` has the table's own key.
  virtual std::optional<Scan> rows_with_keys(const Selection& selection, const Columns& columns,
                                             const Scan& keys, Workers& workers) = 0;
  virtual std::optional<Scan> rows_with_hashes(const Selection& selection, const Columns& columns,
                                               const std::vector<std::uint64_t>& hashes) = 0;
};

/// A source at one instant. Any thread may use it, and it outlives its scans.
class Snapshot {
 public:
  virtual ~Snapshot() = default;

  /// The tables that were asked for, in that order, as they are at this instant.
  [[nodiscard]] virtual const std::vector<SourceTable>& tables() const = 0;

  /// `columns` are the table's own, but may be relayed or have wider types.
  virtual Scan scan(const Selection& selection, const Columns& columns) = 0;

  virtual std::int64_t count(const Selection& selection) = 0;

  /// Throws unless these columns of the selection could be read; reads no row.
  virtual void try_reading(const Selection& selection, const Columns& columns) = 0;

  /// This instant of the table, as text that a later snapshot's `touched` understands.
  [[nodiscard]] virtual std::string position(const SourceTable& table) const = 0;

  /// Why `touched` cannot answer for this table and position; empty if it can.
  [[nodiscard]] virtual std::string why_untracked(const SourceTable& table,
                                                  const std::string& position) const = 0;
  virtual Touched touched(const Selection& selection, const std::string& position,
                          const Columns& keys, Workers& workers) = 0;
  /// `touched` will be asked about all rows of these small tables, each since its position. That
  /// may cost less for all at once.
  virtual void foresee(const std::map<TableName, std::string>& /*positions*/) {}
  /// Where there is one, it stands in for `touched`, and `why_untracked` speaks for it.
  virtual RowHasher* hasher() { return nullptr; }

  /// The rows whose `cursor` is NULL, or at or after `position` less `lookback` (in seconds for a
  /// time). The next position is the highest value that is not in the future, in the source's own
  /// spelling. An empty position lies before every row.
  virtual Window window(const Selection& selection, const Column& cursor,
                        const std::string& position, std::int64_t lookback) = 0;
};

/// What a source's catalog says of each table, by column; the table's own is under the empty name.
using Comments = std::map<TableName, std::map<std::string, std::string>>;

/// A database to copy from. It is only ever read.
class Source {
 public:
  virtual ~Source() = default;

  /// A warehouse that gives the same answer takes relayed columns.
  [[nodiscard]] virtual std::string engine() const = 0;
  /// A warehouse that gives the same answer is this very database.
  [[nodiscard]] virtual std::string identity() const = 0;
  [[nodiscard]] virtual std::string default_schema() const = 0;
  /// The engine, its version and who we are there, for `check`.
  [[nodiscard]] virtual std::string description() const = 0;

  /// Every table and view, as they are now.
  virtual std::vector<SourceTable> tables() = 0;
  /// The comments on its tables and columns, where the engine has any.
  virtual Comments comments() { return {}; }
  /// A query as a table called `name`. One that does not run comes back with a fault.
  virtual SourceTable describe_query(const TableName& name, const std::string& sql) = 0;

  /// Freezes these tables, which it has described. The snapshot takes over the connection, so the
  /// source describes nothing more and gives no second one.
  virtual std::unique_ptr<Snapshot> snapshot(const std::vector<SourceTable>& tables) = 0;
};

}  // namespace martsync
