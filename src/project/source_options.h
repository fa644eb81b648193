#pragma once

#include <filesystem>
#include <string>

#include "project/option.h"
#include "project/project_settings.h"
#include "project/value.h"

namespace martsync {

const Options<SourceSettings>& source_options();
/// Reads one entry under `sources:`, in its short form or its long one.
SourceSettings read_source(const Value& entry);

/// Reads the value of `warehouse:`.
Url read_warehouse(const Value& value);

/// `Url::parse`, refusing an engine that cannot play the part.
Url source_url(const std::string& text, const std::filesystem::path& folder);
Url warehouse_url(const std::string& text, const std::filesystem::path& folder);

/// The name that a source gets when the user gives only its URL.
std::string default_source_name(const Url& url);

}  // namespace martsync
