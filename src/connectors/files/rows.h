#pragma once

#include "connectors/files/table.h"

namespace martsync::files {

/// The name of a Boolean column that says whether a JSON object has this member, even as null.
inline std::string presence_of(const std::string& field) { return "_martsync_has " + field; }

/// The rows of `files`, which are in the table's ledger. Throws at once for a column that has a
/// doubt. Reading converts strictly: it throws NeedsWiderTypes for a value outside `columns`.
Scan scan_files(FileTable& table, const std::map<std::string, LedgerEntry>& files,
                const Columns& columns);

}  // namespace martsync::files
