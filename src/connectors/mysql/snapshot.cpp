#include "connectors/mysql/snapshot.h"

#include <fmt/format.h>

#include <map>
#include <mutex>

#include "connectors/mysql/image.h"
#include "connectors/mysql/ranges.h"
#include "connectors/mysql/readers.h"
#include "connectors/mysql/rows.h"
#include "connectors/mysql/statement.h"
#include "data/lanes.h"
#include "data/sql_text.h"

namespace martsync::mysql {
namespace {

/// Adds conditions that pick the rows with the keys in `vectors`.
void add_lookups(const std::vector<Field>& key, const std::vector<Vector>& vectors,
                 std::size_t rows, std::vector<std::string>& conditions) {
  // From 1,000 values on, MariaDB turns a list into a join, which may scan the table.
  constexpr std::size_t most_keys = 999;
  constexpr std::size_t most_bytes = 512 << 10;
  // MariaDB misses some rows in a list of rows of values, as it converts those to no column's type.
  const bool is_list = key.size() == 1;
  for (std::size_t row = 0; row < rows;) {
    std::string list;
    for (std::size_t keys = 0;
         row < rows && keys < most_keys / key.size() && list.size() < most_bytes; ++row, ++keys) {
      list += keys == 0 ? "" : is_list ? ", " : " or ";
      for (std::size_t index = 0; index < key.size(); ++index) {
        if (!is_list) {
          list += (index == 0 ? "" : " and ") + quote(key[index].column.name) + " = ";
        }
        list += vectors[index].is_null(row) ? "null" : literal(key[index], vectors[index], row);
      }
    }
    conditions.push_back((is_list ? quote(key[0].column.name) + " in (" : "(") + list + ")");
  }
}

class MysqlSnapshot final : public FeedSnapshot, private RowHasher {
 public:
  MysqlSnapshot(std::unique_ptr<Connection> leader, const ConnectionOptions& options,
                std::size_t most, std::size_t most_reading, std::vector<Relation> relations)
      : readers_(std::move(leader), options, most, most_reading, relations) {
    keep(std::move(relations));
  }
  MysqlSnapshot(std::unique_ptr<Connection> leader, std::vector<Relation> relations,
                std::unique_ptr<Connection>& home)
      : readers_(std::move(leader)), home_(&home) {
    keep(std::move(relations));
  }
  MysqlSnapshot(const MysqlSnapshot&) = delete;
  MysqlSnapshot& operator=(const MysqlSnapshot&) = delete;
  ~MysqlSnapshot() override {
    if (home_ == nullptr) {
      return;
    }
    std::unique_ptr<Connection> connection(readers_.take_leader().release());
    try {
      connection->execute("rollback");
      *home_ = std::move(connection);
    } catch (const Error&) {
      home_->reset();
    }
  }

  [[nodiscard]] const Relation& relation(const Selection& selection) const override {
    return relations_.at(selection.table.name).relation;
  }

  Lease<Connection> leader() override { return readers_.take_leader(); }

  Scan look_up(const Selection& selection, const Columns& columns, const Columns& key,
               const std::vector<Vector>& values, std::size_t count) override {
    std::vector<std::string> conditions;
    add_lookups(relation(selection).fields_for(key), values, count, conditions);
    return scan_parts(selection, relation(selection).fields_for(columns), std::move(conditions));
  }

  [[nodiscard]] const std::vector<SourceTable>& tables() const override { return tables_; }

  Scan scan(const Selection& selection, const Columns& columns) override {
    return scan_parts(selection, relation(selection).fields_for(columns), ranges(selection));
  }

  std::int64_t count(const Selection& selection) override {
    return std::stoll(fetch(selection, select(selection, "count(*)", ""))[0][0].value_or(""));
  }

  void try_reading(const Selection& selection, const Columns& columns) override {
    const Lease<Connection> connection = readers_.take(relation(selection));
    const Statement prepared(
        *connection, select(selection, values_of(relation(selection).fields_for(columns)), ""));
  }

  [[nodiscard]] std::string position(const SourceTable& /*table*/) const override { return ""; }
  [[nodiscard]] std::string why_untracked(const SourceTable& table,
                                          const std::string& /*position*/) const override {
    if (table.form != SourceTable::Form::Table) {
      return "it is a view or a query, which would have to run twice";
    }
    return relations_.at(table.name).relation.versioned
               ? ""
               : "it is not an InnoDB table, so it could change between two reads";
  }
  Touched touched(const Selection& /*selection*/, const std::string& /*position*/,
                  const Columns& /*keys*/, Workers& /*workers*/) override {
    throw Error("the server does not show when a row was written");
  }
  RowHasher* hasher() override { return this; }

  Window window(const Selection& selection, const Column& cursor, const std::string& position,
                std::int64_t lookback) override {
    const Field field = relation(selection).field(cursor);
    const Type& type = cursor.type;
    // The bare column may have an index, but only its value sorts as the position does.
    const std::string column = field.sorts || type.is_temporal() ? quote(cursor.name) : field.value;
    Window window{"", position};
    if (!position.empty()) {
      std::string from = literal(type.is(Kind::Blob) ? Type{Kind::Text} : type, position);
      if (type.is(Kind::Blob)) {
        from = "unhex(" + from + ")";
      } else if (lookback > 0) {
        from += type.is_temporal() ? fmt::format(" - interval {} second", lookback)
                                   : fmt::format(" - {}.0", lookback);
      }
      window.condition = fmt::format("({0} >= {1} or {0} is null)", column, from);
    }
    std::string past = column + " is not null";
    if (type.is_temporal()) {
      // A time with no zone may be local to anywhere.
      past = fmt::format("{} <= now(6) + interval {} hour and not {}", column,
                         type.is(Kind::TimestampTz) ? 0 : 14, is_zero_date(column));
    }
    // The server prints a float with six digits, which may round it up.
    const std::string value = field.value + (type.is(Kind::Float32) ? " + 0e0" : "");
    const TextTable highest =
        fetch(selection, select(selection, value, both(window.condition, past)) + " order by " +
                             column + " desc limit 1");
    if (!highest.empty()) {
      const std::string printed = highest[0][0].value_or("");
      window.position = type.is(Kind::Blob) ? to_hex(printed) : printed;
    }
    return window;
  }

