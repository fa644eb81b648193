#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "martsync/finding.h"
#include "martsync/options.h"
#include "martsync/results.h"
#include "martsync/text_table.h"
#include "project/project_settings.h"
#include "run/control.h"

/// What a Project does, without the run log. Each throws an Error when it cannot start (a wrong
/// name, a warehouse that does not open); whatever fails later is in its report.
namespace martsync {

/// Brings the warehouse up to date.
Report<TableResult> sync(const ProjectSettings& project, const SyncOptions& options,
                         Control& control);

/// Throws a usage Error unless the project declares this push table.
void check_push_table(const ProjectSettings& project, const std::string& name);

/// Applies a file of rows to a push table. `file_name` is what errors call the file.
Report<TableResult> push(const ProjectSettings& project, const std::string& name,
                         const std::filesystem::path& file, const std::string& file_name,
                         Control& control);

/// What `sync` would do. Changes nothing.
Report<TablePreview> plan(const ProjectSettings& project, const SyncOptions& options,
                          Control& control);

/// Compares warehouse and source.
Report<TableVerdict> verify(const ProjectSettings& project, const VerifyOptions& options,
                            Control& control);

/// Puts back one table as it was before its last reload.
Report<TableResult> rollback(const ProjectSettings& project, const std::string& name,
                             Control& control);

/// What the warehouse records of each table. Reads no source.
Report<TableStatus> status(const ProjectSettings& project, Control& control);

/// Runs the tests of the named models, or of all. It reads no source and changes nothing.
Report<TestResult> test(const ProjectSettings& project, const std::vector<std::string>& names,
                        Control& control);

/// Tries every connection and permission that the project needs.
std::vector<Finding> check(const ProjectSettings& project, Control& control);

/// Runs one statement on the warehouse, read-only.
void query(const ProjectSettings& project, const std::string& sql, TextSink& sink,
           Control& control);

/// Writes the result of a SELECT to a Parquet file.
void query_to_parquet(const ProjectSettings& project, const std::string& sql,
                      const std::filesystem::path& file, Control& control);

}  // namespace martsync
