#include "cli/invocation.h"

#include "cli/demo.h"
#include "cli/display_text.h"
#include "cli/docs.h"
#include "cli/init.h"
#include "cli/next_steps.h"
#include "cli/progress_line.h"
#include "cli/push.h"
#include "cli/query.h"
#include "cli/unattended.h"
#include "run/commands.h"
#include "run/detach.h"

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

template <typename Work>
auto with_progress(const Invocation& call, Work work) {
  const ProgressLine progress(call.console, call.control);
  return work();
}

bool run_sync(const Invocation& call) {
  const ProjectSettings project = call.project();
  const Report<TableResult> report = with_progress(
      call, [&] { return journal_for(call, project).sync(project, sync_options(call.arguments)); });
  const bool ok = call.show(report);
  const auto first_load = std::ranges::max_element(report.tables, {}, [](const TableResult& table) {
    return table.ok() && table.method == "first load" ? table.rows : -1;
  });
  if (!call.wants_json() && first_load != report.tables.end() && first_load->ok() &&
      first_load->method == "first load") {
    print_next_steps(call.out(), call.arguments, project.warehouse, first_load->sql_name);
  }
  return ok;
}

bool run_check(const Invocation& call) {
  const ProjectSettings project = call.project();
  std::vector<Finding> findings = with_progress(call, [&] { return check(project, call.control); });
  check_unattended(call, project, findings);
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
      detach(call.project(), source, call.arguments.every_project, call.control);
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

ProjectSettings Invocation::project() const {
  if (!arguments.from.empty() || !arguments.to.empty()) {
    return ProjectSettings::from_urls(arguments.from, arguments.to);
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
  return ProjectSettings::load(arguments.project_file());
}

bool run_command(const Invocation& call) {
  const Arguments& arguments = call.arguments;
  const auto show = [&](auto work) { return call.show(with_progress(call, work)); };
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
      return show([&] { return plan(call.project(), sync_options(arguments), call.control); });
    case Command::Sync:
      return run_sync(call);
    case Command::Verify:
      return show([&] {
        const ProjectSettings project = call.project();
        return journal_for(call, project).verify(project, verify_options(arguments));
      });
    case Command::Rollback:
      return show([&] {
        const ProjectSettings project = call.project();
        return journal_for(call, project).rollback(project, arguments.names.front());
      });
    case Command::Push:
      return show([&] { return run_push(call); });
    case Command::Docs:
      return run_docs(call);
    case Command::Serve:
      run_serve(call);
      return true;
    case Command::Detach:
      run_detach(call);
      return true;
    case Command::Test:
      return show([&] { return test(call.project(), arguments.names, call.control); });
    case Command::Query:
      run_query(call);
      return true;
    case Command::Status:
      return show([&] { return status(call.project(), call.control); });
  }
  return false;
}

}  // namespace martsync::cli
