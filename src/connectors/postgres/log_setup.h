#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/change_feed.h"
#include "connectors/postgres/log_stream.h"

namespace martsync::postgres {

/// The slot and the publication that the log is read through. Those that an administrator made are
/// only checked. Ours lists partitions one by one, so that a new one is not published, and its
/// updates refused, before it has a replica identity.
class LogSetup {
 public:
  struct Slot {
    Lsn confirmed;  ///< Transactions that committed before it are not sent any more.
    std::int64_t held_bytes;
    bool lost;  ///< The server has removed log that it needs.
  };

  LogSetup(Connection& connection, const FeedOptions& options);

  [[nodiscard]] const std::string& slot_name() const { return slot_; }
  [[nodiscard]] const std::string& publication() const { return publication_; }
  std::optional<Slot> slot();

  /// Each throws, with how to mend it, unless the next two could do their work.
  void check_server();
  void check_table(const Followed& table);

  /// Makes what is missing, and takes the tables that are not in `kept` out of our publication.
  void prepare(const std::vector<TableName>& kept);
  void publish(const Followed& table);

  std::vector<std::string> remove(bool every_project);

 private:
  TextTable members(const Followed& table);
  void check_published(const Followed& table, const TextTable& members);
  void drop_slot(const std::string& slot);
  /// Takes out the tables that meet the condition on `c`, and gives back their replica identity.
  std::vector<std::string> unpublish(const std::string& publication, const std::string& condition);
  bool has_publication();

  Connection& connection_;
  const Cancellation& cancellation_;
  bool owns_slot_;
  bool owns_publication_;
  std::string slot_;
  std::string publication_;
  bool slot_is_new_ = false;
};

}  // namespace martsync::postgres
