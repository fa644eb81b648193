#pragma once

#include <map>
#include <optional>
#include <string>

#include "connectors/mysql/binlog_position.h"
#include "connectors/mysql/connection.h"

namespace martsync::mysql {

/// What a server says of its binary log. It speaks for one run of that server, as a restart ends
/// its connection.
class BinlogServer {
 public:
  BinlogServer(Connection& connection, const ConnectionOptions& options);

  /// Throws, with how to mend it, unless the log has the database's rows and we may read it.
  void check();

  /// One word that another server does not share.
  [[nodiscard]] const std::string& identity() const { return identity_; }
  /// Whether a table's name may be logged in other letter case than the catalog's.
  [[nodiscard]] bool folds_names() const { return setting("lower_case_table_names") != "0"; }
  std::string file_name(std::uint64_t number);

  LogPlace end();
  /// A transaction is logged before it is committed. Any later snapshot has all before this point.
  LogPoint settled();
  /// No earlier snapshot has anything after this point.
  LogPoint latest();
  /// Where MariaDB's commits have reached; in a consistent snapshot, as of that.
  static LogPlace committed(Connection& connection);

  /// See LogPosition::birth.
  std::string birth(std::uint64_t file);
  /// Whether the log goes on from the very place that `position` names.
  bool continues(const LogPosition& position);
  /// Finds by its GTIDs a position that is another server's, or whose file has been purged.
  std::optional<LogPlace> locate(const LogPosition& position);

 private:
  [[nodiscard]] std::string setting(const std::string& name) const;
  std::string value(const std::string& select);
  TextRow status();
  std::string gtids();
  std::set<std::string> committing_gtids();
  bool has_all(const std::string& wanted);
  void list_files();

  Connection& connection_;
  const ConnectionOptions& options_;
  std::map<std::string, std::string> settings_;
  std::string identity_;
  std::string base_name_;
  std::map<std::uint64_t, std::uint64_t> sizes_;  ///< The least that each file has.
  std::map<std::uint64_t, std::string> births_;
  LogPlace last_end_;
  LogPoint settled_;
};

}  // namespace martsync::mysql
