#include "connectors/duckdb/indexes.h"

#include <fmt/format.h>

#include <regex>

#include "connectors/duckdb/dialect.h"
#include "data/failpoint.h"

namespace martsync::duckdb {
namespace {

TableName aside_name() { return {"martsync", "indexes_set_aside"}; }
std::string aside_table() { return DuckDbDialect().table(aside_name()); }

/// Columns stand inside the brackets of a CREATE INDEX, and a function's name before one.
std::string with_column_renamed(const std::string& create, const std::string& from,
                                const std::string& to) {
  static const std::regex token(R"re("(?:[^"]|"")*"|'(?:[^']|'')*'|[^\s"'(),]+\(?|[\s\S])re");
  std::string renamed;
  bool inside = false;
  for (std::sregex_iterator each(create.begin(), create.end(), token), end; each != end; ++each) {
    const std::string text = each->str();
    const std::string folded = lower_case(text);
    renamed += inside && (folded == lower_case(from) || folded == quote_name(lower_case(from)))
                   ? quote_name(to)
                   : text;
    inside |= text.ends_with('(');
  }
  return renamed;
}

}  // namespace

bool set_indexes_aside(Session& session, const TableName& table) {
  const TextTable indexes =
      session.fetch(fmt::format("select index_name, sql from duckdb_indexes() where {} and "
                                "schema_name = {} and table_name = {}",
                                in_own_schema(), quote_text(table.schema), quote_text(table.name)));
  for (const TextRow& index : indexes) {
    session.execute(
        fmt::format("create table if not exists {0} (target VARCHAR, sql VARCHAR); "
                    "insert into {0} values ({1}, {2}); drop index {3}",
                    aside_table(), quote_text(table.text()), quote_text(index[1].value_or("")),
                    DuckDbDialect().table({table.schema, index[0].value_or("")})));
  }
  return !indexes.empty();
}

void rename_in_indexes(Session& session, const TableName& table, const std::string& from,
                       const std::string& to) {
  for (const TextRow& index : session.fetch(fmt::format("select sql from {} where target = {}",
                                                        aside_table(), quote_text(table.text())))) {
    const std::string create = index[0].value_or("");
    session.execute(fmt::format("update {} set sql = {} where sql = {}", aside_table(),
                                quote_text(with_column_renamed(create, from, to)),
                                quote_text(create)));
  }
}

void put_indexes_back(Session& session) {
  if (!session.has_table(aside_name())) {
    return;
  }
  failpoint("before_indexes");
  for (const TextRow& index : session.fetch("select sql from " + aside_table())) {
    const std::string create = index[0].value_or("");
    const std::string forget =
        fmt::format("delete from {} where sql = {}", aside_table(), quote_text(create));
    try {
      session.execute(fmt::format("begin; {} {}; commit", create, forget));
    } catch (const Error& error) {
      session.roll_back();
      if (error.code == "Binder Error" || error.code == "Catalog Error") {
        session.execute(forget);
      }
    }
  }
  if (session.count("select count(*) from " + aside_table()) == 0) {
    session.execute("drop table " + aside_table());
  }
}

}  // namespace martsync::duckdb
