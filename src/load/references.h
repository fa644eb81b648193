#pragma once

#include <functional>
#include <string>
#include <vector>

#include "load/table_plan.h"

/// References between copies. They are always checked, and are foreign keys too where the warehouse
/// gains by that. Those keys are deferred, so that no order of writes trips over them.
namespace martsync {

/// The references that the project asks of a table. `states` is what is known of every table,
/// this run's plans included.
std::vector<ReferenceState> plan_references(TablePlan& plan, const States& states);

/// The name of the foreign key for `reference`; empty where it is only checked. `parent_has_key` is
/// whether the parent has a primary key of martsync's making.
std::string foreign_key_name(const TableState& child, const ReferenceState& reference,
                             const States& states, bool parent_has_key);

bool is_our_foreign_key(const std::string& name);

void create_foreign_key(Session& session, const Dialect& dialect, const TableName& child,
                        const ReferenceState& reference, const std::string& name);
void drop_foreign_key(Session& session, const Dialect& dialect, const TableName& child,
                      const std::string& name);

/// Drops our foreign keys from and to `table`, and returns their names. The next publish that
/// includes either end creates them again.
std::vector<std::pair<TableName, std::string>> drop_references_around(LoadContext& context,
                                                                      Session& session,
                                                                      const TableName& table);

/// Throws, naming some, if live rows of `child` refer to no row of the relation `parent`.
void check_orphans(Session& session, const Dialect& dialect, const TableState& child,
                   const ReferenceState& reference, const std::string& parent);

}  // namespace martsync
