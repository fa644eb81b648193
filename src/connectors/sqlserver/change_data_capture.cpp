#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "connectors/sqlserver/change_record.h"
#include "data/sql_text.h"

namespace martsync::sqlserver {
namespace {

// The capture job adds a row there every few minutes, even while nothing changes.
constexpr const char* progress_query = R"(
select top 1 start_lsn, convert(varchar(23), tran_end_time, 126), datediff(minute, tran_end_time, getdate())
from cdc.lsn_time_mapping order by start_lsn desc)";
constexpr int longest_silence_minutes = 15;

constexpr const char* instances_query = R"(
select object_id, capture_instance, start_lsn from cdc.change_tables
where source_object_id = {} order by create_date desc)";

/// 20 hex digits, which sort as the numbers do. They are zeros for NULL.
std::string lsn_of(const std::optional<std::string>& printed) {
  constexpr std::size_t digits = 20;
  const std::string hex = std::string(digits, '0') + lower_case(printed.value_or(""));
  std::string lsn = hex.substr(hex.size() - digits);
  if (lsn.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw Error("a log sequence number is not ten bytes");
  }
  return lsn;
}

/// A job fills its change tables from the log, some seconds after each commit. So a copy that takes
/// its rows from them shows the instant that the job has reached, and not that of the snapshot.
class ChangeDataCapture final : public ChangeRecord {
 public:
  explicit ChangeDataCapture(const FeedControl& control) : control_(control) {}

  [[nodiscard]] std::string name() const override { return "capture"; }

  bool covers(const SourceTable& table) override {
    odbc::Connection& connection = *control_.connection;
    return !connection.fetch_value("select object_id('cdc.change_tables')").empty() &&
           !connection.fetch(fmt::format(instances_query, table.identity)).empty();
  }

  [[nodiscard]] std::string latest() const override {
    return "select top 1 start_lsn from cdc.lsn_time_mapping order by start_lsn desc";
  }

  std::string position(FeedSnapshot& snapshot, const SourceTable& table) override {
    // The job may not yet have come to where the table's capture begins.
    std::string begins;
    for (const Instance& instance : instances(snapshot, table)) {
      begins = begins.empty() ? instance.start : std::min(begins, instance.start);
    }
    const TextTable now = snapshot.fetch(table.name, "select convert(varchar(23), getdate(), 126)");
    return Reached{std::max(progress(snapshot, table).lsn, begins), text_in(now.at(0), 0)}.text();
  }

  std::string why_untrusted(FeedSnapshot& snapshot, const SourceTable& table,
                            const std::string& position) override {
    if (!instance_for(snapshot, table, Reached::parse(position))) {
      return "change data capture has cleaned up changes that the copy lacks, or began after it";
    }
    if (progress(snapshot, table).minutes_ago > longest_silence_minutes) {
      return fmt::format("the capture job has stopped, or is over {} minutes behind",
                         longest_silence_minutes);
    }
    return "";
  }

  std::string read(FeedSnapshot& snapshot, const FeedRead& table,
                   const std::string& position) override {
    const SourceTable& source = table.selection.table;
    const Reached last = Reached::parse(position);
    const Reached now = progress(snapshot, source);
    // Until the job has passed the moment at which the table was read whole, the copy is ahead.
    if (now.lsn <= last.lsn || now.time < last.time) {
      return position;
    }
    const Instance instance = instance_for(snapshot, source, last).value();
    const std::string from = fmt::format(
        R"({} {} where "__$start_lsn" > 0x{} and "__$start_lsn" <= 0x{})",
        table_sql({"cdc", instance.name + "_CT"}), quote_name(source.name.name), last.lsn, now.lsn);
    table.sink->attempt([&] { read_changes(snapshot, table, instance, from); });
    return table.sink->closed() ? this->position(snapshot, source) : Reached{now.lsn, ""}.text();
  }

 private:
  struct Reached {
    static Reached parse(const std::string& text) {
      Reached read;
      std::istringstream(text) >> read.lsn >> read.time;
      read.lsn = lsn_of(read.lsn);
      return read;
    }
    [[nodiscard]] std::string text() const { return time.empty() ? lsn : lsn + " " + time; }

    std::string lsn;
    std::string time;  ///< By the server's clock. It orders no changes.
    int minutes_ago = 0;
  };
  struct Instance {
    std::string id;
    std::string name;
    std::string start;
  };

