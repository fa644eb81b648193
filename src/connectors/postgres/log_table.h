#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "connectors/change_feed.h"
#include "connectors/postgres/decoder.h"
#include "connectors/postgres/log_values.h"
#include "connectors/postgres/snapshot.h"

namespace martsync::postgres {

/// A table or a partition, as the log describes it for the changes that follow.
struct LoggedRelation {
  struct Attribute {
    std::string name;
    Oid type;
    bool in_identity;  ///< An old row has it.
  };

  /// From a Relation message, after its first byte and its OID.
  LoggedRelation(wire::Reader message, std::uint64_t number);

  std::uint64_t serial;  ///< Differs for each description.
  std::vector<Attribute> attributes;
};

/// Hands one table's logged changes to its sink, for the length of one read.
class LogTable {
 public:
  /// `keys_collide` is for a table where two rows may share a key until their transaction ends.
  LogTable(const FeedRead& read, SharedSnapshot& snapshot, LoggedTypes& types, bool keys_collide);

  /// An Insert, Update or Delete message, after its first byte and its OID.
  void take(char kind, const LoggedRelation& relation, wire::Reader message);
  void finish();

  /// Some of its rows are as the snapshot has them, or are yet to be read from it.
  [[nodiscard]] bool needs_snapshot() const { return needs_snapshot_; }

 private:
  struct Cell {
    char kind;  ///< n for NULL, u for absent, b for binary, t for text.
    std::string_view bytes;
    bool operator==(const Cell&) const = default;
  };
  using Tuple = std::vector<Cell>;
  struct Field {
    std::size_t place;  ///< In a tuple.
    Conversion how;
    bool in_key;
  };
  struct Layout {
    std::vector<Field> fields;
    std::vector<std::size_t> key;
    std::vector<std::size_t> identity;
    bool reads_again = false;    ///< No row can be made from the log alone.
    bool knows_old_rows = true;  ///< What the log has of an old row says which row it is.
  };

  static void read_tuple(wire::Reader& message, Tuple& tuple);
  const Layout& layout(const LoggedRelation& relation);
  void take_for_bag(char kind, const Layout& layout, bool has_old);
  static bool is_whole(const Layout& layout, const Tuple& tuple);
  void add(const Layout& layout, const Tuple& tuple, bool gone, bool fresh = false);
  void add_row(bool gone, bool fresh = false);
  void mark_stale(const Layout& layout, const Tuple& tuple);
  void read_stale();
  void flush();

  const FeedRead& read_;
  SharedSnapshot& snapshot_;
  LoggedTypes& types_;
  bool keys_collide_;
  bool needs_snapshot_ = false;
  std::map<std::uint64_t, Layout> layouts_;
  std::vector<Oid> key_types_;

  Tuple old_;
  Tuple new_;
  std::string row_;  ///< In binary COPY.
  std::optional<Batch> batch_;
  std::optional<Decoder> decoder_;
  std::vector<bool> gone_;
  std::vector<bool> fresh_;
  std::size_t batch_bytes_ = 0;
  std::unordered_set<std::string> stale_;  ///< Each key's fields, as they are logged.
  std::size_t stale_bytes_ = 0;
};

}  // namespace martsync::postgres
