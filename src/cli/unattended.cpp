#include "cli/unattended.h"

#include "report/alert_message.h"
#include "report/alerter.h"
#include "report/open_lineage.h"
#include "serve/reload.h"
#include "serve/serve.h"

namespace martsync::cli {

Journal journal_for(const Invocation& call, const ProjectSettings& project) {
  return {call.control, [&call, &project](const EndedRun& run) {
            call.console.log_run(run.record, false);
            Alerter(call.control)
                .update(project, dashboard_url(project.serve, project.serve.port),
                        [&](Faults& faults) { return faults.after_run(project, run, now()); });
            send_lineage(project, run.record, call.control);
          }};
}

void run_serve(const Invocation& call) {
  serve(call.project(), call.control,
        [&call](const RunRecord& run) { call.console.log_run(run, true); });
}

void check_unattended(const Invocation& call, const ProjectSettings& project,
                      std::vector<Finding>& findings) {
  check_schedules(project, call.control);
  if (call.arguments.alerts) {
    std::ranges::move(Alerter(call.control).try_out(project), std::back_inserter(findings));
  }
}

}  // namespace martsync::cli
