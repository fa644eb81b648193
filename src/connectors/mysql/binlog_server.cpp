#include "connectors/mysql/binlog_server.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "connectors/feed_faults.h"
#include "connectors/mysql/binlog_stream.h"
#include "connectors/mysql/types.h"
#include "data/digest.h"
#include "data/sql_text.h"

namespace martsync::mysql {
namespace {

constexpr std::uint64_t start_of_file = 4;

std::vector<std::string> split_at(char separator, const std::string& text) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) {
    parts.push_back(part);
  }
  return parts;
}

std::map<std::string, std::string> by_name(const TextTable& rows) {
  std::map<std::string, std::string> values;
  for (const TextRow& row : rows) {
    values[lower_case(row[0].value_or(""))] = row[1].value_or("");
  }
  return values;
}

}  // namespace

BinlogServer::BinlogServer(Connection& connection, const ConnectionOptions& options)
    : connection_(connection),
      options_(options),
      settings_(by_name(connection.fetch(
          "show global variables where variable_name in ('log_bin', 'binlog_format', 'gtid_mode', "
          "'server_id', 'server_uuid', 'lower_case_table_names', 'log_slave_updates', "
          "'log_replica_updates')"))),
      identity_(digest(setting("server_id") + " " + setting("server_uuid"))) {}

std::string BinlogServer::setting(const std::string& name) const {
  const auto found = settings_.find(name);
  return found == settings_.end() ? "" : found->second;
}

std::string BinlogServer::value(const std::string& select) {
  std::string text = connection_.fetch(select).at(0).back().value_or("");
  std::erase_if(text, [](char c) { return c == '\n' || c == ' '; });
  return text;
}

void BinlogServer::check() {
  if (setting("log_bin") != "ON") {
    throw Error("changes: log needs the server's binary log, which is off",
                "Start the server with log_bin and binlog_format = ROW, or use changes: trigger.");
  }
  if (const std::string format = setting("binlog_format"); !format.empty() && format != "ROW") {
    throw Error("changes: log needs binlog_format = ROW, and the server has " + format,
                "Set it in the server's configuration, and have the applications connect again.");
  }
  TextRow filters;
  if (std::optional<Error> fault = fault_of([&] {
        filters = status();
        birth(end().file);
      })) {
    if (fault->code == "1227" || fault->code == "1045") {
      fault->hint = "grant replication slave, replication client on *.* to this user.";
    }
    throw fault->about("changes: log cannot read the binary log");
  }
  const auto lists_ours = [&](std::size_t column) {
    return std::ranges::contains(split_at(',', filters.at(column).value_or("")),
                                 options_.settings.database);
  };
  if (filters.at(2).value_or("").empty() ? lists_ours(3) : !lists_ours(2)) {
    throw Error("the server leaves this database out of its binary log",
                "Change its binlog_do_db or binlog_ignore_db.");
  }
  if (setting("log_slave_updates") != "ON" && setting("log_replica_updates") != "ON" &&
      (connection_.is_mariadb() ? value("show global status like 'Slaves_running'") != "0"
                                : !connection_
                                       .fetch(connection_.version() < 80022 ? "show slave status"
                                                                            : "show replica status")
                                       .empty())) {
    throw Error("the server is a replica that does not log what it replicates",
                "Start it with log_slave_updates, or point the source at its primary.");
  }
}

TextRow BinlogServer::status() {
  const bool is_renamed = !connection_.is_mariadb() && connection_.version() >= 80200;
  const TextTable rows =
      connection_.fetch(is_renamed ? "show binary log status" : "show master status");
  if (rows.empty()) {
    throw Error("the server's binary log is off");
  }
  const std::string file = rows[0][0].value_or("");
  base_name_ = file.substr(0, file.rfind('.'));
  return rows[0];
}

LogPlace BinlogServer::end() {
  const TextRow row = status();
  const LogPlace place = LogPlace::in(row[0].value_or(""), std::stoull(row[1].value_or("0")));
  if (place < std::exchange(last_end_, place)) {
    Error error("the server's binary log has been reset");
    error.retry = Error::Retry::Later;
    error.spreads = true;
    throw Error(error);
  }
  sizes_[place.file] = place.offset;
  return place;
}

std::string BinlogServer::file_name(std::uint64_t number) {
  if (base_name_.empty()) {
    status();
  }
  return fmt::format("{}.{:06}", base_name_, number);
}

LogPlace BinlogServer::committed(Connection& connection) {
  auto values = by_name(connection.fetch("show session status like 'binlog_snapshot_%'"));
  return LogPlace::in(values["binlog_snapshot_file"],
                      std::stoull("0" + values["binlog_snapshot_position"]));
}

/// MariaDB's are those that are logged, and MySQL's those that are committed.
std::string BinlogServer::gtids() {
  if (connection_.is_mariadb()) {
    return value("select @@global.gtid_binlog_pos");
  }
  return setting("gtid_mode") == "ON" ? value("select @@global.gtid_executed") : "";
}

