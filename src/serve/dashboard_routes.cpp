#include "serve/dashboard_routes.h"

#include "data/json.h"
#include "project/quantities.h"
#include "report/alert_message.h"
#include "report/assets.h"
#include "report/dictionary.h"
#include "report/history.h"
#include "run/retry.h"
#include "run/status.h"
#include "serve/timetable.h"

namespace martsync {
namespace {

using Json = nlohmann::json;
using Request = HttpServer::Request;
using Response = HttpServer::Response;

std::int64_t micros(Instant instant) { return instant.time_since_epoch().count(); }

std::int64_t number_in(const std::string& text, std::int64_t usual) {
  const std::optional<std::int64_t> number = text.empty() ? usual : parse_count(text);
  if (!number) {
    throw Error::usage("a whole number was expected");
  }
  return *number;
}

/// The time that a chart covers, in about a hundred round steps.
struct Range {
  explicit Range(const Request& request) {
    using std::chrono::minutes;
    const std::chrono::hours length(
        std::clamp<std::int64_t>(number_in(request.get_param_value("hours"), 24), 1, 24 * 3660));
    for (const int round : {1, 5, 15, 60, 120, 360, 720, 1440, 4 * 1440, 40 * 1440}) {
      step = minutes(round);
      if (length / step <= 120) {
        break;
      }
    }
    const Instant at = now();
    end = at - at.time_since_epoch() % step + step;
    start = end - step * (length / step);
  }

  std::chrono::microseconds step{};
  Instant start;
  Instant end;
};

Json describe(const TableStatus& table) {
  return {{"name", table.name},
          {"target", table.target},
          {"source", table.source},
          {"state", table.state},
          {"rows", table.rows},
          {"lag", table.lag_seconds},
          {"freshness", table.freshness ? Json(table.freshness->count() / 1e3) : Json()},
          {"owners", table.owners},
          {"notes", table.notes},
          {"error", table.last_error}};
}

class Dashboard {
 public:
  explicit Dashboard(Service& service) : service_(service) {}

  /// The warehouse is read at most once a second, unless a run has ended.
  Health health() {
    const std::scoped_lock lock(mutex_);
    const std::shared_ptr<const ProjectSettings> project = service_.project.get();
    const std::int64_t changes = service_.changes;
    if (changes != changes_seen_ || since_read_.seconds() > 1) {
      unread_ = failure_of([&] {
        tables_ = table_statuses(*project, StateStore(*borrow()).read(), service_time());
      });
      changes_seen_ = changes;
      since_read_ = {};
    }
    return Health::of(*project, service_time(), tables_, unread_);
  }

  /// What every page shows, and the states of all tables.
  Json standing() {
    const std::shared_ptr<const ProjectSettings> project = service_.project.get();
    const Health now = health();
    const Activity activity = service_.activity.get();
    const Counters& progress = service_.control.progress;
    Json json{{"project", project_title(*project)},
              {"warehouse", project->warehouse.shown},
              {"now", micros(now.at)},
              {"looked_at", micros(activity.at)},
              {"running", activity.running},
              {"progress", {progress.tables_done.load(), progress.tables_total.load()}},
              {"has_alerts", project->alerts.any()},
              {"why_unsent", now.why_unsent},
              {"unread", now.unread ? Json(now.unread->text()) : Json()},
              {"schedules", Json::array()},
              {"faults", Json::array()},
              {"tables", Json::array()}};
    for (const Activity::Plan& plan : activity.plans) {
      json["schedules"].push_back({{"name", plan.schedule}, {"next", micros(plan.next)}});
    }
    for (const Alert& fault : now.faults) {
      json["faults"].emplace_back(fault)["in_status"] = shows_in_status(fault);
    }
    for (const TableStatus& table : now.tables) {
      json["tables"].push_back(describe(table));
    }
    return json;
  }

  /// Each model's kind and inputs.
  Json models() {
    const std::shared_ptr<const ProjectSettings> project = service_.project.get();
    const States states = project->models.empty() ? States() : StateStore(*borrow()).read();
    const std::scoped_lock lock(mutex_);
    if (graphed_ != project) {
      graph_ = std::make_unique<Graph>(*project, service_.control.cancellation);
      graphed_ = project;
    }
    Json json = Json::object();
    for (const Model& model : graph_->models()) {
      Json inputs = Json::array();
      for (const TableName& input : inputs_of(model, states)) {
        inputs.push_back(states.contains(input) ? states.at(input).name : input.text());
      }
      json[model.name()] = {{"kind", kind_name(model.settings->kind)}, {"inputs", inputs}};
    }
    return json;
  }

