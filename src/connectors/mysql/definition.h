#pragma once

#include <string>
#include <vector>

#include "connectors/mysql/connection.h"
#include "data/names.h"

namespace martsync::mysql {

/// A write to `parent` that InnoDB may carry on to a table, with no row event and no trigger.
struct Cascade {
  TableName parent;
  bool on_delete = false;
  bool on_update = false;
  std::vector<std::string> columns{};  ///< Those of `parent` whose update it follows.
  std::vector<std::size_t> places{};   ///< The same by place; empty where they are hidden from us.
};

/// What a feed must know of a table, beyond its Relation.
struct Definition {
  struct Attribute {
    std::string name;
    std::string type;       ///< Such as `int(10) unsigned`.
    std::string collation;  ///< Empty for all but text.
    bool is_virtual;
  };

  /// Throws for a table that no feed can follow.
  static Definition of(Connection& connection, const TableName& table);

  /// Throws if there is none of that name.
  [[nodiscard]] std::size_t place_of(const std::string& column) const;

  std::vector<Attribute> attributes;
  std::vector<Cascade> cascades;  ///< From its parents, from theirs, and so on.
};

/// `` `schema`.`name` ``
std::string qualified(const TableName& table);

/// Its CREATE TABLE, less what its rows change.
std::string creation_of(Connection& connection, const TableName& table);

}  // namespace martsync::mysql
