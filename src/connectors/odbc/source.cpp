#include "connectors/odbc/source.h"

#include <fmt/format.h>

#include "connectors/odbc/catalog.h"
#include "connectors/odbc/readers.h"
#include "connectors/odbc/values.h"
#include "data/connection_string.h"
#include "data/sql_text.h"

namespace martsync::odbc {
namespace {

/// Which engine it is shows only once connected, so the settings for its driver take a second try.
std::unique_ptr<Connection> connect(const SourceOptions& options) {
  ConnectionString text = ConnectionString::parse(options.url.address);
  const auto timeout = std::chrono::ceil<std::chrono::seconds>(options.timeout);
  const auto open = [&] {
    return std::make_unique<Connection>(ConnectionOptions{
        text.text(), options.url.shown, text.secrets(), options.cancellation, timeout, timeout});
  };
  const auto add_settings = [&](const Driver& driver) {
    const std::size_t given = text.settings.size();
    for (const auto& setting : ConnectionString::parse(driver.settings).settings) {
      if (text.find(setting.name) == nullptr) {
        text.settings.push_back(setting);
      }
    }
    return text.settings.size() > given;
  };
  // Some drivers create a database that is not there, unless they are told at once not to.
  if (const auto* named = text.find("driver")) {
    add_settings(driver_for(named->value));
  }
  std::unique_ptr<Connection> connection = open();
  const Driver& driver = driver_for(connection->info_text(SQL_DBMS_NAME));
  if (add_settings(driver)) {
    connection.reset();
    connection = open();
  }
  if (is_narrow(*connection)) {
    connection->speak_utf8();
  }
  if (!driver.session.empty()) {
    connection->execute(std::string(driver.session));
  }
  return connection;
}

void start_snapshot(Connection& connection, const Driver& driver) {
  if (!driver.first_read.empty()) {
    connection.fetch(std::string(driver.first_read));
  }
}

/// ODBC has no way to share a transaction, so one connection reads it all.
class OdbcSnapshot final : public Snapshot {
 public:
  OdbcSnapshot(std::unique_ptr<Connection> connection, const Driver& driver,
               std::vector<Relation> relations)
      : driver_(driver) {
    for (Relation& relation : relations) {
      tables_.push_back(relation.table);
      relations_.emplace(tables_.back().name, std::move(relation));
    }
    const bool has_level =
        (connection->info_bits(SQL_TXN_ISOLATION_OPTION) & driver.isolation) != 0;
    if (has_level || driver.has_snapshots) {
      connection->begin(driver.isolation);
      start_snapshot(*connection, driver);
    }
    std::vector<std::unique_ptr<Connection>> connections;
    connections.push_back(std::move(connection));
    readers_.emplace(std::move(connections), [&driver](Connection& disturbed) {
      try {
        start_snapshot(disturbed, driver);
        return false;
      } catch (const Error&) {
        disturbed.roll_back();
        start_snapshot(disturbed, driver);
        disturbed.take_disturbance();
        return true;
      }
    });
  }

  [[nodiscard]] const std::vector<SourceTable>& tables() const override { return tables_; }

  Scan scan(const Selection& selection, const Columns& columns) override {
    return {columns,
            {[this, columns, name = selection.table.name, read = fields(selection, columns),
              rest = rest(selection, "")] {
              return read_rows(readers_->take(name, false), read, rest, columns);
            }}};
  }

  std::int64_t count(const Selection& selection) override {
    return std::stoll(select(selection, "count(*)", ""));
  }

  void try_reading(const Selection& selection, const Columns& columns) override {
    select(
        selection,
        join(fields(selection, columns), ", ", [](const Field& field) { return field.expression; }),
        "1 = 0");
  }

  [[nodiscard]] std::string position(const SourceTable& /*table*/) const override { return ""; }
  [[nodiscard]] std::string why_untracked(const SourceTable& /*table*/,
                                          const std::string& /*position*/) const override {
    return "ODBC does not show when a row was written";
  }
  Touched touched(const Selection& selection, const std::string& position, const Columns& /*keys*/,
                  Workers& /*workers*/) override {
    throw Error(why_untracked(selection.table, position));
  }

  Window window(const Selection& selection, const Column& cursor, const std::string& position,
                std::int64_t lookback) override {
    const std::string& column = relations_.at(selection.table.name).names.at(cursor.name);
    Window window{"", position};
    if (const std::string from = position.empty() ? "" : lower_bound(cursor, position, lookback);
        !from.empty()) {
      window.condition = fmt::format("({0} >= {1} or {0} is null)", column, from);
    }
    std::string past;
    if (cursor.type.is_temporal()) {
      // A time with no zone may be local to anywhere.
      const auto now = std::chrono::system_clock::now() +
                       std::chrono::hours(cursor.type.is(Kind::TimestampTz) ? 0 : 14);
      past = column + " <= " +
             time_literal(std::chrono::ceil<std::chrono::seconds>(now.time_since_epoch()).count());
    }
    std::string highest = "max(" + column + ")";
    if (cursor.type.is_temporal() && !driver_.time_as_text.empty()) {
      highest = fmt::format(fmt::runtime(driver_.time_as_text), highest);
    }
    if (const std::string found = select(selection, highest, both(window.condition, past));
        !found.empty()) {
      window.position = found;
    }
    return window;
  }

