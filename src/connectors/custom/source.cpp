#include "connectors/custom/source.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <ranges>

#include "connectors/custom/cells.h"
#include "data/declared_type.h"
#include "data/lanes.h"
#include "data/sql_text.h"
#include "engine/row_name.h"
#include "engine/transform.h"

namespace martsync {
namespace {

constexpr const char* custom_schema = "main";

SourceTable described(const custom::Table& given) {
  SourceTable table{.name = {custom_schema, given.name}, .key = given.key, .is_stored = false};
  for (const custom::Column& column : given.columns) {
    const std::optional<Type> type = declared_type(column.type);
    table.columns.push_back({column.name, type.value_or(Type{})});
    if (!type) {
      table.fault =
          Error(fmt::format("column {} has the unknown type {}", column.name, column.type),
                "Use decimal(DIGITS,PLACES) or one of " + join(declared_type_names()) + ".");
    }
  }
  for (const std::string& name : given.key) {
    if (find_column(table.columns, name) == nullptr) {
      table.fault = Error("its key " + name + " is not one of its columns");
    }
  }
  return table;
}

class CustomSnapshot final : public Snapshot {
 public:
  CustomSnapshot(std::shared_ptr<custom::Source> given, std::vector<SourceTable> tables,
                 const Cancellation& cancellation)
      : given_(std::move(given)), tables_(std::move(tables)), cancellation_(cancellation) {}

  [[nodiscard]] const std::vector<SourceTable>& tables() const override { return tables_; }

  Scan scan(const Selection& selection, const Columns& columns) override {
    return filtered(selection, columns, [&](const Columns& read) -> Scan::Part {
      return [this, table = selection.table, read] {
        return produced([this, table, read](const auto& put) { pour(table, read, put); });
      };
    });
  }
  std::int64_t count(const Selection& selection) override {
    Workers one(1);
    return read_batches(scan(selection, {selection.table.columns.front()}), one,
                        [](const Batch&) {});
  }
  void try_reading(const Selection& selection, const Columns& columns) override {
    Workers one(1);
    const auto no_rows = [](const Columns&) -> Scan::Part {
      return [] { return produced([](const auto&) {}); };
    };
    read_batches(filtered(selection, columns, no_rows), one, [](const Batch&) {});
  }

  [[nodiscard]] std::string position(const SourceTable& /*table*/) const override { return ""; }
  [[nodiscard]] std::string why_untracked(const SourceTable& /*table*/,
                                          const std::string& /*position*/) const override {
    return "a custom source gives whole tables";
  }
  Touched touched(const Selection& /*selection*/, const std::string& /*position*/,
                  const Columns& /*keys*/, Workers& /*workers*/) override {
    throw Error("a custom source gives whole tables");
  }
  Window window(const Selection& /*selection*/, const Column& /*cursor*/,
                const std::string& /*position*/, std::int64_t /*lookback*/) override {
    throw Error("a custom source gives whole tables, so it takes no cursor",
                "Remove changes: cursor.");
  }

 private:
  /// A `where` is in DuckDB's SQL, and may read any column.
  Scan filtered(const Selection& selection, const Columns& columns,
                const std::function<Scan::Part(const Columns&)>& part) {
    if (selection.where.empty()) {
      return {columns, {part(columns)}};
    }
    std::call_once(engine_started_, [&] { engine_.emplace(cancellation_); });
    const Columns& all = selection.table.columns;
    return engine::transform(*engine_, {all, {part(all)}},
                             join(names_of(columns), ", ", quote_name), columns, selection.where);
  }

