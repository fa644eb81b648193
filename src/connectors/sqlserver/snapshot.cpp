#include "connectors/sqlserver/snapshot.h"

#include <fmt/format.h>

#include "connectors/odbc/values.h"
#include "connectors/sqlserver/readers.h"
#include "data/sql_text.h"

namespace martsync::sqlserver {
namespace {

/// A restore, or a failover that loses data, starts a new fork and hands out old versions again.
constexpr const char* horizon_query = R"(
select cast(min_active_rowversion() as bigint),
  (select recovery_fork_guid from sys.database_recovery_status where database_id = db_id()))";

/// There a row's version is the id of the transaction that wrote it.
constexpr const char* babelfish_horizon_query =
    "select pg_catalog.txid_snapshot_xmin(pg_catalog.txid_current_snapshot()), ''";

class SqlServerSnapshot final : public FeedSnapshot {
 public:
  SqlServerSnapshot(std::unique_ptr<odbc::Connection> leader, const Server& server, Facts facts,
                    std::vector<Relation> relations, std::size_t connections)
      : facts_(std::move(facts)), drops_seventh_digit_(server.login.drops_seventh_digit) {
    // It knows nothing of snapshots, so it comes first: whatever they miss has a version from it
    // on.
    const TextRow horizon =
        leader->fetch(facts_.is_babelfish ? babelfish_horizon_query : horizon_query).at(0);
    horizon_ = std::stoll(horizon[0].value_or("0"));
    history_ = facts_.identity + " " + horizon[1].value_or("");
    readers_ = start_readers(std::move(leader), server, facts_, relations, connections);
    for (Relation& relation : relations) {
      tables_.push_back(relation.table);
      relations_.emplace(tables_.back().name, std::move(relation));
    }
  }

  [[nodiscard]] const std::vector<SourceTable>& tables() const override { return tables_; }

  Scan scan(const Selection& selection, const Columns& columns) override {
    const Relation& read = relation(selection);
    Scan scan{columns, {}};
    const std::vector<odbc::Field> list = fields(read, columns);
    for (const std::string& range : ranges(selection)) {
      scan.parts.emplace_back([this, &read, list, columns, rest = rest(selection, range)] {
        return odbc::read_rows(take(read), list, rest, columns);
      });
    }
    return scan;
  }

  std::int64_t count(const Selection& selection) override {
    return std::stoll(select(selection, "count_big(*)", "").at(0).at(0).value_or(""));
  }

  void try_reading(const Selection& selection, const Columns& columns) override {
    const std::vector<odbc::Field> list = fields(relation(selection), columns);
    select(selection, join(list, ", ", [](const odbc::Field& field) { return field.expression; }),
           "1 = 0");
  }

  [[nodiscard]] std::string position(const SourceTable& /*table*/) const override {
    return fmt::format("{}@{}", horizon_, history_);
  }

  [[nodiscard]] std::string why_untracked(const SourceTable& table,
                                          const std::string& position) const override {
    if (const std::string& why = relations_.at(table.name).untracked; !why.empty()) {
      return why;
    }
    if (facts_.is_read_only) {
      return "a read-only replica does not know which row versions are still to commit";
    }
    if (!position.ends_with("@" + history_) || std::stoll(position) > horizon_) {
      return "the source database has been restored, or is another, since the last run";
    }
    return "";
  }

  Touched touched(const Selection& selection, const std::string& position, const Columns& /*keys*/,
                  Workers& /*workers*/) override {
    const std::string young = written_since(relation(selection), std::stoll(position));
    const TextRow counts =
        select(selection, fmt::format("count_big(*), count_big(case when {} then 1 end)", young),
               "")
            .at(0);
    return {std::stoll(counts[0].value_or("")), std::stoll(counts[1].value_or("")),
            [this, &table = relation(selection).table, where = both(selection.where, young)](
                const Columns& columns) { return scan({table, where}, columns); }};
  }

  Window window(const Selection& selection, const Column& cursor, const std::string& position,
                std::int64_t lookback) override {
    const Relation& read = relation(selection);
    if (cursor.name == read.rowversion) {
      const bool follows = position.ends_with("@" + history_) && std::stoll(position) <= horizon_;
      return {follows ? written_since(read, std::stoll(position) - lookback) : "",
              this->position(read.table)};
    }
    const NativeType& type = read.types.at(cursor.name);
    const std::string column = read.sql(cursor.name);
    const bool is_time = type.carried().is_temporal();
    Window window{"", position};
    if (!position.empty()) {
      // In its own type: a datetime that ends in .003 is not the datetime2 that does.
      std::string from = fmt::format("cast({} as {})",
                                     literal(type.name == "date" ? position : iso(type, position)),
                                     type.name == "date" ? "datetime2" : type.text());
      if (lookback > 0) {
        from = fmt::format(fmt::runtime(is_time ? "dateadd(second, -{1}, {0})" : "{0} - {1}"), from,
                           lookback);
      }
      window.condition = fmt::format("({0} >= {1} or {0} is null)", column, from);
    }
    // A time with no zone may be local to anywhere.
    const std::string now = type.name == "datetimeoffset" ? "sysdatetimeoffset()"
                                                          : "dateadd(hour, 14, sysutcdatetime())";
    const TextRow highest = select(selection, "max(" + column + ")",
                                   both(window.condition, is_time ? column + " <= " + now : ""))
                                .at(0);
    window.position = highest[0].value_or(position);
    window.position.insert(0, is_time ? odbc::missing_zeros(window.position) : "");
    return window;
  }

