#include "connectors/mysql/definition.h"

#include <algorithm>
#include <set>

#include "connectors/feed_faults.h"
#include "connectors/mysql/types.h"
#include "connectors/mysql/words.h"

namespace martsync::mysql {
namespace {

std::vector<Definition::Attribute> attributes_of(Connection& connection, const TableName& table) {
  constexpr std::size_t extra = 6;
  std::vector<Definition::Attribute> attributes;
  for (const TextRow& row : connection.fetch("show full columns from " + qualified(table))) {
    attributes.push_back({row[0].value_or(""), row[1].value_or(""), row[2].value_or(""),
                          row.at(extra).value_or("").contains("VIRTUAL")});
  }
  return attributes;
}

/// The catalog's own list of these rules is hidden from a user who may only read.
std::vector<Cascade> cascades_in(const Words& words, const std::string& schema) {
  std::vector<Cascade> cascades;
  for (std::size_t at = 0; (at = words.find("references", at) + 1) < words.size();) {
    Cascade cascade{{schema, words[at].text}};
    if (words[at + 1].is(".")) {
      cascade.parent = {words[at].text, words[at + 2].text};
    }
    const std::size_t end = words.find(")", at);
    for (at = words.find("(", at) + 1; at < end; at += 2) {
      cascade.columns.push_back(words[at].text);
    }
    // Each is ON DELETE or ON UPDATE, and then CASCADE, RESTRICT, SET NULL or NO ACTION.
    for (at = end + 1; words[at].is("on");) {
      const Word& action = words[at + 2];
      (words[at + 1].is("delete") ? cascade.on_delete : cascade.on_update) =
          action.is("cascade") || action.is("set");
      at += action.is("set") || action.is("no") ? 4 : 3;
    }
    if (cascade.on_delete || cascade.on_update) {
      cascades.push_back(std::move(cascade));
    }
  }
  return cascades;
}

}  // namespace

std::string qualified(const TableName& table) {
  return quote(table.schema) + "." + quote(table.name);
}

std::string creation_of(Connection& connection, const TableName& table) {
  std::string sql =
      connection.fetch("show create table " + qualified(table)).at(0).at(1).value_or("");
  if (const std::size_t at = sql.find(" AUTO_INCREMENT=", sql.find("\n)"));
      at != std::string::npos) {
    sql.erase(at, sql.find(' ', at + 1) - at);
  }
  return sql;
}

Definition Definition::of(Connection& connection, const TableName& table) {
  const Words words(creation_of(connection, table));
  if (!words[words.find("engine") + 2].is("innodb")) {
    throw Error("it is not an InnoDB table, so no snapshot of it would meet its changes",
                "Give it changes: auto.");
  }
  if (words[words.find("versioning") - 1].is("system")) {
    throw Error("a table with system versioning cannot be followed", "Give it changes: auto.");
  }
  Definition definition{attributes_of(connection, table), cascades_in(words, table.schema)};
  std::set<TableName> seen{table};
  for (std::size_t index = 0; index < definition.cascades.size(); ++index) {
    Cascade cascade = definition.cascades[index];
    // A parent may be hidden from us, or not be there at all.
    fault_of([&] {
      const Words parents(creation_of(connection, cascade.parent));
      if (seen.insert(cascade.parent).second) {
        std::ranges::move(cascades_in(parents, cascade.parent.schema),
                          std::back_inserter(definition.cascades));
      }
      const Definition parent{attributes_of(connection, cascade.parent), {}};
      for (const std::string& column : cascade.columns) {
        cascade.places.push_back(parent.place_of(column));
      }
      definition.cascades[index] = cascade;
    });
  }
  return definition;
}

std::size_t Definition::place_of(const std::string& column) const {
  const auto found = std::ranges::find(attributes, column, &Attribute::name);
  if (found == attributes.end()) {
    throw Error("there is no column " + column);
  }
  return static_cast<std::size_t>(found - attributes.begin());
}

}  // namespace martsync::mysql