  static Batch batch_of(std::span<const custom::Row> rows, const SourceTable& table,
                        const Columns& columns) {
    Batch batch(columns);
    batch.set_size(rows.size());
    std::optional<std::pair<std::size_t, std::size_t>> unfit;
    for (std::size_t index = 0; index < columns.size(); ++index) {
      const auto place = static_cast<std::size_t>(find_column(table.columns, columns[index].name) -
                                                  table.columns.data());
      const auto row = write_cells(rows, place, columns[index].type, batch.column(index));
      if (row && columns[index].names_row) {
        throw Error(fmt::format("its key {} has a value that is no {}", columns[index].name,
                                columns[index].type.text()));
      }
      // The error copies a row, so no cell may stay unset.
      for (std::size_t rest = row.value_or(rows.size()); rest < rows.size(); ++rest) {
        batch.column(index).set_null(rest);
      }
      unfit = row && !unfit ? std::pair(*row, index) : unfit;
    }
    if (unfit) {
      throw engine::unfit_value(columns, batch, unfit->first, unfit->second,
                                "a value that is no " + columns[unfit->second].type.text());
    }
    return batch;
  }

  void pour(const SourceTable& table, const Columns& columns,
            const std::function<void(Batch)>& put) {
    std::vector<custom::Row> rows(Batch::capacity);
    std::size_t held = 0;
    std::size_t bytes = 0;
    const auto flush = [&] {
      if (held > 0) {
        put(batch_of(std::span(rows).first(std::exchange(held, 0)), table, columns));
      }
      if (std::exchange(bytes, 0) >= Batch::full_at_bytes) {
        rows.assign(rows.size(), {});
      }
    };
    // The program may swallow what `emit` throws, but the table must fail all the same.
    std::optional<Error> failure;
    const auto emit = [&](const custom::Row& row) {
      try {
        cancellation_.check();
        if (row.size() != table.columns.size()) {
          throw Error(
              fmt::format("a row has {} cells for {} columns", row.size(), table.columns.size()));
        }
        rows[held++] = row;
        for (const custom::Cell& cell : row) {
          const auto* text = std::get_if<std::string>(&cell);
          bytes += text == nullptr ? 0 : text->size();
        }
        if (held == rows.size() || bytes >= Batch::full_at_bytes) {
          flush();
        }
      } catch (const Error& error) {
        failure = failure.value_or(error);
        throw;
      }
    };
    try {
      const std::scoped_lock one_at_a_time(mutex_);
      given_->read(table.name.name, emit);
    } catch (...) {
      failure = failure.value_or(foreign_failure("its source"));
    }
    if (failure) {
      throw Error(*failure);
    }
    flush();
  }

  std::shared_ptr<custom::Source> given_;
  std::vector<SourceTable> tables_;
  const Cancellation& cancellation_;
  std::mutex mutex_;
  std::once_flag engine_started_;
  std::optional<engine::Database> engine_;
};

class CustomSource final : public Source {
 public:
  CustomSource(std::shared_ptr<custom::Source> given, const Cancellation& cancellation)
      : given_(std::move(given)), cancellation_(cancellation) {}

  [[nodiscard]] std::string engine() const override { return "custom"; }
  [[nodiscard]] std::string identity() const override { return "custom"; }
  [[nodiscard]] std::string default_schema() const override { return custom_schema; }
  [[nodiscard]] std::string description() const override { return "this program gives its rows"; }

  std::vector<SourceTable> tables() override {
    try {
      return given_->tables() | std::views::transform(described) | std::ranges::to<std::vector>();
    } catch (...) {
      throw foreign_failure("listing its tables");
    }
  }
  SourceTable describe_query(const TableName& name, const std::string& sql) override {
    return {.name = name,
            .form = SourceTable::Form::Query,
            .sql = sql,
            .fault = Error("a custom source runs no SQL", "Use a model.")};
  }
  std::unique_ptr<Snapshot> snapshot(const std::vector<SourceTable>& tables) override {
    return std::make_unique<CustomSnapshot>(given_, tables, cancellation_);
  }

 private:
  std::shared_ptr<custom::Source> given_;
  const Cancellation& cancellation_;
};

}  // namespace

std::unique_ptr<Source> open_custom_source(std::shared_ptr<custom::Source> given,
                                           const Cancellation& cancellation) {
  if (!given) {
    throw Error("it is a custom source, and this program has not provided it",
                "Sync it from the program that does, or name only other tables.");
  }
  return std::make_unique<CustomSource>(std::move(given), cancellation);
}

}  // namespace martsync