  [[nodiscard]] const Relation& relation(const Selection& selection) const override {
    return relations_.at(selection.table.name);
  }
  [[nodiscard]] const std::string& history() const override { return history_; }

  TextTable fetch(const TableName& table, const std::string& sql) override {
    return readers_->take(table, false)->fetch(sql);
  }

  Scan scan_from(const SourceTable& table, const Columns& columns, const std::string& from,
                 const std::string& extra) override {
    Scan scan{columns, {}};
    std::vector<odbc::Field> list = fields(relations_.at(table.name), columns);
    if (!extra.empty()) {
      scan.columns.push_back({"_martsync_extra", {Kind::Int64}});
      list.push_back({extra, odbc::Wire::Integer});
    }
    scan.parts.emplace_back([this, name = table.name, list, from, all = scan.columns] {
      return odbc::read_rows(readers_->take(name, false), list, " from " + from, all);
    });
    return scan;
  }

 private:
  /// Only with a T in it does the text of a datetime mean the same in every language.
  static std::string iso(const NativeType& type, std::string text) {
    if (type.name.ends_with("datetime") && text.size() > 10) {
      text[10] = 'T';
    }
    return text;
  }

  std::shared_ptr<odbc::Connection> take(const Relation& read) {
    return readers_->take(read.table.name, !facts_.has_snapshots || is_split(read));
  }

  [[nodiscard]] std::string written_since(const Relation& read, std::int64_t version) const {
    const std::string column = read.sql(read.rowversion);
    return facts_.is_babelfish
               ? fmt::format("cast({} as bigint) >= {}", column, version)
               : fmt::format("{} >= 0x{:016x}", column, std::max<std::int64_t>(version, 0));
  }

  [[nodiscard]] std::vector<odbc::Field> fields(const Relation& read,
                                                const Columns& columns) const {
    std::vector<odbc::Field> list;
    for (const Column& column : columns) {
      if (const auto refused = read.refused.find(column.name); refused != read.refused.end()) {
        throw refused->second;
      }
      list.push_back(field_for(read.sql(column.name), read.types.at(column.name), column));
      list.back().cuts_fraction =
          drops_seventh_digit_ && read.types.at(column.name).scale == 7 && !column.type.is_number();
    }
    return list;
  }

  std::vector<std::string> ranges(const Selection& selection) {
    const Relation& read = relation(selection);
    // Under READ_COMMITTED_SNAPSHOT one statement sees one instant, and two do not.
    if (!is_split(read) || (!facts_.has_snapshots && facts_.has_statement_snapshots)) {
      return {""};
    }
    if (read.types.at(read.table.key[0]).name == "uniqueidentifier") {
      return key_ranges(read, 0, 0);
    }
    const TextRow bounds =
        select({read.table, ""}, fmt::format("min({0}), max({0})", read.sql(read.table.key[0])), "")
            .at(0);
    return key_ranges(read, std::stoll(bounds[0].value_or("0")),
                      std::stoll(bounds[1].value_or("0")));
  }

  [[nodiscard]] std::string rest(const Selection& selection, const std::string& where) const {
    return " from " + relation(selection).from + where_clause(both(selection.where, where));
  }

  TextTable select(const Selection& selection, const std::string& list, const std::string& where) {
    return take(relation(selection))->fetch("select " + list + rest(selection, where));
  }

  Facts facts_;
  bool drops_seventh_digit_;
  std::int64_t horizon_ = 0;
  std::string history_;  ///< Versions can be compared only while this stays the same.
  std::vector<SourceTable> tables_;
  std::map<TableName, Relation> relations_;
  std::unique_ptr<odbc::Readers> readers_;
};

}  // namespace

std::unique_ptr<Snapshot> take_snapshot(std::unique_ptr<odbc::Connection> leader,
                                        const Server& server, const Facts& facts,
                                        std::vector<Relation> relations, std::size_t connections) {
  return std::make_unique<SqlServerSnapshot>(std::move(leader), server, facts, std::move(relations),
                                             connections);
}

}  // namespace martsync::sqlserver