 private:
  [[nodiscard]] std::string time_literal(std::int64_t seconds) const {
    constexpr std::size_t without_fraction = 19;
    return fmt::format(fmt::runtime(driver_.time_literal), timestamp_text(seconds * 1'000'000)
                                                               .value_or("0001-01-01 00:00:00")
                                                               .substr(0, without_fraction));
  }

  /// A time is rounded down to what every driver takes, which only widens the window. Empty where
  /// the position is not one that could bound anything.
  [[nodiscard]] std::string lower_bound(const Column& cursor, const std::string& position,
                                        std::int64_t lookback) const {
    if (cursor.type.is_number()) {
      const bool is_number = position.find_first_not_of("0123456789+-.eE") == std::string::npos;
      return is_number ? fmt::format("{} - {}", position, lookback) : "";
    }
    if (!cursor.type.is_temporal()) {
      // Engines differ on whether a backslash escapes the quote after it.
      return !position.contains('\\') ? quote_text(position) : "";
    }
    std::optional<std::int64_t> time = parse_timestamp(position, true);
    time = time ? time : parse_timestamp(position.substr(0, 19), false);
    if (!time) {
      return "";
    }
    // Where times are text, a day sorts before its own midnight.
    return time_literal(*time / 1'000'000 - lookback -
                        (*time < 0 || position.size() == 10 ? 1 : 0));
  }

  [[nodiscard]] std::vector<Field> fields(const Selection& selection,
                                          const Columns& columns) const {
    const Relation& relation = relations_.at(selection.table.name);
    std::vector<Field> read;
    for (const Column& column : columns) {
      read.push_back(widened(relation.fields.at(column.name), column.type));
    }
    return read;
  }

  [[nodiscard]] std::string rest(const Selection& selection, const std::string& where) const {
    return " from " + relations_.at(selection.table.name).from +
           where_clause(both(selection.where, where));
  }

  std::string select(const Selection& selection, const std::string& list,
                     const std::string& where) {
    return readers_->take(selection.table.name, false)
        ->fetch_value("select " + list + rest(selection, where));
  }

  const Driver& driver_;
  std::vector<SourceTable> tables_;
  std::map<TableName, Relation> relations_;
  std::optional<Readers> readers_;
};

class OdbcSource final : public Source {
 public:
  explicit OdbcSource(const SourceOptions& options)
      : identity_(options.url.shown),
        connection_(connect(options)),
        driver_(driver_for(connection_->info_text(SQL_DBMS_NAME))),
        catalog_(*connection_, driver_),
        description_(fmt::format(
            "{} {} through the ODBC driver {}", connection_->info_text(SQL_DBMS_NAME),
            connection_->info_text(SQL_DBMS_VER), connection_->info_text(SQL_DRIVER_NAME))) {}

  [[nodiscard]] std::string engine() const override { return "odbc"; }
  [[nodiscard]] std::string identity() const override { return identity_; }
  [[nodiscard]] std::string default_schema() const override { return catalog_.default_schema(); }
  [[nodiscard]] std::string description() const override { return description_; }

  std::vector<SourceTable> tables() override {
    std::vector<SourceTable> tables = catalog_.list();
    for (SourceTable& table : tables) {
      table = describe(table);
    }
    return tables;
  }

  SourceTable describe_query(const TableName& name, const std::string& sql) override {
    return describe({name, SourceTable::Form::Query, sql});
  }

  std::unique_ptr<Snapshot> snapshot(const std::vector<SourceTable>& tables) override {
    std::vector<Relation> wanted;
    wanted.reserve(tables.size());
    for (const SourceTable& table : tables) {
      wanted.push_back(relations_.at(table.name));
    }
    return std::make_unique<OdbcSnapshot>(std::move(connection_), driver_, std::move(wanted));
  }

 private:
  SourceTable describe(const SourceTable& table) {
    return relations_.insert_or_assign(table.name, catalog_.describe(table)).first->second.table;
  }

  std::string identity_;
  std::unique_ptr<Connection> connection_;
  const Driver& driver_;
  Catalog catalog_;
  std::string description_;
  std::map<TableName, Relation> relations_;
};

}  // namespace

std::unique_ptr<Source> open_source(const SourceOptions& options) {
  return std::make_unique<OdbcSource>(options);
}

}  // namespace martsync::odbc
