#include "connectors/duckdb/session.h"

#include <ranges>

#include "connectors/duckdb/catalog.h"
#include "connectors/duckdb/dialect.h"
#include "connectors/duckdb/indexes.h"

namespace martsync::duckdb {

DuckDbSession::DuckDbSession(engine::Database& database, const Dialect& dialect,
                             std::function<void()> committed)
    : database_(database),
      dialect_(dialect),
      committed_(std::move(committed)),
      connection_(database) {
  connection_.execute(fmt::format("use {}", catalog));
}

std::int64_t DuckDbSession::execute_on(const Columns& columns, Rows& rows,
                                       const Statement& statement) {
  const engine::Feed feed(database_, columns, rows);
  return connection_.execute(statement(feed.sql()), &feed);
}

std::int64_t DuckDbSession::load(const TableName& table, const Scan& scan, Rows& rows) {
  return execute_on(scan.columns, rows, [&](const std::string& from) {
    return fmt::format("insert into {} select * from {}", dialect_.table(table), from);
  });
}

bool DuckDbSession::has_table(const TableName& table) {
  // A listing of the catalog would load every table's description.
  Handle<duckdb_table_description, duckdb_table_description_destroy> description;
  return duckdb_table_description_create_ext(connection_.handle(), catalog, table.schema.c_str(),
                                             table.name.c_str(),
                                             description.address()) == DuckDBSuccess;
}

Columns DuckDbSession::describe(const TableName& table) {
  Columns columns = describe_select(connection_, "select * from " + dialect_.table(table));
  for (Column& column : columns) {
    column.relayed = column.native != column.type.text();
  }
  return columns;
}

FunctionKind Functions::kind(Session& session, const std::string& name) {
  if (kinds_.empty()) {
    // A macro of the user's may read anything. AGE and PG_POSTMASTER_START_TIME read the clock.
    for (const TextRow& row : session.fetch(
             "select lower(function_name), bool_or(not internal or stability <> 'CONSISTENT' or "
             "function_name similar to 'age|ago|(current|pg|get)_.*|.*(rand|uuid).*'), "
             "bool_or(function_type <> 'scalar' or function_name = 'unnest') "
             "from duckdb_functions() group by 1")) {
      kinds_[row[0].value_or("")] = row[1] == "true"   ? FunctionKind::Unsteady
                                    : row[2] == "true" ? FunctionKind::OverRows
                                                       : FunctionKind::Scalar;
    }
  }
  const auto found = kinds_.find(name.substr(name.rfind('.') + 1));
  return found == kinds_.end() ? FunctionKind::OverRows : found->second;
}

void DuckDbSession::roll_back() noexcept {
  // This fails only where a failed commit has ended the transaction already.
  duckdb_query(connection_.handle(), "rollback", nullptr);
  restore_indexes();
}

void DuckDbSession::restore_indexes() noexcept {
  try {
    if (std::exchange(has_indexes_aside_, false)) {
      put_indexes_back(*this);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): left for the next run.
  }
}

void DuckDbSession::move(const TableName& loaded, const TableName& target) {
  execute(dialect_.rename_table(loaded, target.name));
}

void DuckDbSession::prepare_to_alter(const TableName& table) {
  begin();
  try {
    has_indexes_aside_ |= set_indexes_aside(*this, table);
    execute("commit");
  } catch (const Error&) {
    roll_back();
    throw;
  }
}

void DuckDbSession::alter(const TableName& table, const std::string& sql) {
  has_indexes_aside_ |= set_indexes_aside(*this, table);
  const bool renames = has_indexes_aside_ && sql.contains(" rename column ");
  const Columns before = renames ? describe(table) : Columns{};
  execute(sql);
  for (const auto& [was, is] : std::views::zip(before, renames ? describe(table) : Columns{})) {
    if (was.name != is.name) {
      rename_in_indexes(*this, table, was.name, is.name);
    }
  }
}

void DuckDbSession::commit() {
  execute("commit");
  committed_();
  restore_indexes();
}

void DuckDbSession::retype(const TableName& table, const Column& from, const Column& to) {
  alter(table, fmt::format("alter table {} alter column {} type {} using {}", dialect_.table(table),
                           quote_name(to.name), dialect_.type(to),
                           dialect_.convert(quote_name(to.name), from, to)));
}

}  // namespace martsync::duckdb
