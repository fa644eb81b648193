#include "serve/query_route.h"

#include <array>
#include <fstream>

#include "data/json.h"
#include "report/text_forms.h"
#include "run/retry.h"

namespace martsync {
namespace {

namespace fs = std::filesystem;

class LineSink final : public TextSink {
 public:
  explicit LineSink(httplib::DataSink& out) : out_(out) {}

  void start(const std::vector<Heading>& headings) override {
    constexpr std::array forms{"text", "number", "boolean", "json"};
    nlohmann::json columns = nlohmann::json::array();
    for (const Heading& heading : headings) {
      columns.push_back(
          {{"name", heading.name}, {"form", forms.at(static_cast<std::size_t>(heading.form))}});
    }
    line({{"columns", std::move(columns)}});
  }
  void add(const TextRow& row) override { line(row); }

  void line(const nlohmann::json& json) {
    buffer_ += json_text(json) + "\n";
    if (buffer_.size() >= 1 << 16) {
      flush();
    }
  }
  void flush() {
    if (!buffer_.empty() && !out_.write(buffer_.data(), buffer_.size())) {
      throw Error("the client has gone");
    }
    buffer_.clear();
  }

 private:
  httplib::DataSink& out_;
  std::string buffer_;
};

void run(Service& service, const GuestQuery& query) {
  service.warehouse.borrow_for_long(*service.project.get())->query_for_guest(query);
}

bool stream_rows(Service& service, const std::string& sql, httplib::DataSink& out) {
  LineSink sink(out);
  const std::optional<Error> failure =
      failure_of([&] { run(service, {sql, &sink, "", [&] { return out.is_writable(); }}); });
  nlohmann::json last{{"ok", !failure}};
  if (failure) {
    last["error"] = {
        {"message", failure->message}, {"hint", failure->hint}, {"code", failure->code}};
  }
  if (failure_of([&] {
        sink.line(last);
        sink.flush();
      })) {
    return false;
  }
  out.done();
  return true;
}

void answer_parquet(Service& service, const std::string& sql, httplib::Response& response) {
  const fs::path folder = fs::temp_directory_path() / ("martsync-" + random_hex(8));
  fs::create_directory(folder);
  fs::permissions(folder, fs::perms::owner_all);
  const fs::path path = folder / "result.parquet";
  const std::optional<Error> failure = failure_of([&] { run(service, {sql, nullptr, path}); });
  const auto file = std::make_shared<std::ifstream>(path, std::ios::binary);
  const std::uintmax_t size = failure ? 0 : fs::file_size(path);
  fs::remove_all(folder);
  if (failure) {
    HttpServer::answer_error(response, *failure, 400);
    return;
  }
  response.set_content_provider(size, "application/vnd.apache.parquet",
                                [file](std::size_t, std::size_t, httplib::DataSink& out) {
                                  std::array<char, 1 << 16> piece{};
                                  const std::streamsize count =
                                      file->read(piece.data(), piece.size()).gcount();
                                  return count > 0 && out.write(piece.data(), count);
                                });
}

}  // namespace

void add_query_route(HttpServer& server, Service& service) {
  server.post("/api/query",
              [&service](const HttpServer::Request& request, HttpServer::Response& response,
                         const HttpServer::Body& body) {
                const std::string sql = HttpServer::read_all(body, 1 << 20);
                if (request.get_param_value("format") == "parquet") {
                  answer_parquet(service, sql, response);
                  return;
                }
                response.set_chunked_content_provider(
                    "application/x-ndjson", [&service, sql](std::size_t, httplib::DataSink& out) {
                      return stream_rows(service, sql, out);
                    });
              });
}

}  // namespace martsync
