#include "connectors/sqlserver/session.h"

#include <fmt/format.h>

#include <algorithm>

#include "connectors/odbc/statement.h"
#include "connectors/sqlserver/bulk_copy.h"
#include "connectors/sqlserver/inserter.h"
#include "connectors/sqlserver/stored.h"
#include "data/sql_text.h"
#include "engine/transform.h"

namespace martsync::sqlserver {
namespace {

constexpr const char* dependent_views = R"(
select distinct quotename(schema_name(v.schema_id)) + N'.' + quotename(v.name)
from sys.sql_expression_dependencies d join sys.views v on v.object_id = d.referencing_id
where d.referenced_id = object_id({}) and d.is_schema_bound_reference = 0)";

class BorrowedRows final : public Rows {
 public:
  explicit BorrowedRows(Rows& rows) : rows_(rows) {}
  bool next(Batch& batch) override { return rows_.next(batch); }

 private:
  Rows& rows_;
};

}  // namespace

const std::string& Shared::why_no_bulk_copy() {
  const std::scoped_lock lock(mutex_);
  if (!why_no_bulk_copy_) {
    why_no_bulk_copy_ =
        server.login.bulk_copy ? sqlserver::why_no_bulk_copy(server) : "the URL has bulk=no";
  }
  return *why_no_bulk_copy_;
}

engine::Database& Shared::engine() {
  const std::scoped_lock lock(mutex_);
  return engine_ ? *engine_ : engine_.emplace(server.cancellation);
}

Columns storable(Columns columns) {
  for (Column& column : columns) {
    if (column.type.depth > 0 || column.type.kind == Kind::Interval ||
        column.type.kind == Kind::TimeTz) {
      column.type = {Kind::Text};
    }
  }
  return columns;
}

Scan cast_to(const Columns& columns, const Scan& scan, Shared& shared) {
  if (std::ranges::equal(columns, scan.columns, {}, &Column::type, &Column::type)) {
    return scan;
  }
  const std::string list = join(columns, ", ", [](const Column& column) {
    return fmt::format("cast(t.{} as {})", quote_name(column.name), column.carried().text());
  });
  return engine::transform(shared.engine(), scan, list, columns);
}

std::int64_t SqlServerSession::load(const TableName& table, const Scan& scan, Rows& rows) {
  const Scan lane{scan.columns, {[&] { return std::make_unique<BorrowedRows>(rows); }}};
  const Scan cast = cast_to(storable(scan.columns), lane, shared_);
  return store(table_sql(table), cast.columns, *cast.parts.front()());
}

std::int64_t SqlServerSession::store(const std::string& table, const Columns& columns, Rows& rows) {
  constexpr std::size_t fewest_for_bulk = 50;
  const CellWriter writer(columns, !shared_.facts.is_babelfish);
  const Login& login = shared_.server.login;
  Inserter inserter(*connection_, table, writer.types());
  std::optional<BulkCopy> copy;
  std::int64_t stored = 0;
  const auto flush = [&] {
    stored += copy ? copy->finish() : 0;
    copy.reset();
    // Else each row would be a commit of its own.
    execute("begin transaction");
    try {
      stored += inserter.flush();
      execute("commit");
    } catch (const Error&) {
      roll_back();
      throw;
    }
  };
  bool in_bulk = false;
  CellRow cells;
  for (Batch batch(columns); rows.next(batch); batch.clear()) {
    shared_.server.cancellation.check();
    in_bulk = in_bulk || (batch.size() >= fewest_for_bulk && BulkCopy::carries(writer.types()) &&
                          shared_.why_no_bulk_copy().empty());
    const std::vector<Vector> vectors = batch.columns();
    for (std::size_t row = 0; row < batch.size(); ++row) {
      writer.write(batch, vectors, row, cells);
      if (in_bulk && BulkCopy::carries(writer.types(), cells, login)) {
        (copy ? *copy : copy.emplace(*connection_, login, table, writer.types())).send(cells);
      } else if (inserter.add(cells)) {
        flush();
      }
    }
  }
  flush();
  return stored;
}

bool SqlServerSession::has_table(const TableName& table) {
  return !connection_->fetch_value("select object_id(" + literal(table_sql(table)) + ")").empty();
}

FunctionKind SqlServerSession::function_kind(const std::string& name) {
  // T-SQL calls a user's function only with its schema, and lists its own in no catalog.
  static const std::set<std::string> scalars{
      "charindex",     "choose",   "convert",  "datalength", "dateadd",     "datediff",
      "datefromparts", "datename", "datepart", "datetrunc",  "eomonth",     "format",
      "hashbytes",     "iif",      "isnull",   "json_value", "len",         "patindex",
      "replicate",     "reverse",  "str",      "stuff",      "switchoffset"};
  return scalars.contains(name) ? FunctionKind::Scalar : FunctionKind::Unsteady;
}

