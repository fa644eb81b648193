#pragma once

#include <string>
#include <vector>

#include "load/context.h"
#include "load/target.h"
#include "project/settings.h"

namespace martsync {

/// The value of `distribute_by` that names no column.
inline constexpr const char* to_all = "all";

/// What `distribute_by` asks for `table`. `column` is the one that it names, if it does not say
/// `all`. Throws where that cannot be had.
Distribution asked_distribution(const LoadContext& context, const TableName& table,
                                const Mention& setting, const Column* column,
                                const std::vector<std::string>& key);

/// Throws if `table` is distributed, and otherwise than `asked`.
void check_distribution(const TableName& table, const Distribution& stored,
                        const Distribution& asked);

/// For a change to the column that `table` is sharded by, such as "gets a new mask".
Error shard_column_error(const TableName& table, const std::string& column,
                         const std::string& change);

/// Such as "sharded by id".
std::string describe(const Distribution& distribution);

/// Local for a table that is not there.
Distribution distribution_of(const LoadContext& context, const TableName& table);

/// Creates the table with no rows.
void create_target(Session& session, const Dialect& dialect, const Target& target);

/// Creates a lasting table that holds the result of `select`, and returns its number of rows.
std::int64_t create_distributed(Session& session, const Dialect& dialect, const TableName& name,
                                const std::string& select, const Distribution& distribution);

/// Columns of a table that are compared, one by one, with those of another.
struct JoinSide {
  Distribution distribution;
  std::vector<std::string> columns;
};

/// `relation`, the side `inner`, as a subquery can search it for each row of `outer`.
std::string searchable(const Dialect& dialect, const std::string& relation, const JoinSide& inner,
                       const JoinSide& outer);

}  // namespace martsync
