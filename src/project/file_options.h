#pragma once

#include "project/option.h"
#include "project/settings.h"

/// The settings of a table that is read from files.
namespace martsync {

const Options<FileSettings>& reading_options();
Edit<TableSettings> read_files(const Value& value);
Edit<TableSettings> read_reading(const Value& value);
Edit<TableSettings> read_types(const Value& value);

}  // namespace martsync