  static Reached progress(FeedSnapshot& snapshot, const SourceTable& table) {
    const TextTable rows = snapshot.fetch(table.name, progress_query);
    return rows.empty() ? Reached{lsn_of({}), "", INT32_MAX}
                        : Reached{lsn_of(rows[0][0]), text_in(rows[0], 1),
                                  std::stoi(rows[0][2].value_or("0"))};
  }

  /// The newest first. One whose start is zero or NULL vouches for nothing, and is left out.
  static std::vector<Instance> instances(FeedSnapshot& snapshot, const SourceTable& table) {
    std::vector<Instance> found;
    for (const TextRow& row :
         snapshot.fetch(table.name, fmt::format(instances_query, table.identity))) {
      if (lsn_of(row[2]) != lsn_of({})) {
        found.push_back({text_in(row, 0), text_in(row, 1), lsn_of(row[2])});
      }
    }
    return found;
  }

  /// So an old instance is read up to where a new one begins.
  static std::optional<Instance> instance_for(FeedSnapshot& snapshot, const SourceTable& table,
                                              const Reached& last) {
    for (const Instance& instance : instances(snapshot, table)) {
      if (instance.start <= last.lsn) {
        return instance;
      }
    }
    return std::nullopt;
  }

  static void read_changes(FeedSnapshot& snapshot, const FeedRead& table, const Instance& instance,
                           const std::string& from) {
    const Relation& relation = snapshot.relation(table.selection);
    const auto fetch = [&](const std::string& sql) {
      return snapshot.fetch(relation.table.name, sql);
    };
    if (fetch("select top 1 1 from " + from).empty()) {
      return;
    }
    const TextTable captured = fetch(
        "select column_id, column_name from cdc.captured_columns where object_id = " + instance.id);
    // A computed column is there, but is always NULL. A long value may be, if it did not change.
    const auto is_carried = [&](const Column& column) {
      const NativeType& type = relation.types.at(column.name);
      return std::ranges::contains(captured, TextRow{column.id, column.name}) &&
             !relation.computed.contains(column.name) &&
             (type.carried().width() > 0 || type.length > 0);
    };
    if (table.key.empty() || !std::ranges::all_of(table.key, is_carried)) {
      table.sink->compare("it has no key that change data capture carries");
    } else if (names_of(table.key) == relation.table.key && table.selection.where.empty() &&
               !relation.has_row_security && std::ranges::all_of(table.columns, is_carried)) {
      read_images(snapshot, table, from);
    } else if (!fetch(fmt::format("select top 1 1 from {} and ({} is null)", from,
                                  join(key_names(table), " is null or ")))
                    .empty()) {
      table.sink->compare("a key that changed holds NULL");
    } else {
      read_again(snapshot, table, "select " + join(key_names(table)) + " from " + from);
    }
  }

  /// The operations are 1 for a delete, 2 for an insert, and 3 and 4 for before and after an
  /// update.
  static void read_images(FeedSnapshot& snapshot, const FeedRead& table, const std::string& from) {
    const Scan scan = snapshot.scan_from(
        table.selection.table, table.columns,
        from + R"( order by "__$start_lsn", "__$command_id", "__$seqval", "__$operation")",
        R"("__$operation")");
    const std::unique_ptr<Rows> changes = scan.parts.at(0)();
    for (Batch batch(scan.columns); changes->next(batch); batch = Batch(scan.columns)) {
      const Vector operations = batch.column(table.columns.size());
      std::vector<bool> gone(batch.size());
      for (std::size_t row = 0; row < gone.size(); ++row) {
        const auto operation = operations.get<std::int64_t>(row);
        if (operation < 1 || operation > 4) {
          throw Error(fmt::format("its change table has the unknown operation {}", operation));
        }
        gone[row] = operation % 2 == 1;
      }
      Batch rows(table.columns);
      for (std::size_t index = 0; index < table.columns.size(); ++index) {
        duckdb_vector_reference_vector(rows.column(index).handle(), batch.column(index).handle());
      }
      rows.set_size(batch.size());
      table.sink->add(std::move(rows), std::move(gone));
    }
  }

  const FeedControl& control_;
};

}  // namespace

std::unique_ptr<ChangeRecord> change_data_capture(const FeedControl& control) {
  return std::make_unique<ChangeDataCapture>(control);
}

}  // namespace martsync::sqlserver
