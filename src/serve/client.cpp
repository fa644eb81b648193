#include "serve/client.h"

#include <httplib.h>

#include <fstream>
#include <future>

#include "data/json.h"

namespace martsync {
namespace {

Error error_in(const nlohmann::json& answer) {
  const nlohmann::json fields = answer.is_object() ? answer.value("error", nlohmann::json::object())
                                                   : nlohmann::json::object();
  Error error(fields.value("message", "serve refused the request"), fields.value("hint", ""));
  error.code = fields.value("code", "");
  return error;
}

/// True for the line that ends a whole result.
bool take_line(std::string_view text, TextSink& sink) {
  using Form = TextSink::Form;
  static const std::map<std::string, Form> forms{{"text", Form::Text},
                                                 {"number", Form::Number},
                                                 {"boolean", Form::Boolean},
                                                 {"json", Form::Json}};
  const nlohmann::json line = nlohmann::json::parse(text);
  if (line.is_array()) {
    sink.add(line.get<TextRow>());
  } else if (line.contains("columns")) {
    std::vector<TextSink::Heading> headings;
    for (const nlohmann::json& column : line["columns"]) {
      headings.push_back({column.at("name"), forms.at(column.at("form"))});
    }
    sink.start(headings);
  } else if (line.contains("error")) {
    throw error_in(line);
  }
  return line.is_object() && line.contains("ok");
}

void ask(const ServeAddress& address, const GuestQuery& query, const Cancellation& cancellation) {
  if (query.sink == nullptr) {
    std::ofstream file(query.parquet_file, std::ios::binary);
    post_to_serve(address, "/api/query?format=parquet", query.sql, cancellation,
                  [&](std::string_view piece) { file << piece; });
    if (!file.flush()) {
      throw Error("cannot write " + query.parquet_file);
    }
    return;
  }
  std::string rest;
  bool whole = false;
  post_to_serve(address, "/api/query", query.sql, cancellation, [&](std::string_view piece) {
    rest += piece;
    std::size_t start = 0;
    for (std::size_t end = rest.size() - piece.size();
         (end = rest.find('\n', end)) != std::string::npos; start = ++end) {
      whole = take_line(std::string_view(rest).substr(start, end - start), *query.sink);
    }
    rest.erase(0, start);
  });
  if (!whole) {
    throw Error("serve stopped before the result was whole");
  }
}

}  // namespace

void post_to_serve(const ServeAddress& address, const std::string& path, const std::string& body,
                   const Cancellation& cancellation,
                   const std::function<void(std::string_view)>& receive) {
  httplib::Client client(address.host, address.port);
  client.set_read_timeout(std::chrono::days(7));
  httplib::Request request;
  request.method = "POST";
  request.path = path;
  request.body = body;
  request.headers = {{"Authorization", "Bearer " + address.token}, {"Content-Type", "text/plain"}};
  int status = 0;
  std::string refusal;
  std::exception_ptr thrown;
  request.response_handler = [&](const httplib::Response& response) {
    status = response.status;
    return true;
  };
  request.content_receiver = [&](const char* bytes, std::size_t count, std::uint64_t,
                                 std::uint64_t) {
    try {
      status == 200 ? receive({bytes, count}) : void(refusal.append(bytes, count));
    } catch (...) {
      thrown = std::current_exception();
    }
    return !thrown;
  };
  std::future<httplib::Error> sent =
      std::async(std::launch::async, [&] { return client.send(request).error(); });
  while (sent.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
    if (cancellation.requested()) {
      client.stop();
    }
  }
  cancellation.check();
  if (thrown) {
    std::rethrow_exception(thrown);
  }
  if (const httplib::Error failure = sent.get(); failure != httplib::Error::Success) {
    throw Error("serve did not answer in full (" + httplib::to_string(failure) + ")");
  }
  if (status != 200) {
    throw error_in(nlohmann::json::parse(refusal, nullptr, false));
  }
}

Report<TableResult> push_to_serve(const ServeAddress& address, const std::string& name,
                                  const std::string& rows, const std::string& file_name,
                                  const Cancellation& cancellation) {
  std::string text;
  post_to_serve(address,
                httplib::append_query_params("/api/push", {{"table", name}, {"file", file_name}}),
                rows, cancellation, [&](std::string_view piece) { text += piece; });
  const nlohmann::json answer = nlohmann::json::parse(text);
  Report<TableResult> report{.seconds = answer.at("seconds")};
  for (const nlohmann::json& error : answer.at("errors")) {
    report.errors.push_back(error_in({{"error", error}}));
  }
  for (const nlohmann::json& table : answer.at("tables")) {
    TableResult& result =
        report.tables.emplace_back(TableResult{{{table.at("name"), table.at("target")},
                                                table.at("method"),
                                                table.at("reason"),
                                                table.at("notes")},
                                               table.at("inserted"),
                                               table.at("updated"),
                                               table.at("deleted"),
                                               table.at("rows"),
                                               table.at("seconds"),
                                               table.at("status") == "synced"});
    for (const nlohmann::json& event : table.at("events")) {
      result.events.push_back({event.at("kind"), event.at("message")});
    }
    if (table.at("status") == "failed") {
      result.error = error_in(table);
    }
  }
  return report;
}

SharedWarehouse::Ask find_holder(const ProjectSettings& project, const Cancellation& cancellation) {
  const std::optional<ServeAddress> address = ServeAddress::find(project);
  if (!address || !address->holds_warehouse) {
    return {};
  }
  return [address, &cancellation](const GuestQuery& query) { ask(*address, query, cancellation); };
}

}  // namespace martsync
