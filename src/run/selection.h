#pragma once

#include <string>
#include <vector>

#include "load/request.h"
#include "project/project_settings.h"

/// Which of a source's tables the project wants, and what they are called.
namespace martsync {

/// A table's names in the project, the usual one first: `shop.orders`, `shop.public.orders`.
std::vector<std::string> spellings(const std::string& source, const TableName& table,
                                   bool in_default_schema);

/// Whether a pattern from the project file or the command line covers the table. Without
/// `whole_name`, it may leave out the source's name.
bool covers(const std::string& pattern, const TableRequest& table, bool whole_name);

/// The request for one table, whether or not the project wants it.
TableRequest make_request(const ProjectSettings& project, const SourceSettings& source,
                          SourceTable table, bool in_default_schema);

/// The request for a table that martsync has copied, with the columns that it had then.
TableRequest make_request(const ProjectSettings& project, const SourceSettings& source,
                          const TableState& state);

/// Whether `include`, `exclude` and `tables` select it. A view must be asked for.
bool is_selected(const ProjectSettings& project, const SourceSettings& source,
                 const TableRequest& table);

/// The one table of `source` that an entry names; nothing for a glob or another source's entry.
std::optional<TableName> named_table(const TableEntry& entry, const SourceSettings& source,
                                     const std::string& default_schema);

/// A request for every table, view and query of the source, selected or not.
std::vector<TableRequest> list_requests(const ProjectSettings& project,
                                        const SourceSettings& settings, Source& source);

}  // namespace martsync
