#include "cli/query.h"

#include "cli/output_file.h"
#include "cli/query_writers.h"
#include "data/names.h"
#include "project/project_settings.h"

namespace martsync::cli {
namespace {

namespace fs = std::filesystem;

/// The file's ending decides, and `--format` where it has none that we know. Empty for Parquet.
std::optional<Format> format_of_file(const Arguments& arguments) {
  const std::string ending = lower_case(fs::path(arguments.output).extension().string());
  if (arguments.format == Format::Csv && (ending == ".json" || ending == ".parquet")) {
    throw Error::usage("--format csv does not go with a " + ending + " file");
  }
  if (ending == ".parquet") {
    return std::nullopt;
  }
  if (ending == ".csv" || ending == ".json") {
    return ending == ".csv" ? Format::Csv : Format::Json;
  }
  if (ending != ".txt" && arguments.format == Format::Text) {
    throw Error::usage(
        "cannot tell the format of " + arguments.output,
        "End its name in .csv, .json, .parquet or .txt, or add --format csv or json.");
  }
  return arguments.format;
}

void refuse_own_files(const ProjectSettings& project, const Arguments& arguments) {
  std::vector<std::string> files{project.warehouse.address, arguments.project_file()};
  for (const SourceSettings& source : project.sources) {
    files.push_back(source.url.address);
  }
  for (const std::string& file : files) {
    if (std::error_code ignored; fs::equivalent(file, arguments.output, ignored)) {
      throw Error::usage(arguments.output + " is one of the project's own files",
                         "Give --output another name.");
    }
  }
}

void write_result(const Invocation& call, Project& project, Format format, Output& output) {
  const std::unique_ptr<QueryWriter> writer = format == Format::Csv
                                                  ? csv_writer(output, call.arguments.verbatim)
                                              : format == Format::Json ? json_writer(output)
                                                                       : text_writer(output);
  project.query(call.arguments.sql, *writer);
  writer->finish();
}

}  // namespace

void run_query(const Invocation& call) {
  const Arguments& arguments = call.arguments;
  Project project = call.project();
  if (arguments.output.empty() || arguments.output == "-" || arguments.output == "/dev/stdout") {
    write_result(call, project, arguments.format, call.out());
    return;
  }
  refuse_own_files(project.settings(), arguments);
  const std::optional<Format> format = format_of_file(arguments);
  OutputFile file(arguments.output);
  const bool is_device = file.draft().empty();
  if (format) {
    write_result(call, project, *format, file.output());
  } else if (is_device) {
    throw Error::usage("Parquet needs an ordinary file, and " + arguments.output + " is not one");
  } else {
    project.query_to_parquet(arguments.sql, file.draft());
  }
  file.commit();
  if (is_device) {
    return;
  }
  if (call.wants_json()) {
    call.out().line(lines_as_json("files", {arguments.output}));
  } else {
    call.console.log("Wrote " + arguments.output);
  }
}

}  // namespace martsync::cli
