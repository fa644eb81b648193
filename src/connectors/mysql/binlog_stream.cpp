#include "connectors/mysql/binlog_stream.h"

#include <mysql.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <random>
#include <sstream>
#include <utility>

#include "connectors/mysql/binlog_bytes.h"
#include "connectors/mysql/types.h"

namespace martsync::mysql {
namespace {

constexpr std::size_t header_bytes = 19;
constexpr std::size_t checksum_bytes = 4;
constexpr std::uint64_t first_offset = 4;
constexpr std::uint64_t ends_with_the_log = 1;

std::string little_endian(std::uint64_t number, std::size_t bytes) {
  return {reinterpret_cast<const char*>(&number), bytes};
}

/// The server hangs up on an earlier replica with the same id, so each stream has its own.
std::string replica_id() { return little_endian(std::random_device()() | 1U << 31, 4); }

/// MySQL's binary form of a set such as `UUID:1-5:8,UUID:1-3`.
std::string encoded_gtids(const std::string& gtids) {
  std::string servers;
  std::size_t count = 0;
  std::istringstream list(gtids);
  for (std::string one; std::getline(list, one, ','); ++count) {
    std::istringstream parts(one);
    std::string part;
    std::getline(parts, part, ':');
    std::erase(part, '-');
    for (std::size_t at = 0; at < part.size(); at += 2) {
      servers += static_cast<char>(std::stoi(part.substr(at, 2), nullptr, 16));
    }
    std::string ranges;
    while (std::getline(parts, part, ':')) {
      if (part.find_first_not_of("0123456789-") != std::string::npos) {
        throw Error("tagged GTIDs cannot be looked for");
      }
      ranges += little_endian(std::stoull(part), 8);
      ranges += little_endian(std::stoull(part.substr(part.find('-') + 1)) + 1, 8);
    }
    servers += little_endian(ranges.size() / 16, 8) + ranges;
  }
  return little_endian(count, 8) + servers;
}

struct EventHeader {
  explicit EventHeader(std::string_view bytes) {
    constexpr std::uint64_t artificial = 0x20;
    constexpr std::uint64_t ignorable = 0x80;
    LogBytes fields(bytes);
    event.time = static_cast<std::uint32_t>(fields.little(4));
    event.type = static_cast<EventType>(fields.little(1));
    fields.take(4);  // The server that it came from.
    event.size = fields.little(4);
    end = static_cast<std::uint32_t>(fields.little(4));
    const std::uint64_t flags = fields.little(2);
    end = (flags & artificial) != 0 ? 0 : end;
    event.is_ignorable = (flags & ignorable) != 0;
    event.body = fields.rest();
  }

