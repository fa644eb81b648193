#pragma once

#include <httplib.h>

#include <functional>
#include <string>
#include <thread>

#include "martsync/error.h"
#include "project/service_settings.h"

namespace martsync {

/// The HTTP side of `serve`: who may ask, and how failures are answered. A handler that throws an
/// Error gives `{"ok": false, "error": {"message", "hint", "code"}}`.
class HttpServer {
 public:
  using Request = httplib::Request;
  using Response = httplib::Response;
  /// Reads the request's body piece by piece.
  using Body = httplib::ContentReader;

  /// Binds the address, but answers nothing yet.
  HttpServer(ServeSettings settings, std::string token);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  /// `path` is a regular expression, whose groups are in Request::matches. A GET needs the token
  /// only off loopback. A POST always needs it, and its body is not read without it.
  void get(const std::string& path, std::function<void(const Request&, Response&)> handler);
  void post(const std::string& path,
            std::function<void(const Request&, Response&, const Body&)> handler);

  /// Answers, on threads of its own, until `stop` or its end.
  void start();
  /// Waits for the handlers that run.
  void stop();

  [[nodiscard]] int port() const { return port_; }

  /// The whole of a body of at most `most` bytes.
  static std::string read_all(const Body& body, std::size_t most);
  static void answer_json(Response& response, const std::string& json, int status = 200);
  static void answer_error(Response& response, const Error& error, int status);

 private:
  /// Answers, and returns false, if the request may not go on.
  bool admit(const Request& request, Response& response) const;
  [[nodiscard]] bool has_token(const Request& request) const;

  ServeSettings settings_;
  std::string token_;
  httplib::Server server_;
  int port_;
  std::atomic<bool> ended_{false};
  std::thread thread_;
};

}  // namespace martsync