 private:
  struct Entry {
    Relation relation;
    std::mutex mutex;
    std::vector<std::string> ranges;
  };

  Scan hashes(const Selection& selection, const Columns& columns, const Columns& key) override {
    std::vector<Field> fields = relation(selection).fields_for(key);
    fields.push_back({.column = {"_martsync_hash", {Kind::Int64}},
                      .value = hash_sql(relation(selection).fields_for(columns)),
                      .in_hex = true});
    return scan_parts(selection, fields, ranges(selection));
  }

  [[nodiscard]] Hash hash_alike(const SourceTable& table, const Columns& columns) const override {
    return [fields = relations_.at(table.name).relation.fields_for(columns)](const Batch& batch) {
      return hash_images(fields, batch);
    };
  }

  std::optional<Scan> rows_with_keys(const Selection& selection, const Columns& columns,
                                     const Scan& keys, Workers& workers) override {
    constexpr std::size_t most_bytes = 64 << 20;
    std::vector<std::string> conditions;
    std::size_t bytes = 0;
    std::mutex mutex;
    const std::vector<Field> key = relation(selection).fields_for(keys.columns);
    read_batches(keys, workers, [&](const Batch& batch) {
      const std::scoped_lock lock(mutex);
      std::size_t next = conditions.size();
      if (bytes <= most_bytes) {
        add_lookups(key, batch.columns(), batch.size(), conditions);
      }
      for (; next < conditions.size(); ++next) {
        bytes += conditions[next].size();
      }
    });
    if (bytes > most_bytes) {
      return std::nullopt;
    }
    return scan_parts(selection, relation(selection).fields_for(columns), std::move(conditions));
  }

  std::optional<Scan> rows_with_hashes(const Selection& selection, const Columns& columns,
                                       const std::vector<std::uint64_t>& hashes) override {
    // Their list must fit in the 4 MB that older servers take in one statement.
    constexpr std::size_t most_hashes = 150'000;
    if (hashes.size() > most_hashes) {
      return std::nullopt;
    }
    const std::vector<Field> fields = relation(selection).fields_for(columns);
    const std::string list =
        join(hashes, ", ", [](std::uint64_t hash) { return fmt::format("'{:016x}'", hash); });
    return scan_parts(selection, fields,
                      {hashes.empty() ? "false" : hash_sql(fields) + " in (" + list + ")"});
  }

  void keep(std::vector<Relation> relations) {
    for (Relation& relation : relations) {
      tables_.push_back(relation.table);
      relations_[tables_.back().name].relation = std::move(relation);
    }
  }

  const std::vector<std::string>& ranges(const Selection& selection) {
    Entry& entry = relations_.at(selection.table.name);
    const std::scoped_lock lock(entry.mutex);
    if (entry.ranges.empty()) {
      entry.ranges = key_ranges(*readers_.take(entry.relation), entry.relation);
    }
    return entry.ranges;
  }

  [[nodiscard]] std::string select(const Selection& selection, const std::string& what,
                                   const std::string& where) const {
    return fmt::format("select {} from {}{}", what, relation(selection).from,
                       where_clause(both(selection.where, where)));
  }

  TextTable fetch(const Selection& selection, const std::string& sql) {
    return readers_.take(relation(selection))->fetch(sql);
  }

  /// One part for each of `conditions`.
  Scan scan_parts(const Selection& selection, const std::vector<Field>& fields,
                  std::vector<std::string> conditions) {
    struct Shared {
      std::vector<Field> fields;
      std::string select;
      std::string where;
      std::vector<std::string> conditions;
    };
    const Relation& read = relation(selection);
    const auto shared = std::make_shared<const Shared>(
        Shared{fields, select({selection.table, ""}, values_of(fields), ""), selection.where,
               std::move(conditions)});
    Scan scan;
    for (const Field& field : fields) {
      scan.columns.push_back(field.column);
    }
    for (const std::string& condition : shared->conditions) {
      scan.parts.emplace_back([this, &read, shared, &condition] {
        return read_rows(readers_.take(read),
                         shared->select + where_clause(both(condition, shared->where)),
                         shared->fields);
      });
    }
    return scan;
  }

  Readers readers_;
  std::unique_ptr<Connection>* home_ = nullptr;
  std::vector<SourceTable> tables_;
  std::map<TableName, Entry> relations_;
};

}  // namespace

std::unique_ptr<FeedSnapshot> borrow_snapshot(std::unique_ptr<Connection> leader,
                                              std::vector<Relation> relations,
                                              std::unique_ptr<Connection>& home) {
  return std::make_unique<MysqlSnapshot>(std::move(leader), std::move(relations), home);
}

std::unique_ptr<Snapshot> take_snapshot(std::unique_ptr<Connection> leader,
                                        const ConnectionOptions& options, std::size_t most,
                                        std::size_t most_reading, std::vector<Relation> wanted) {
  return std::make_unique<MysqlSnapshot>(std::move(leader), options, most, most_reading,
                                         std::move(wanted));
}

}  // namespace martsync::mysql