void SqlServerSession::execute_within(const std::string& sql) {
  // Each COMMIT in it only ends a transaction nested in ours. What follows a ROLLBACK starts
  // another, which is then rolled back too.
  const std::vector<std::string> nested(commits_in(sql) + 1, "begin transaction");
  execute(join(nested, "; ") + "; set implicit_transactions on");
  execute(sql);
  execute("set implicit_transactions off");
  if (count("select @@trancount") != std::ssize(nested) + 1) {
    throw Error("it would begin or end a transaction",
                "Leave BEGIN TRANSACTION, COMMIT and ROLLBACK out of it.");
  }
  execute(join(nested, "; ", [](const std::string&) { return "commit"; }));
}

void SqlServerSession::begin() { execute("begin transaction"); }

void SqlServerSession::commit() { execute("commit transaction"); }

void SqlServerSession::roll_back() noexcept {
  try {
    if (usable()) {
      // Not by `execute`, which a run that is stopping refuses: the transaction's locks would then
      // keep the scratch tables from being dropped.
      std::string sql = "if @@trancount > 0 rollback; set implicit_transactions off";
      odbc::Statement statement(*connection_);
      statement.check(
          SQLExecDirect(statement.handle(), reinterpret_cast<SQLCHAR*>(sql.data()), SQL_NTS));
      statement.finish();
    }
  } catch (const std::exception&) {
    connection_->give_up();  // The run is stopping or the connection is lost. Closing rolls back.
  }
}

void SqlServerSession::move(const TableName& loaded, const TableName& target) {
  if (loaded.schema != target.schema) {
    execute(
        fmt::format("alter schema {} transfer {}", quote_name(target.schema), table_sql(loaded)));
  }
  execute(shared_.dialect.rename_table({target.schema, loaded.name}, target.name));
}

void SqlServerSession::alter(const TableName& table, const std::string& sql) {
  // An index does not go with its column; it stops the column from going.
  if (sql.contains(" drop column ")) {
    for (const Dialect::Index& index : our_indexes(*connection_, shared_.facts, table)) {
      if (std::ranges::any_of(index.columns, [&](const std::string& column) {
            return sql.ends_with(" drop column " + quote_name(column));
          })) {
        execute(shared_.dialect.drop_index(table, index.name));
      }
    }
  }
  execute(sql);
}

void SqlServerSession::retype(const TableName& table, const Column& from, const Column& to) {
  const Dialect& dialect = shared_.dialect;
  const std::string name = table_sql(table);
  const std::string column = quote_name(to.name);
  const std::string type = dialect.type(to);

  // No column of an index can be altered, so ours make way and come back as the new type allows.
  std::vector<Dialect::Index> indexes = our_indexes(*connection_, shared_.facts, table);
  std::erase_if(indexes, [&](Dialect::Index& index) {
    const auto found =
        std::ranges::find(index.columns, dialect.folded(to.name),
                          [&](const std::string& each) { return dialect.folded(each); });
    if (found != index.columns.end()) {
      index.types[found - index.columns.begin()] = type;
    }
    return found == index.columns.end();
  });
  for (const Dialect::Index& index : indexes) {
    execute(dialect.drop_index(table, index.name));
  }

  const std::string converted = dialect.convert(column, from, to);
  const bool same_family =
      from.type.kind == to.type.kind || (from.type.is_number() && to.type.is_number());
  if (same_family && converted == fmt::format("cast({} as {})", column, type)) {
    execute(fmt::format("alter table {} alter column {} {}", name, column, type));
  } else {
    // ALTER COLUMN converts only as an assignment would, so a new column takes the old one's place.
    execute(dialect.add_column(table, "_martsync_new", type));
    execute(fmt::format("update {} set _martsync_new = {}", name, converted));
    execute(fmt::format("alter table {} drop column {}", name, column));
    execute(dialect.rename_column(table, "_martsync_new", to.name));
  }

  for (const Dialect::Index& index : indexes) {
    if (const std::string create = dialect.create_index(table, index); !create.empty()) {
      execute(create);
    }
  }
  if (!shared_.facts.is_babelfish) {
    // A view keeps the types, and the places for `*`, that it was made with.
    for (const TextRow& view : fetch(fmt::format(dependent_views, literal(name)))) {
      execute("exec sp_refreshview " + literal(view[0].value_or("")));
    }
  }
}

}  // namespace martsync::sqlserver
