#pragma once

#include <map>
#include <string>

#include "connectors/change_feed.h"
#include "connectors/sqlite/database.h"

/// What a feed puts in a file for each table: a table of entries, and the triggers that fill it.
///
/// An entry has a `place`, which grows in the order of commits as a file has one writer at a time;
/// a random `tag`; and a row's key in `k0`, `k1` and so on. One with NULL there says only that the
/// table has changed. The first entry is never read: it marks how far they have been purged.
namespace martsync::sqlite {

/// Begins the names of all of them.
inline constexpr const char* feed_prefix = "_martsync_changes_";

std::string entries_name(const std::string& id, const TableName& table);

/// The statement that makes each, by its name, as sqlite_schema will have it.
std::map<std::string, std::string> feed_objects(Database& database, const std::string& id,
                                                const Followed& table);

}  // namespace martsync::sqlite
