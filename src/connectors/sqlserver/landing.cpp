#include "connectors/sqlserver/landing.h"

#include <fmt/format.h>

#include "connectors/sqlserver/catalog.h"
#include "connectors/sqlserver/lock.h"
#include "data/digest.h"
#include "data/sql_text.h"

namespace martsync::sqlserver {
namespace {

TableName landing_trigger(const TableName& table) {
  return {table.schema, "martsync_landing_" + digest(table.text())};
}

std::string throw_text(const std::string& message) {
  std::string text;
  for (const char c : message) {
    text += c == '%' ? "%%" : std::string(1, c);  // THROW takes it for a format.
  }
  return "throw 50000, " + literal(text) + ", 1;\n";
}

std::string landing_block(const Landing::Block& block) {
  const std::string text =
      (block.refusal.empty() ? "" : throw_text(block.refusal)) +
      join(block.steps, "", [](const Landing::Step& step) { return step.sql + ";\n"; });
  return block.only_if.empty() ? text
                               : fmt::format("if exists ({}) begin\n{}end;\n", block.only_if, text);
}

}  // namespace

void Triggered::open_to_writers(Session& session, const Landing& landing) {
  std::string body = throw_text(landing.refusal);
  if (landing.refusal.empty()) {
    // The statements are static, so that the owner's rights reach the tables that they use.
    body = fmt::format(
        "{lock};\ndeclare {now} {time} = sysutcdatetime();\n"
        "insert into {departed} select {columns} from deleted;\n"
        "insert into {arrived} select {columns}, {flag}, row_number() over (order by (select 1)) "
        "from inserted;\n"
        "if not exists (select 1 from {arrived} union all select 1 from {departed}) "
        "return;\n{blocks}{clear}",
        fmt::arg("lock", lock_for_transaction(shared(), landing.table)), fmt::arg("now", clock()),
        fmt::arg("time", shared().dialect.type({"", {Kind::TimestampTz}})),
        fmt::arg("departed", landing.departed), fmt::arg("arrived", landing.arrived),
        fmt::arg("columns", join(landing.columns, ", ", quote_name)), fmt::arg("flag", delete_flag),
        fmt::arg("blocks", join(landing.blocks, "", landing_block)),
        fmt::arg("clear", join(landing.work_tables, "", [](const std::string& table) {
                   return "delete from " + table + ";\n";
                 })));
  }
  const std::string trigger = table_sql(landing_trigger(landing.table));
  session.execute("drop trigger if exists " + trigger);
  session.execute(
      fmt::format("create trigger {} on {} after insert, update, delete as begin\nset nocount on;\n"
                  "if app_name() = 'martsync'{} return;\n{}end",
                  trigger, table_sql(landing.table),
                  shared().facts.is_babelfish ? "" : " or trigger_nestlevel(@@procid) > 1", body));
}

bool Triggered::is_open_to_writers(Session& session, const TableName& table) {
  return session.count(fmt::format(
             "select count(*) from sys.triggers where name = {} and parent_id = object_id({}) and "
             "is_disabled = 0",
             literal(landing_trigger(table).name), literal(table_sql(table)))) > 0;
}

}  // namespace martsync::sqlserver
