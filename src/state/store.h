#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "connectors/warehouse.h"
#include "martsync/event.h"
#include "state/table_state.h"

namespace martsync {

/// The schema that holds martsync's own tables.
inline constexpr const char* state_schema = "martsync";

/// martsync's tables in a warehouse. Writes go through the caller's session, so that they commit
/// with the rows that they describe.
class StateStore {
 public:
  /// An event of one table, for the run log.
  struct Entry {
    std::string table;
    Event event;
    std::string step{};  ///< These two are of an error.
    std::string code{};
  };

  /// Events are logged under the run that `run_id` names at the time.
  explicit StateStore(Warehouse& warehouse, const std::atomic<std::int64_t>* run_id = nullptr)
      : warehouse_(warehouse), dialect_(warehouse.dialect()), run_id_(run_id) {}

  /// 0 where martsync has not been. Throws for a format that this release does not know.
  int version(Session& session);

  /// Empty where martsync has not been. Throws for a format that this release does not know.
  States read();
  /// The states of these tables, as the session sees them.
  States read(Session& session, const std::vector<TableName>& targets);
  /// Makes any other transaction that holds this state wait for the session's. False if there is
  /// none.
  bool hold(Session& session, const TableName& target);
  /// Records that these tables show `at`, and have not failed.
  void mark_fresh(Session& session, const std::vector<TableName>& targets, Instant at);
  /// Creates the tables where they are missing, and brings an older format up to date.
  void create();

  void save(Session& session, const std::vector<TableState>& states);
  /// Saves only `position` and `synced_at`, of tables that are otherwise as they were.
  void advance(Session& session, const std::vector<TableState>& states);
  void forget(Session& session, const TableName& target);
  /// Records `error` of each, leaving the rest of its state as it is.
  void save_errors(Session& session, const std::vector<TableState>& states);

  void log(Session& session, Instant at, const std::string& table_name,
           const std::vector<Event>& events);
  void log(Session& session, Instant at, const std::vector<Entry>& entries);
  /// Errors may have quoted values that are masked from now on.
  void forget_errors(Session& session, const std::string& table_name);

  /// SQL for one of martsync's own tables, and for values.
  [[nodiscard]] std::string table(const std::string& name) const;
  [[nodiscard]] std::string instant(const std::optional<Instant>& at) const;
  [[nodiscard]] std::string text_or_null(const std::string& text) const;
  /// Sends `rows` in statements of a size that every engine takes.
  static void insert(Session& session, const std::string& into,
                     const std::vector<std::string>& rows);

  /// The condition for their rows of `martsync.tables`.
  [[nodiscard]] std::string is_one_of(const std::vector<TableName>& targets) const;

 private:
  [[nodiscard]] std::string id(const TableName& target) const;
  States read_where(Session& session, const std::string& condition);

  Warehouse& warehouse_;
  const Dialect& dialect_;
  const std::atomic<std::int64_t>* run_id_;
  bool is_current_ = false;
};

}  // namespace martsync
