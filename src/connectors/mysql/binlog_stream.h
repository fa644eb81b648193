#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "connectors/mysql/binlog_position.h"
#include "connectors/mysql/connection.h"

struct ZSTD_DCtx_s;

namespace martsync::mysql {

/// From 160 on they are MariaDB's.
enum class EventType : std::uint8_t {
  Unknown = 0,
  Query = 2,
  Stop = 3,
  Rotate = 4,
  IntegerVariable = 5,
  AppendBlock = 9,
  DeleteFile = 11,
  RandomSeed = 13,
  UserVariable = 14,
  Format = 15,
  Commit = 16,
  BeginLoad = 17,
  ExecuteLoad = 18,
  TableMap = 19,
  InsertV1 = 23,
  UpdateV1 = 24,
  DeleteV1 = 25,
  Incident = 26,
  Heartbeat = 27,
  Ignorable = 28,
  RowsQuery = 29,
  Insert = 30,
  Update = 31,
  Delete = 32,
  Gtid = 33,
  AnonymousGtid = 34,
  PreviousGtids = 35,
  TransactionContext = 36,
  ViewChange = 37,
  XaPrepare = 38,
  PartialUpdate = 39,
  Payload = 40,
  HeartbeatV2 = 41,
  TaggedGtid = 42,
  AnnotateRows = 160,
  Checkpoint = 161,
  MariadbGtid = 162,
  GtidList = 163,
  StartEncryption = 164,
  CompressedQuery = 165,
  CompressedInsertV1 = 166,
  CompressedUpdateV1 = 167,
  CompressedDeleteV1 = 168,
  CompressedInsert = 169,
  CompressedUpdate = 170,
  CompressedDelete = 171,
};

struct LogEvent {
  EventType type;
  std::uint32_t time;
  bool is_ignorable;      ///< The server says that a replica need not know its type.
  std::size_t size;       ///< In its file.
  std::string_view body;  ///< Lasts until the next event is read.
};

/// The events of the binary log, as a replica gets them. Their checksums are verified, and a
/// compressed transaction comes as the events that are in it.
///
/// The client library's own parser is passed by: it allocates for each event, and cannot ask MySQL
/// for a set of GTIDs.
class BinlogStream {
 public:
  /// From an event of `file` on. Unless it `waits`, it ends where the log does.
  BinlogStream(const ConnectionOptions& options, const std::string& file, std::uint64_t offset,
               bool waits);
  /// The transactions that are not among `gtids`, up to the end of the log.
  BinlogStream(const ConnectionOptions& options, const std::string& gtids);

  /// An error with the code `unreadable` says that the server does not have that part of the log.
  std::optional<LogEvent> next();
  static constexpr const char* unreadable = "1236";

  /// The end of the last event, or of the compressed transaction that it is in.
  [[nodiscard]] LogPlace place() const { return place_; }
  [[nodiscard]] bool is_unpacking() const { return !packed_.empty() || used_ < unpacked_.size(); }

 private:
  explicit BinlogStream(const ConnectionOptions& options);
  void request(int command, const std::string& arguments);
  void request_file(const std::string& file, std::uint64_t offset, bool waits);
  std::optional<LogEvent> receive();
  void start_unpacking(std::string_view body);
  void unpack(std::size_t bytes);

  Connection connection_;
  std::chrono::milliseconds timeout_;
  LogPlace place_;
  bool has_checksums_ = false;

  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> unpacker_;
  std::string_view packed_;
  std::string unpacked_;
  std::size_t used_ = 0;
};

/// The end of a compressed event of MariaDB's.
std::string inflated(std::string_view bytes);

}  // namespace martsync::mysql
