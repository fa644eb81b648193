#include "connectors/sqlite/triggers.h"

#include <fmt/format.h>

#include <algorithm>

#include "connectors/sqlite/catalog.h"
#include "data/digest.h"
#include "data/sql_text.h"

namespace martsync::sqlite {
namespace {

/// REPLACE removes the rows that are in a new row's way, and fires no trigger for them.
struct Clashes {
  std::vector<std::string> conditions;  ///< On `t`, for each way in which a row can be in the way.
  bool can_be_found = true;
};

Clashes clashes_of(Database& database, const Followed& table) {
  Clashes clashes;
  const std::string name = quote_text(table.table.name.name);
  bool rowid_is_key = table.key.size() == 1 && table.key == table.table.key;
  for (const TextRow& index :
       database.fetch("select name, partial, origin from pragma_index_list(" + name +
                      R"() where "unique" order by 1)")) {
    std::vector<std::string> columns;
    std::string condition;
    bool is_exact = true;
    for (const TextRow& part : database.fetch("select name, coll from pragma_index_xinfo(" +
                                              quote_text(index[0].value_or("")) + ") where key")) {
      const std::string collation = lower_case(part[1].value_or(""));
      // A collation of the application's may be missing in another program that writes the file.
      clashes.can_be_found &=
          part[0] && index[1] == "0" &&
          (collation == "binary" || collation == "nocase" || collation == "rtrim");
      is_exact &= collation == "binary";
      columns.push_back(part[0].value_or(""));
      condition = both(condition, fmt::format("t.{0} = new.{0} collate {1}",
                                              quote_name(columns.back()), collation));
    }
    rowid_is_key &= index[2] != "pk" && columns != table.key;
    if (!is_exact || !std::ranges::is_permutation(columns, table.key)) {
      clashes.conditions.push_back(condition);
    }
  }
  if (const std::string rowid = describe(database, table.table.name).rowid;
      !rowid.empty() && !rowid_is_key) {
    clashes.conditions.push_back(fmt::format("t.{0} = new.{0}", rowid));
  }
  return clashes;
}

}  // namespace

std::string entries_name(const std::string& id, const TableName& table) {
  return feed_prefix + id + "_" + digest(table.name);
}

std::map<std::string, std::string> feed_objects(Database& database, const std::string& id,
                                                const Followed& table) {
  const std::string entries = entries_name(id, table.table.name);
  const std::string followed = quote_name(table.table.name.name);
  std::vector<std::string> columns;
  while (columns.size() < std::max<std::size_t>(table.key.size(), 1)) {
    columns.push_back(fmt::format("k{}", columns.size()));
  }
  const std::string note_change = fmt::format("insert into {} (k0) values (null); ", entries);
  const auto note = [&](const std::string& row, const std::string& rest) {
    return table.key.empty()
               ? note_change
               : fmt::format(
                     "insert into {} ({}) select {}{}; ", entries, join(columns),
                     join(table.key, ", ",
                          [&](const std::string& name) { return row + "." + quote_name(name); }),
                     rest);
  };

  std::map<std::string, std::string> objects{
      {entries,
       fmt::format("CREATE TABLE {} (place integer primary key, tag default (random()), {})",
                   entries, join(columns))}};
  // A copy that is further behind than this is compared.
  objects[entries + "_trim"] = fmt::format(
      "CREATE TRIGGER {0}_trim after insert on {0} when new.place % 1000 = 0 begin delete from {0} "
      "where place < new.place - 1000000; end",
      entries);
  const auto add = [&](const std::string& when, const std::string& event, const std::string& body) {
    const std::string name = fmt::format("{}_{}_{}", entries, when, event);
    objects[name] =
        fmt::format("CREATE TRIGGER {} {} {} on {} begin {}end", name, when, event, followed, body);
  };
  const std::string key_changes = join(table.key, " or ", [](const std::string& name) {
    return fmt::format(
        "old.{0} is not new.{0} collate binary or typeof(old.{0}) <> typeof(new.{0})",
        quote_name(name));
  });
  add("after", "insert", note("new", ""));
  add("after", "update",
      (table.key.empty() ? "" : note("old", " where " + key_changes)) + note("new", ""));
  add("after", "delete", note("old", ""));

  const Clashes clashes = table.key.empty() ? Clashes{} : clashes_of(database, table);
  const std::string note_clashes =
      clashes.can_be_found ? join(clashes.conditions, "",
                                  [&](const std::string& condition) {
                                    return note("t", " from " + followed + " t where " + condition);
                                  })
                           : note_change;
  if (!note_clashes.empty()) {
    add("before", "insert", note_clashes);
    add("before", "update", note_clashes);
  }
  return objects;
}

}  // namespace martsync::sqlite