/// MySQL spells them `UUID:NUMBER#THREAD:NUMBER#THREAD,UUID:TAG:NUMBER#THREAD`.
std::set<std::string> BinlogServer::committing_gtids() {
  std::set<std::string> found;
  for (const std::string& some : split_at(',', value("select @@global.gtid_owned"))) {
    std::string origin;
    for (const std::string& part : split_at(':', some)) {
      if (const std::size_t end = part.find('#'); end != std::string::npos) {
        found.insert(origin + part.substr(0, end));
      } else {
        origin = origin.substr(0, origin.find(':') + 1) + part + ":";
      }
    }
  }
  return found;
}

LogPoint BinlogServer::settled() {
  const bool is_mariadb = connection_.is_mariadb();
  const std::string logged_gtids = is_mariadb ? gtids() : "";
  const LogPlace logged = end();
  std::set<std::string> awaited = is_mariadb ? std::set<std::string>{} : committing_gtids();
  const auto has_settled = [&] {
    if (is_mariadb) {
      return committed(connection_) >= logged;
    }
    if (!awaited.empty()) {
      const std::set<std::string> still = committing_gtids();
      std::erase_if(awaited, [&](const std::string& gtid) { return !still.contains(gtid); });
    }
    return awaited.empty() &&
           (setting("gtid_mode") == "ON" ||
            value("show global status like 'Ongoing_anonymous_transaction_count'") == "0");
  };
  constexpr int tries = 100;
  for (int tried = 0; tried < tries; ++tried) {
    if (has_settled()) {
      return settled_ = {logged, is_mariadb ? logged_gtids : gtids()};
    }
    options_.cancellation.sleep(std::chrono::milliseconds(1));
  }
  // MySQL starts a new file only once all in the last one is committed.
  settled_.place = std::max(
      settled_.place, is_mariadb ? committed(connection_) : LogPlace{logged.file, start_of_file});
  return settled_;
}

LogPoint BinlogServer::latest() {
  if (connection_.is_mariadb()) {
    return {committed(connection_), gtids()};
  }
  // A snapshot can see a transaction a moment before its GTID counts as executed.
  std::set<std::string> all = committing_gtids();
  all.insert(gtids());
  return {end(), all.contains("") ? "" : join(all, ",")};
}

std::string BinlogServer::birth(std::uint64_t file) {
  if (!births_.contains(file)) {
    BinlogStream stream(options_, file_name(file), start_of_file, false);
    std::optional<LogEvent> event = stream.next();
    while (event && event->type != EventType::Format) {
      event = stream.next();
    }
    births_[file] = std::to_string(event ? event->time : 0);
  }
  return births_[file];
}

void BinlogServer::list_files() {
  sizes_.clear();
  for (const TextRow& row : connection_.fetch("show binary logs")) {
    sizes_[LogPlace::in(row[0].value_or(""), 0).file] = std::stoull(row[1].value_or("0"));
  }
}

bool BinlogServer::continues(const LogPosition& position) {
  const auto has = [&](const LogPlace& place) {
    const auto size = sizes_.find(place.file);
    return size != sizes_.end() && size->second >= place.offset;
  };
  const LogPlace& start = position.window.start.place;
  // A replica can ask only for the first 4 GB of a file.
  if (position.server != identity_ || start.offset > UINT32_MAX) {
    return false;
  }
  if (!has(start) || !has(position.window.end.place)) {
    list_files();
  }
  return has(start) && has(position.window.end.place) && birth(start.file) == position.birth;
}

bool BinlogServer::has_all(const std::string& wanted) {
  if (!connection_.is_mariadb()) {
    return value(fmt::format("select gtid_subset({}, @@global.gtid_executed)",
                             literal({Kind::Text}, wanted))) == "1";
  }
  // The server would pass over a domain that it has never heard of.
  const std::string own = "," + gtids();
  if (!std::ranges::all_of(split_at(',', wanted), [&](const std::string& gtid) {
        return own.contains("," + gtid.substr(0, gtid.find('-') + 1));
      })) {
    return false;
  }
  BinlogStream(options_, wanted).next();  // It throws for a GTID that its log does not have.
  return true;
}

std::optional<LogPlace> BinlogServer::locate(const LogPosition& position) {
  const LogWindow& window = position.window;
  list_files();
  // A server that was reset or put back gives out the same GTIDs again.
  if (window.start.gtids.empty() || window.end.gtids.empty() || sizes_.empty() ||
      (position.server == identity_ && window.start.place.file >= sizes_.begin()->first)) {
    return std::nullopt;
  }
  std::optional<LogPlace> found;
  fault_of([&] {
    if (!has_all(window.end.gtids)) {
      return;
    }
    LogPlace first = end();
    BinlogStream stream(options_, window.start.gtids);
    while (const std::optional<LogEvent> event = stream.next()) {
      if (event->type == EventType::Gtid || event->type == EventType::TaggedGtid ||
          event->type == EventType::AnonymousGtid || event->type == EventType::MariadbGtid) {
        first = std::min(first, {stream.place().file, stream.place().offset - event->size});
        break;
      }
    }
    found = first;
  });
  return found;
}

}  // namespace martsync::mysql
