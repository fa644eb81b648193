#include "cli/invocation.h"

#include <iostream>

#include "cli/demo.h"
#include "cli/display_text.h"
#include "cli/docs.h"
#include "cli/init.h"
#include "cli/manual.h"
#include "cli/next_steps.h"
#include "cli/progress_line.h"
#include "cli/query.h"
#include "cli/signals.h"
#include "project/project_settings.h"
#include "project/schema.h"

namespace martsync::cli {
namespace {

SyncOptions sync_options(const Arguments& arguments) {
  return {arguments.names, arguments.full, arguments.allow_deletes, arguments.accept_columns};
}

VerifyOptions verify_options(const Arguments& arguments) {
  return {arguments.names, arguments.counts,
          arguments.tolerance.value_or(VerifyOptions().tolerance), arguments.repair,
          arguments.allow_deletes};
}

Observer observer_for(const Invocation& call) {
  Console& console = call.console;
  Observer observer{.log = [&console](const std::string& line) { console.log(line); },
                    .run_ended = [&console, unattended = call.arguments.command == Command::Serve](
                                     const RunRecord& run) { console.log_run(run, unattended); },
                    .cancellation = &call.cancellation};
  if (console.can_show_progress()) {
    observer.progress = [&console, &stop = call.cancellation](const Progress& progress) {
      console.show_progress(progress_line(progress, stop.requested()));
    };
  }
  return observer;
}

Report<TableResult> run_push(const Invocation& call) {
  const std::string& table = call.arguments.names.front();
  if (call.arguments.pushed != "-") {
    return call.project().push(table, call.arguments.pushed);
  }
  std::ios::sync_with_stdio(false);  // Or else a failed read would pass for the end.
  return call.project().push(table, std::cin, "standard input");
}

bool run_sync(const Invocation& call) {
  Project project = call.project();
  const Report<TableResult> report = project.sync(sync_options(call.arguments));
  const bool ok = call.show(report);
  const auto first_load = std::ranges::max_element(report.tables, {}, [](const TableResult& table) {
    return table.ok() && table.method == "first load" ? table.rows : -1;
  });
  if (!call.wants_json() && first_load != report.tables.end() && first_load->ok() &&
      first_load->method == "first load") {
    print_next_steps(call.out(), call.arguments, project.settings().warehouse,
                     first_load->sql_name);
  }
  return ok;
}

bool run_check(const Invocation& call) {
  const std::vector<Finding> findings = call.project().check(call.arguments.alerts);
  if (call.wants_json()) {
    call.out().line(as_json(findings));
  } else {
    print_text(call.out(), findings);
  }
  return std::ranges::all_of(findings, &Finding::ok);
}

void run_detach(const Invocation& call) {
  const std::string& source = call.arguments.names.front();
  const std::vector<std::string> lines =
      call.project().detach(source, call.arguments.every_project);
  if (call.wants_json()) {
    call.out().line(lines_as_json("removed", lines));
    return;
  }
  for (const std::string& line : lines) {
    call.out().line(printable(source + ": " + line));
  }
  if (lines.empty()) {
    call.out().line(printable(source + ": there is nothing to remove"));
  }
}

}  // namespace

Project Invocation::project() const {
  if (!arguments.from.empty() || !arguments.to.empty()) {
    return Project::from_urls(arguments.from, arguments.to, observer_for(*this));
  }
  std::error_code ignored;
  if (arguments.config.empty() && !std::filesystem::exists(arguments.project_file(), ignored)) {
    const Command command = arguments.command;
    const bool reads_warehouse = command == Command::Query || command == Command::Status;
    const std::string no_file =
        reads_warehouse ? ", or a warehouse with --to URL" : ", or a source with --from URL";
    throw Error::usage("there is no martsync.yaml in this folder",
                       "Make one with martsync init URL, or name one with -c FILE" +
                           (command == Command::Rollback || command == Command::Serve ||
                                    command == Command::Detach || command == Command::Test ||
                                    command == Command::Push
                                ? ""
                                : no_file) +
                           ".");
  }
  return Project::load(arguments.project_file(), observer_for(*this));
}

bool run_command(const Invocation& call) {
  const Arguments& arguments = call.arguments;
  switch (arguments.command) {
    case Command::Help:
      call.out().write(arguments.help);
      return true;
    case Command::Demo:
      return run_demo(call);
    case Command::Init:
      run_init(call);
      return true;
    case Command::Check:
      return run_check(call);
    case Command::Plan:
      return call.show(call.project().plan(sync_options(arguments)));
    case Command::Sync:
      return run_sync(call);
    case Command::Verify:
      return call.show(call.project().verify(verify_options(arguments)));
    case Command::Rollback:
      return call.show(call.project().rollback(arguments.names.front()));
    case Command::Push:
      return call.show(run_push(call));
    case Command::Docs:
      return run_docs(call);
    case Command::Serve:
      call.project().serve(take_hangups());
      return true;
    case Command::Detach:
      run_detach(call);
      return true;
    case Command::Test:
      return call.show(call.project().test(arguments.names));
    case Command::Query:
      run_query(call);
      return true;
    case Command::Status:
      return call.show(call.project().status());
    case Command::Schema:
      call.out().line(project_schema());
      return true;
    case Command::Manual:
      call.out().write(manual_page(describe_commands()));
      return true;
    case Command::Completion:
      call.out().write(bash_completion(describe_commands()));
      return true;
  }
  return false;
}

}  // namespace martsync::cli