  LogEvent event{};
  std::uint32_t end;  ///< The low bits of its end in its file; 0 where it does not say.
};

}  // namespace

BinlogStream::BinlogStream(const ConnectionOptions& options)
    : connection_(options), timeout_(options.timeout), unpacker_(nullptr, ZSTD_freeDCtx) {
  // By its heartbeats the server finds out that we have gone.
  connection_.execute(
      "set @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', "
      "@master_heartbeat_period = 1000000000, @source_heartbeat_period = 1000000000, "
      "@mariadb_slave_capability = 4");
}

BinlogStream::BinlogStream(const ConnectionOptions& options, const std::string& file,
                           std::uint64_t offset, bool waits)
    : BinlogStream(options) {
  place_ = LogPlace::in(file, offset);
  request_file(file, offset, waits);
}

BinlogStream::BinlogStream(const ConnectionOptions& options, const std::string& gtids)
    : BinlogStream(options) {
  if (connection_.is_mariadb()) {
    connection_.execute("set @slave_gtid_strict_mode = 1, @slave_connect_state = " +
                        literal({Kind::Text}, gtids));
    request_file("", first_offset, false);
    return;
  }
  constexpr int dump_by_gtid = 30;
  constexpr std::uint64_t through_gtids = 4;
  const std::string set = encoded_gtids(gtids);
  request(dump_by_gtid, little_endian(ends_with_the_log | through_gtids, 2) + replica_id() +
                            little_endian(0, 4) + little_endian(first_offset, 8) +
                            little_endian(set.size(), 4) + set);
}

void BinlogStream::request_file(const std::string& file, std::uint64_t offset, bool waits) {
  request(COM_BINLOG_DUMP, little_endian(offset, 4) +
                               little_endian(waits ? 0 : ends_with_the_log, 2) + replica_id() +
                               file);
}

void BinlogStream::request(int command, const std::string& arguments) {
  MYSQL* mysql = connection_.handle();
  if (mysql->methods->db_command(mysql, static_cast<enum_server_command>(command), arguments.data(),
                                 arguments.size(), 1, nullptr) != 0) {
    connection_.fail();
  }
}

std::optional<LogEvent> BinlogStream::next() {
  if (!is_unpacking()) {
    std::optional<LogEvent> event = receive();
    if (!event || event->type != EventType::Payload) {
      return event;
    }
    start_unpacking(event->body);
  }
  unpack(header_bytes);
  const std::size_t size = EventHeader(std::string_view(unpacked_).substr(used_)).event.size;
  unpack(size);
  const EventHeader header(std::string_view(unpacked_).substr(used_, size));
  used_ += size;
  return header.event;
}

std::optional<LogEvent> BinlogStream::receive() {
  for (const auto deadline = std::chrono::steady_clock::now() + timeout_;;) {
    connection_.check_cancellation();
    MYSQL* mysql = connection_.handle();
    const unsigned long length = mysql_net_read_packet(mysql);
    if (length == packet_error || length == 0) {
      connection_.fail();
    }
    if (mysql->net.read_pos[0] != 0) {
      return std::nullopt;
    }
    const std::string_view bytes(reinterpret_cast<const char*>(mysql->net.read_pos) + 1,
                                 length - 1);
    EventHeader header(bytes);
    LogEvent& event = header.event;
    if (event.type == EventType::Heartbeat || event.type == EventType::HeartbeatV2) {
      if (std::chrono::steady_clock::now() > deadline) {
        Error error("the server does not send the rest of its binary log");
        error.retry = Error::Retry::Later;
        throw Error(error);
      }
      continue;
    }
    if (event.type == EventType::Format) {
      // It ends in the kind of checksum that its file has, and in room for one.
      has_checksums_ = bytes[bytes.size() - checksum_bytes - 1] == 1;
    } else if (has_checksums_) {
      const std::size_t covered = bytes.size() - checksum_bytes;
      if (crc32_z(0, mysql->net.read_pos + 1, covered) !=
          LogBytes(bytes.substr(covered)).little(checksum_bytes)) {
        throw Error("an event of the binary log does not match its checksum");
      }
      event.body.remove_suffix(std::min(checksum_bytes, event.body.size()));
    }
    if (event.type == EventType::Rotate) {
      LogBytes fields(event.body);
      const std::uint64_t offset = fields.little(8);
      place_ = LogPlace::in(fields.rest(), offset);
    } else if (header.end != 0 && (event.type != EventType::Format || place_.offset < header.end)) {
      // One large transaction can take a file past 4 GB.
      place_.offset += header.end - static_cast<std::uint32_t>(place_.offset);
    }
    return event;
  }
}

void BinlogStream::start_unpacking(std::string_view body) {
  constexpr std::uint64_t compression_field = 2;
  constexpr std::uint64_t zstd = 0;
  LogBytes fields(body);
  bool is_compressed = false;
  for (std::uint64_t field = 0; (field = fields.packed()) != 0;) {
    LogBytes value(fields.take(fields.packed()));
    is_compressed |= field == compression_field && value.packed() == zstd;
  }
  used_ = 0;
  unpacked_ = is_compressed ? "" : fields.rest();
  packed_ = is_compressed ? fields.rest() : "";
  if (!unpacker_) {
    unpacker_.reset(ZSTD_createDCtx());
  }
  ZSTD_DCtx_reset(unpacker_.get(), ZSTD_reset_session_only);
}

/// Unpacks one byte more if there is one, so that `is_unpacking` is exact.
void BinlogStream::unpack(std::size_t bytes) {
  constexpr std::size_t step = 1 << 20;
  for (bool moved = true; moved && unpacked_.size() - used_ <= bytes;) {
    unpacked_.erase(0, std::exchange(used_, 0));
    const std::size_t had = unpacked_.size();
    unpacked_.resize(had + std::clamp(16 * packed_.size(), std::size_t{4096}, step));
    ZSTD_inBuffer in{packed_.data(), packed_.size(), 0};
    ZSTD_outBuffer out{unpacked_.data(), unpacked_.size(), had};
    if (ZSTD_isError(ZSTD_decompressStream(unpacker_.get(), &out, &in)) != 0) {
      throw Error("a compressed transaction of the binary log cannot be unpacked");
    }
    packed_.remove_prefix(in.pos);
    unpacked_.resize(out.pos);
    moved = in.pos > 0 || out.pos > had;
  }
  LogBytes(std::string_view(unpacked_).substr(used_)).take(bytes);
}

std::string inflated(std::string_view bytes) {
  LogBytes fields(bytes);
  // No more is set aside than deflate could have put in so many bytes.
  constexpr std::size_t best_ratio = 1032;
  const std::size_t claimed = fields.big(fields.little(1) & 7);
  std::string text(std::min(claimed, best_ratio * bytes.size()), '\0');
  uLongf length = text.size();
  if (uncompress(reinterpret_cast<Bytef*>(text.data()), &length,
                 reinterpret_cast<const Bytef*>(fields.rest().data()),
                 fields.rest().size()) != Z_OK ||
      length != claimed) {
    throw Error("a compressed event of the binary log cannot be unpacked");
  }
  return text;
}

}  // namespace martsync::mysql
