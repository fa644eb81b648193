#pragma once

#include "project/option.h"
#include "project/project_settings.h"
#include "project/value.h"

namespace martsync {

const Options<TableSettings>& table_options();

ReferenceSettings read_references(const Value& value);

/// Reads one entry under `tables:`.
TableEntry read_table_entry(const Value& entry);

}  // namespace martsync
