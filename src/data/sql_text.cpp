#include "data/sql_text.h"

namespace martsync {
namespace {

std::string quoted(std::string_view text, char mark) {
  std::string sql(1, mark);
  for (const char c : text) {
    // A NUL would end the statement early; no name or message needs one.
    sql.append(c == mark ? 2 : 1, c == '\0' ? ' ' : c);
  }
  return sql + mark;
}

}  // namespace

std::string quote_name(std::string_view name) { return quoted(name, '"'); }

std::string quote_if_needed(std::string_view name, bool qualified) {
  // The words that PostgreSQL or DuckDB reserves.
  constexpr std::string_view reserved =
      " all analyse analyze and anti any array as asc asof asymmetric at authorization binary both "
      "by case cast check "
      "collate collation column columns concurrently constraint create cross current_catalog "
      "current_date current_role "
      "current_schema current_time current_timestamp current_user default deferrable desc describe "
      "distinct do else end "
      "except false fetch for foreign freeze from full generated glob grant group having ilike in "
      "initially inner "
      "intersect into is isnull join lambda lateral leading left like limit localtime "
      "localtimestamp map natural not "
      "notnull null offset on only or order outer overlaps pivot pivot_longer pivot_wider placing "
      "positional primary "
      "qualify references returning right select semi session_user show similar some struct "
      "summarize symmetric "
      "system_user table tablesample then to trailing true try_cast union unique unpack unpivot "
      "user using variadic "
      "verbose when where window with ";
  const bool plain =
      !name.empty() && name.front() > '9' &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789") == std::string_view::npos &&
      (qualified || !reserved.contains(" " + std::string(name) + " "));
  return plain ? std::string(name) : quote_name(name);
}

std::string quote_text(std::string_view text) { return quoted(text, '\''); }

std::string enclose(std::string_view sql) {
  sql = sql.substr(0, sql.find_last_not_of("; \t\r\n") + 1);
  const bool may_comment = sql.contains("--") || sql.contains('#');
  return "(" + std::string(sql) + (may_comment ? "\n)" : ")");
}

std::string both(const std::string& a, const std::string& b) {
  return a.empty() || b.empty() ? a + b : a + " and " + b;
}

std::string where_clause(const std::string& condition) {
  return condition.empty() ? "" : " where " + condition;
}

}  // namespace martsync
