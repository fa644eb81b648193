#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "martsync/finding.h"
#include "martsync/results.h"

/// Each command's result, for programs. The text is UTF-8 and safe to show on a terminal.
namespace martsync {

std::string as_json(const Report<TableResult>& report);
std::string as_json(const Report<TablePreview>& report);
std::string as_json(const Report<TableVerdict>& report);
std::string as_json(const Report<TableStatus>& report);
std::string as_json(const Report<TestResult>& report);
std::string as_json(const std::vector<Finding>& findings);

/// The result of a command that has only a list to give, under this name.
std::string lines_as_json(const char* name, const std::vector<std::string>& lines);

/// `text` as a JSON string.
std::string json_string(std::string_view text);

/// `text` on one line, its numbers untouched, if it is valid JSON.
std::optional<std::string> json_document(std::string_view text);

}  // namespace martsync