  Json read(const std::function<Json(History&)>& work) {
    const std::shared_ptr<Warehouse> warehouse = borrow();
    History history(*warehouse);
    return work(history);
  }

 private:
  std::shared_ptr<Warehouse> borrow() {
    return service_.warehouse.borrow(*service_.project.get(), WarehouseOptions::Access::Inspect,
                                     false);
  }

  Service& service_;
  std::mutex mutex_;
  std::vector<TableStatus> tables_;
  std::optional<Error> unread_;
  std::int64_t changes_seen_ = -1;
  Stopwatch since_read_;
  std::shared_ptr<const ProjectSettings> graphed_;
  std::unique_ptr<Graph> graph_;
};

Json series(History& history, const Request& request) {
  const Range range(request);
  return {{"start", micros(range.start)},
          {"end", micros(range.end)},
          {"step", range.step.count()},
          {"points", history.series(request.get_param_value("name"), range.start, range.step)}};
}

void add_history_routes(HttpServer& server, const std::shared_ptr<Dashboard>& dashboard) {
  const auto add = [&](const std::string& path, Json (*answer)(History&, const Request&)) {
    server.get(path, [dashboard, answer](const Request& request, Response& response) {
      const Json json = dashboard->read([&](History& history) { return answer(history, request); });
      json.is_null() ? HttpServer::answer_error(response, Error("the run log has no such run"), 404)
                     : HttpServer::answer_json(response, json_text(json));
    });
  };
  add("/api/recent", [](History& history, const Request& request) {
    const Json runs = history.runs(0, false, 24);
    return Json{
        {"runs", runs}, {"outcomes", history.outcomes(runs)}, {"series", series(history, request)}};
  });
  add("/api/runs", [](History& history, const Request& request) {
    return history.runs(number_in(request.get_param_value("before"), 0),
                        request.has_param("failed"), 50);
  });
  add(R"(/api/runs/(\d{1,18}))", [](History& history, const Request& request) {
    return history.run(number_in(request.matches[1], 0));
  });
  add("/api/table", [](History& history, const Request& request) {
    Json json = history.table(request.get_param_value("name"), request.get_param_value("source"));
    json["series"] = series(history, request);
    return json;
  });
  add("/api/events", [](History& history, const Request& request) {
    const std::chrono::days days(
        std::clamp<std::int64_t>(number_in(request.get_param_value("days"), 30), 1, 3660));
    const Instant since =
        std::chrono::floor<std::chrono::days>(now()) - days + std::chrono::days(1);
    Json json =
        history.events({since, request.get_param_value("name"), request.get_param_value("kind"),
                        request.get_param_value("day"), !request.has_param("all")});
    json["since"] = micros(since);
    return json;
  });
}

void add_files(HttpServer& server) {
  server.get("/", [](const Request&, Response& response) {
    response.set_content(std::string(asset("dashboard.html")), "text/html; charset=utf-8");
  });
  server.get(R"(/(\w{1,40}\.(js|css|svg)))", [](const Request& request, Response& response) {
    const auto file = assets().find(request.matches[1]);
    if (file == assets().end()) {
      response.status = 404;
      return;
    }
    response.set_content(std::string(file->second), request.matches[2] == "js" ? "text/javascript"
                                                    : request.matches[2] == "css"
                                                        ? "text/css"
                                                        : "image/svg+xml");
  });
}

}  // namespace

void add_dashboard_routes(HttpServer& server, Service& service) {
  const auto dashboard = std::make_shared<Dashboard>(service);
  add_files(server);
  add_history_routes(server, dashboard);
  server.get("/api/status", [dashboard](const Request&, Response& response) {
    HttpServer::answer_json(response, json_text(dashboard->standing()));
  });
  server.get("/api/models", [dashboard](const Request&, Response& response) {
    HttpServer::answer_json(response, json_text(dashboard->models()));
  });
  server.get("/livez", [](const Request&, Response& response) {
    HttpServer::answer_json(response, json_text({{"ok", true}}));
  });
  server.get("/healthz", [dashboard](const Request&, Response& response) {
    const std::vector<std::string> problems = dashboard->health().problems();
    HttpServer::answer_json(response, json_text({{"ok", problems.empty()}, {"problems", problems}}),
                            problems.empty() ? 200 : 503);
  });
  server.get("/metrics", [dashboard, &service](const Request&, Response& response) {
    response.set_content(
        metrics_text(dashboard->health(), service.activity.get(), service.tally.get()),
        "text/plain; version=0.0.4; charset=utf-8");
  });
}

}  // namespace martsync
