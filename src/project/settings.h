#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/file_settings.h"
#include "data/names.h"
#include "martsync/custom.h"
#include "martsync/error.h"

namespace martsync {

/// A name, a pattern or SQL from the project file, with where it stands there.
struct Mention {
  std::string text;
  std::string place{};      ///< "martsync.yaml:12"
  bool under_glob = false;  ///< It stands in a `tables:` entry whose name is a glob.

  /// A usage error that starts with the file and line.
  [[nodiscard]] Error error(const std::string& message, const std::string& hint = {}) const {
    return Error::usage(place.empty() ? message : place + ": " + message, hint);
  }
};

enum class Changes : std::uint8_t { Auto, Compare, Cursor, Reload, Log, Trigger };
enum class Deletes : std::uint8_t { Hard, Soft, Ignore };
enum class Drift : std::uint8_t { Apply, Stop };

struct Mask {
  enum class Method : std::uint8_t { Hash, Redact, Nullify, Partial, Email };

  Mention column;  ///< A source column's name, or a glob.
  Method with = Method::Redact;
  std::optional<Mention> when;  ///< DuckDB's SQL. At most one of `when` and `unless` is set.
  std::optional<Mention> unless;
};

struct Rename {
  Mention from;
  std::string to;
};

struct ColumnDescription {
  Mention column;
  std::string text;
};

/// `indexes: source`, or `indexes: [[a, b], c]`. Columns go by their names in the source.
struct IndexSettings {
  bool from_source = false;
  std::vector<std::vector<Mention>> listed;
};

/// `references: source`, or `references: {customer_id: shop.customers, "a, b": shop.pairs}`.
struct ReferenceSettings {
  struct Listed {
    std::vector<Mention> columns;  ///< By their names in the source; they match the parent's key.
    Mention parent;                ///< A table's name in the project.
  };
  bool from_source = false;
  std::vector<Listed> listed;
};

/// How far behind its last position a cursor load starts: a time (`2h`) or a plain number.
struct Lookback {
  std::int64_t amount = 0;  ///< Seconds when `is_time`.
  bool is_time = false;
};

/// What the `tables:` entries that match one table add up to. Columns go by their source names.
struct TableSettings {
  Changes changes = Changes::Auto;
  std::vector<Mention> key;
  std::optional<TableName> as;
  bool adopt = false;
  double max_deletes = 0.05;  ///< A share from 0 to 1; 1 turns the guard off.

  std::optional<Mention> sql;
  std::optional<Mention> where;
  std::vector<Mention> columns;          ///< Names or globs; empty means all.
  std::vector<Mention> exclude_columns;  ///< Names or globs, from every matching entry.
  std::vector<Rename> rename;            ///< From every matching entry; a later one wins.
  std::vector<Mask> masks;               ///< From every matching entry, in the order of entries.

  std::optional<Mention> transform;
  std::shared_ptr<const custom::Transform> provided_transform;  ///< Null if nobody has given it.

  std::optional<Mention> cursor;
  std::optional<Lookback> lookback;
  Deletes deletes = Deletes::Hard;
  bool history = false;
  std::optional<std::filesystem::path> lake;  ///< Absolute.
  Drift drift = Drift::Apply;
  int keep = 1;
  IndexSettings indexes;
  ReferenceSettings references;
  std::vector<Mention> before;  ///< One text or a list of them, in the warehouse's SQL.
  std::vector<Mention> after;

  FileSettings files;                      ///< `files`, `read` and `types`.
  std::optional<Mention> speaks_of_files;  ///< The first of those keys.
  std::vector<Mention> typed_columns;
  std::optional<Mention> sequence;  ///< Of a push table: the column that orders pushes for one key.
  std::optional<Mention> distribute_by;

  std::optional<std::chrono::milliseconds> freshness;  ///< The oldest that it may get.
  std::vector<std::string> owners;                     ///< Email addresses.
  std::string description;
  std::vector<ColumnDescription> descriptions;  ///< From every matching entry; a later one wins.
};

}  // namespace martsync
