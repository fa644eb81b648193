#include "serve/http_server.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "data/json.h"
#include "data/names.h"
#include "report/transfer.h"
#include "run/retry.h"

namespace martsync {
namespace {

/// `host` has no port and no brackets.
bool is_loopback(const std::string& host) {
  in_addr address{};
  return host == "localhost" || host == "::1" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

std::string without_port(const std::string& host) {
  return host.starts_with('[') ? host.substr(1, host.find(']') - 1)
                               : host.substr(0, host.find(':'));
}

/// The password of HTTP's Basic scheme.
std::string password_in(const std::string& encoded) {
  std::string login(encoded.size() + 3, '\0');
  if (EVP_DecodeBlock(reinterpret_cast<unsigned char*>(login.data()),
                      reinterpret_cast<const unsigned char*>(encoded.data()),
                      static_cast<int>(encoded.size())) < 0) {
    return "";
  }
  login.resize(login.find('\0'));
  return login.substr(login.find(':') + 1);
}

void answer_failure(httplib::Response& response, const std::function<void()>& work) {
  if (const std::optional<Error> failure = failure_of(work)) {
    const bool passes = failure->cause == Error::Cause::Cancelled || failure->code == "locked" ||
                        failure->retry != Error::Retry::Never;
    HttpServer::answer_error(response, *failure,
                             failure->cause == Error::Cause::Usage ? 400
                             : passes                              ? 503
                                                                   : 500);
  }
}

}  // namespace

HttpServer::HttpServer(ServeSettings settings, std::string token)
    : settings_(std::move(settings)), token_(std::move(token)) {
  constexpr std::size_t threads = 16;
  server_.new_task_queue = [] { return new httplib::ThreadPool(threads); };
  // The library would share the port with any other process that asks for it.
  server_.set_socket_options([](socket_t socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  // The unread body of a refused request must not be taken for the next request.
  server_.set_keep_alive_max_count(1);
  server_.set_tcp_nodelay(true);
  server_.set_read_timeout(30);
  server_.set_write_timeout(60);
  server_.set_default_headers(
      {{"Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"},
       {"X-Content-Type-Options", "nosniff"},
       {"Referrer-Policy", "no-referrer"},
       {"Cache-Control", "no-store"}});
  server_.set_pre_routing_handler([this](const Request& request, Response& response) {
    // The library compresses with Brotli at its slowest, and has no switch for that or for ranges.
    auto& changeable = const_cast<Request&>(request);  // NOLINT(*-const-cast)
    changeable.headers.erase("Accept-Encoding");
    changeable.ranges.clear();
    return admit(request, response) ? httplib::Server::HandlerResponse::Unhandled
                                    : httplib::Server::HandlerResponse::Handled;
  });
  errno = 0;
  port_ = settings_.port == 0 ? server_.bind_to_any_port(settings_.host)
          : server_.bind_to_port(settings_.host, settings_.port) ? settings_.port
                                                                 : -1;
  if (port_ < 0) {
    throw Error(fmt::format("cannot listen on {}:{}: {}", settings_.host, settings_.port,
                            errno == 0 ? "no such host" : std::generic_category().message(errno)),
                "Name another address: serve: {listen: HOST:PORT}");
  }
}

HttpServer::~HttpServer() { stop(); }

void HttpServer::get(const std::string& path,
                     std::function<void(const Request&, Response&)> handler) {
  server_.Get(path, [run = std::move(handler)](const Request& request, Response& response) {
    answer_failure(response, [&] { run(request, response); });
  });
}

void HttpServer::post(const std::string& path,
                      std::function<void(const Request&, Response&, const Body&)> handler) {
  server_.Post(path, [run = std::move(handler)](const Request& request, Response& response,
                                                const Body& body) {
    answer_failure(response, [&] {
      if (request.is_multipart_form_data()) {
        throw Error::usage("the body must be the data itself, not a form");
      }
      run(request, response, body);
    });
  });
}

void HttpServer::start() {
  thread_ = std::thread([this] {
    server_.listen_after_bind();
    ended_ = true;
  });
  // Until then, the library would ignore a stop.
  while (!server_.is_running() && !ended_) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void HttpServer::stop() {
  if (thread_.joinable()) {
    server_.stop();
    thread_.join();
  }
}

std::string HttpServer::read_all(const Body& body, std::size_t most) {
  std::string text;
  if (!body([&](const char* bytes, std::size_t count) {
        text.append(bytes, count);
        return text.size() <= most;
      })) {
    throw Error::usage(text.size() > most ? "the request is too long: the limit is " +
                                                std::to_string(most >> 10) + " KiB"
                                          : "the request was cut short");
  }
  return text;
}

void HttpServer::answer_json(Response& response, const std::string& json, int status) {
  response.status = status;
  response.set_content(json + "\n", "application/json");
}

void HttpServer::answer_error(Response& response, const Error& error, int status) {
  answer_json(
      response,
      json_text(
          {{"ok", false},
           {"error", {{"message", error.message}, {"hint", error.hint}, {"code", error.code}}}}),
      status);
}

bool HttpServer::admit(const Request& request, Response& response) const {
  const std::string host = lower_case(request.get_header_value("Host"));
  const std::string own_host = settings_.url.empty() ? "" : lower_case(host_of(settings_.url));
  const bool listens_near = is_loopback(settings_.host);
  const bool named_near = is_loopback(without_port(host));
  // A page whose name has been pointed at 127.0.0.1 still sends that name.
  if (listens_near && !named_near && (own_host.empty() || host != own_host)) {
    answer_error(response, Error("this Host is not served", "Name it in serve: {url: ...}."), 403);
    return false;
  }
  if (const std::string origin = lower_case(request.get_header_value("Origin"));
      request.has_header("Origin") && origin != "http://" + host && origin != "https://" + host &&
      (own_host.empty() || !(lower_case(settings_.url) + "/").starts_with(origin + "/"))) {
    answer_error(response, Error("requests from other sites are refused"), 403);
    return false;
  }
  // A proxy that is named, or that names itself, brings requests from off loopback.
  const bool proxied = (!own_host.empty() && !is_loopback(without_port(own_host))) ||
                       request.has_header("X-Forwarded-For") || request.has_header("Forwarded");
  const bool only_looks = request.method == "GET" || request.method == "HEAD";
  if ((!listens_near || proxied || !only_looks) && !has_token(request)) {
    response.set_header("WWW-Authenticate", only_looks ? R"(Basic realm="martsync")" : "Bearer");
    answer_error(response,
                 Error("this needs the token",
                       "Send Authorization: Bearer TOKEN. In a browser, give it as the password."),
                 401);
    return false;
  }
  return true;
}

bool HttpServer::has_token(const Request& request) const {
  const std::string header = request.get_header_value("Authorization");
  const std::size_t space = header.find(' ');
  const std::string scheme = lower_case(header.substr(0, space));
  const std::string rest = header.substr(space + 1);
  // A browser repeats a password unasked, so that form can only look.
  const std::string given = scheme == "bearer"                              ? rest
                            : scheme == "basic" && request.method != "POST" ? password_in(rest)
                                                                            : "";
  return given.size() == token_.size() &&
         CRYPTO_memcmp(given.data(), token_.data(), given.size()) == 0;
}

}  // namespace martsync
