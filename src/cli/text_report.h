#pragma once

#include <vector>

#include "cli/output.h"
#include "martsync/finding.h"
#include "martsync/results.h"

/// Each command's result, for people. Failed tables are marked; their errors go to the Console.
namespace martsync::cli {

void print_text(Output& out, const Report<TableResult>& report);
void print_text(Output& out, const Report<TablePreview>& report);
void print_text(Output& out, const Report<TableVerdict>& report);
void print_text(Output& out, const Report<TableStatus>& report);
void print_text(Output& out, const Report<TestResult>& report);
void print_text(Output& out, const std::vector<Finding>& findings);

}  // namespace martsync::cli
