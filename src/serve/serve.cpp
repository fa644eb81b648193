#include "serve/serve.h"

#include <utility>

#include "data/figures.h"
#include "report/alert_message.h"
#include "run/retry.h"
#include "serve/address.h"
#include "serve/dashboard_routes.h"
#include "serve/push_route.h"
#include "serve/query_route.h"
#include "serve/writer.h"

namespace martsync {
namespace {

std::string reachable(const std::string& host) {
  return host == "0.0.0.0" ? "127.0.0.1" : host == "::" ? "::1" : host;
}

void announce(const Service& service, const ProjectSettings& project) {
  const auto& log = service.control.log;
  log("The dashboard is at " + service.dashboard + "/");
  if (project.serve.token.empty()) {
    log("The token is in " + token_path(project).string());
  }
  log("The project has " + counted(std::ssize(project.schedules), "schedule") +
      (project.alerts.any() ? "" : ", and no alerts"));
}

}  // namespace

void serve(ProjectSettings project, Control& control,
           const std::function<void(const RunRecord&)>& ended,
           const std::function<bool()>& wants_reload) {
  ServeClaim claim(project);
  SharedWarehouse warehouse(control.cancellation);
  const std::unique_ptr<Control, std::function<void(Control*)>> lending(
      &control, [before = std::exchange(control.shared, &warehouse)](Control* lent) {
        lent->shared = before;
      });
  const auto first = std::make_shared<const ProjectSettings>(std::move(project));
  Service service{control, warehouse};
  service.project.set(first);

  const std::string token = serve_token(*first);
  HttpServer server(first->serve, token);
  service.dashboard = dashboard_url(first->serve, server.port());
  Watch watch(service);
  watch.after_reload(std::nullopt);
  Writer writer(service, watch, ended);

  add_dashboard_routes(server, service);
  add_query_route(server, service);
  add_push_route(server, writer);

  claim.publish(
      {reachable(first->serve.host), server.port(), token, !first->warehouse.is_server()});
  announce(service, *first);
  server.start();
  control.log("Listening on " + first->serve.host + ":" + std::to_string(server.port()));
  const std::optional<Error> failure = failure_of([&] { writer.run(wants_reload); });
  control.cancellation.request();
  writer.close();
  server.stop();
  if (failure) {
    throw Error(*failure);
  }
  control.log("Stopped");
}

}  // namespace martsync
