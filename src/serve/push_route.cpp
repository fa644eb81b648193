#include "serve/push_route.h"

#include "data/memory_file.h"
#include "report/json_report.h"
#include "run/retry.h"

namespace martsync {

void add_push_route(HttpServer& server, Writer& writer) {
  // A name that a path cannot hold goes in the parameter `table`.
  server.post(
      "/api/push/?(.*)", [&writer](const HttpServer::Request& request,
                                   HttpServer::Response& response, const HttpServer::Body& body) {
        const auto parameter = [&](const char* name, const std::string& usual) {
          return request.has_param(name) ? request.get_param_value(name) : usual;
        };
        const std::string table = parameter("table", request.matches[1]);
        MemoryFile::check_size(
            std::strtoll(request.get_header_value("Content-Length").c_str(), nullptr, 10));
        MemoryFile rows;
        std::optional<Error> refusal;
        if (!body([&](const char* bytes, std::size_t count) {
              return !(refusal = failure_of([&] { rows.append({bytes, count}); }));
            })) {
          throw refusal.value_or(Error::usage("the request was cut short"));
        }
        Report<TableResult> report;
        writer.in_turn([&](const ProjectSettings& project, Journal& journal, Control& control) {
          check_push_table(project, table);
          report = journal.batch(project, "push", [&] {
            return push(project, table, rows.path(), parameter("file", "the request"), control);
          });
        });
        const auto pushed = std::ranges::find(report.tables, table, &TableResult::name);
        if (pushed == report.tables.end()) {
          HttpServer::answer_error(response, report.errors.at(0), 503);
        } else if (pushed->error) {
          HttpServer::answer_error(response, *pushed->error,
                                   pushed->error->retry == Error::Retry::Never ? 400 : 503);
        } else {
          HttpServer::answer_json(response, as_json(report));
        }
      });
}

}  // namespace martsync
