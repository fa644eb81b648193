#include "push/push_table.h"

#include <fmt/format.h>

#include "connectors/landing.h"
#include "data/sql_text.h"
#include "model/workspace.h"

namespace martsync {

PushTable::PushTable(LoadContext& context, const TablePlan& plan)
    : copy(plan.copy.altered()),
      table(context.dialect.table(copy.table)),
      context_(context),
      tombstone_table_(tombstones_of(copy.table)) {
  const auto stored = [&](const std::string& name) {
    Column column = copy.field(name).staged;
    column.native = copy.field(name).stored_type;
    column.relayed = true;
    return column;
  };
  std::ranges::transform(copy.key, std::back_inserter(key_), stored);
  const std::optional<Mention>& named = plan.request.settings.sequence;
  if (!named) {
    return;
  }
  const CopiedColumn* column = plan.shape.from_source(named->text);
  if (column == nullptr || column->mask || std::ranges::contains(copy.key, column->staged.name)) {
    throw named->error("the sequence " + named->text +
                       " must be kept, with no mask, and outside the key");
  }
  buried_ = copy.key;
  buried_.push_back(column->staged.name);
  sequence = quote_name(column->staged.name);
  tombstones = context.dialect.table(tombstone_table_);
}

void PushTable::keep_tombstones(Session& session) const {
  if (sequence.empty() || session.has_table(tombstone_table_)) {
    return;
  }
  const Target tombstone{.table = tombstone_table_, .fields = copy.fields};
  session.execute(
      fmt::format("create table {} ({})", tombstones, tombstone.definition(context_.dialect)));
  index_side_table(context_, session, tombstone_table_, key_);
  context_.stored.refresh();
}

std::vector<std::string> PushTable::bury(const std::string& rows) const {
  if (sequence.empty()) {
    return {};
  }
  const std::string is_dated = "d." + sequence + " is not null";
  return {context_.dialect.delete_from(
              tombstone_table_, rows + " d",
              fmt::format("{} and ({} or not {})", same_key("t", "d"), is_dated, deletes("d"))),
          fmt::format("insert into {0} ({1}) select {1} from {2} d where {3} and {4}", tombstones,
                      join(qualified("", buried_)), rows, is_dated, deletes("d"))};
}

std::string PushTable::order(const std::string& alias, bool newest_first) const {
  std::vector<std::string> parts{alias + "." + line_column};
  if (!sequence.empty()) {
    const std::string value = alias + "." + sequence;
    parts.insert(parts.begin(),
                 {fmt::format("case when {} is null then 1 else 0 end", value), value});
  }
  return join(parts, ", ",
              [&](const std::string& part) { return newest_first ? part + " desc" : part; });
}

std::string PushTable::deletes(const std::string& alias) const {
  return fmt::format("coalesce(cast({}.{} as integer), 0) = 1", alias, delete_flag);
}

std::string PushTable::same_key(const std::string& a, const std::string& b) const {
  return martsync::same_key(context_.dialect, key_, a, b);
}

std::string PushTable::key_groups(const std::string& alias) const {
  return martsync::key_groups(context_.dialect, key_, alias);
}

std::string PushTable::key_list(const std::string& alias) const {
  return join(qualified(alias, copy.key));
}

}  // namespace martsync
