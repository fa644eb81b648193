#include "load/staging.h"

#include <fmt/format.h>

#include "data/lanes.h"
#include "data/sql_text.h"
#include "load/distribution.h"

namespace martsync {

Stage Staging::load(const Scan& scan) {
  const Dialect& dialect = context_.dialect;
  const std::string columns = create_table_sql(dialect, "", {}, scan.columns);
  TableName table;
  if (const auto used = reuse(columns)) {
    table = used->first;
    context_.warehouse.session()->execute(used->second);
  } else {
    table = tables_.emplace_back(context_.warehouse.scratch_name(target_));
    made_.push_back({columns, table});
    // A machine that restarts would empty its part of a scratch table, and nobody would notice.
    create(distribution_.is_local() ? dialect.create_scratch() : "create table", table,
           scan.columns);
  }
  Stage stage = fill(table, scan, false);
  analyze(stage);
  return stage;
}

Stage Staging::load_whole(const Scan& scan, std::int64_t estimated_rows) {
  const auto shares = static_cast<std::int64_t>(context_.workers.count());
  const bool one_session = scan.parts.size() > 1 &&
                           estimated_rows / shares < context_.warehouse.abilities().smallest_share;
  const TableName table = tables_.emplace_back(context_.warehouse.load_name(target_));
  create("create table", table, scan.columns);
  return fill(table, scan, one_session);
}

Stage Staging::compute(const std::string& select, const std::string& with) {
  if (const auto used = reuse(select)) {
    Stage stage{used->first,
                session()->execute(fmt::format("{}; insert into {} {}", used->second,
                                               context_.dialect.table(used->first), select))};
    analyze(stage);
    return stage;
  }
  Warehouse& warehouse = context_.warehouse;
  const bool apart = session_ == nullptr;
  const bool local = distribution_.is_local();
  const TableName& table = tables_.emplace_back(apart || !local ? warehouse.scratch_name(target_)
                                                                : warehouse.work_name(target_));
  Stage stage{table,
              local ? session()->execute(with + context_.dialect.create_as(table, select, apart))
                    : create_distributed(*session(), context_.dialect, table, with + select,
                                         distribution_)};
  if (apart && with.empty()) {
    made_.push_back({select, table});
  }
  analyze(stage);
  return stage;
}

void Staging::analyze(const Stage& stage) {
  // A planner takes a table that it knows nothing of for a small one.
  constexpr std::int64_t few_rows = 500;
  rows_written_ += stage.rows;
  if (stage.rows > few_rows) {
    session()->analyze(stage.table);
  }
}

void Staging::clear() {
  if (session_ == nullptr) {
    context_.warehouse.discard(release());
  } else if (!tables_.empty()) {
    session_->execute(join(release(), "; ", [&](const TableName& table) {
      return "drop table " + context_.dialect.table(table);
    }));
  }
}

void Staging::recycle() {
  // Rows that are deleted still take room, and time to pass over.
  constexpr std::int64_t most_rows = 20'000;
  if (context_.warehouse.abilities().columnar || rows_written_ > most_rows) {
    clear();
  }
  for (Made& made : made_) {
    made.is_free = true;
  }
}

std::vector<TableName> Staging::release() {
  made_.clear();
  rows_written_ = 0;
  return std::exchange(tables_, {});
}

std::optional<std::pair<TableName, std::string>> Staging::reuse(const std::string& from) {
  for (Made& made : made_) {
    if (made.is_free && made.from == from) {
      made.is_free = false;
      return std::pair(made.table, context_.dialect.delete_from(made.table, "", ""));
    }
  }
  return std::nullopt;
}

Lease<Session> Staging::session() const {
  return session_ == nullptr ? context_.warehouse.session()
                             : Lease<Session>(session_, [](Session*) {});
}

void Staging::create(const std::string& first_words, const TableName& table,
                     const Columns& columns) {
  const Lease<Session> session = context_.warehouse.session();
  session->execute(create_table_sql(context_.dialect, first_words, table, columns));
  session->distribute(table, distribution_);
}

Stage Staging::fill(const TableName& table, const Scan& scan, bool one_session) {
  Warehouse& warehouse = context_.warehouse;
  std::atomic<std::int64_t> stored = 0;
  const std::int64_t read = (one_session ? read_as_one : read_in_lanes)(
      scan, context_.workers,
      [&](Rows& rows) { stored += warehouse.session()->load(table, scan, rows); });
  account("staged", read, stored);
  return {table, read};
}

std::string create_table_sql(const Dialect& dialect, const std::string& create,
                             const TableName& name, const Columns& columns) {
  return fmt::format("{} {} ({})", create, dialect.table(name),
                     join(columns, ", ", [&](const Column& column) {
                       return quote_name(column.name) + " " + dialect.type(column);
                     }));
}

void account(const std::string& what, std::int64_t expected, std::int64_t found) {
  if (expected != found) {
    throw Error(fmt::format("{} rows should have been {}, but {} were", with_commas(expected), what,
                            with_commas(found)),
                "Nothing was changed. Something else may be writing the table, or a trigger on it "
                "may drop rows.");
  }
}

}  // namespace martsync
