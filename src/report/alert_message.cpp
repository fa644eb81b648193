#include "report/alert_message.h"

#include <fmt/chrono.h>
#include <unistd.h>

#include <array>
#include <span>

#include "data/figures.h"
#include "data/json.h"
#include "data/server_url.h"
#include "data/sql_text.h"
#include "report/assets.h"
#include "report/text_forms.h"

namespace martsync {
namespace {

constexpr std::size_t most_in_a_mail = 50;
constexpr std::size_t most_in_a_chat = 10;

std::string machine_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

/// Valid UTF-8 of a bounded length, that can neither end a line nor steer a terminal.
std::string one_line(const std::string& text, std::size_t most = 1000) {
  std::string line = as_utf8(text);
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return line.size() > most ? shortened(line, most) + "..." : line;
}

/// A header's value. Anything that a reader could take for more than text is encoded.
std::string header_text(std::string text) {
  constexpr std::size_t longest_word = 42;
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }) &&
      !text.contains("=?")) {
    return text;
  }
  std::vector<std::string> words;
  while (!text.empty()) {
    const std::string part = shortened(text, longest_word);
    words.push_back("=?UTF-8?B?" + to_base64(part) + "?=");
    text.erase(0, part.size());
  }
  return join(words, "\r\n ");
}

std::string mime_part(const char* type, std::string_view content) {
  constexpr std::size_t bytes_in_a_line = 57;
  std::string lines;
  for (const char c : content) {
    lines += c == '\n' ? "\r\n" : std::string(1, c);
  }
  std::string part = fmt::format(
      "--=_part\r\nContent-Type: {}; charset=utf-8\r\nContent-Transfer-Encoding: base64\r\n\r\n",
      type);
  for (std::size_t first = 0; first < lines.size(); first += bytes_in_a_line) {
    part += to_base64(std::string_view(lines).substr(first, bytes_in_a_line)) + "\r\n";
  }
  return part;
}

Instant time_of(const Alert& alert) { return Instant(std::chrono::microseconds(alert.at)); }

struct Look {
  const char* word;
  const char* colour;
};

Look look_of(const Alert& alert) {
  constexpr std::array looks{Look{"ALERT", "#c62f3b"}, Look{"RESOLVED", "#14804a"},
                             Look{"NOTICE", "#a15c07"}};
  return looks.at(static_cast<std::size_t>(alert.state));
}

}  // namespace

AlertMessage::AlertMessage(const ProjectSettings& project, std::string dashboard,
                           std::vector<Alert> alerts)
    : place_(fmt::format("{} on {}", project_title(project), machine_name())),
      dashboard_(std::move(dashboard)),
      alerts_(std::move(alerts)) {
  std::ranges::stable_sort(alerts_, {}, [](const Alert& alert) {
    return alert.state == Alert::State::Firing ? 0 : alert.state == Alert::State::Notice ? 1 : 2;
  });
}

std::string AlertMessage::as_mail(const std::string& from,
                                  const std::vector<std::string>& to) const {
  const std::time_t today = std::time(nullptr);
  return fmt::format(
      "From: martsync <{}>\r\nTo: {}\r\nSubject: {}\r\nDate: {:%a, %d %b %Y %H:%M:%S} +0000\r\n"
      "Message-ID: <{}{}>\r\nAuto-Submitted: auto-generated\r\nMIME-Version: 1.0\r\n"
      "Content-Type: multipart/alternative; boundary=\"=_part\"\r\n\r\n{}{}--=_part--\r\n",
      from, join(to, ",\r\n "), header_text(subject()), fmt::gmtime(today), random_hex(16),
      from.substr(from.find('@')), mime_part("text/plain", text(most_in_a_mail)),
      mime_part("text/html", html()));
}

std::string AlertMessage::as_json() const {
  nlohmann::json alerts = nlohmann::json::array();
  for (const Alert& alert : alerts_) {
    nlohmann::json& item = alerts.emplace_back(alert);
    item["at"] = to_iso(time_of(alert));
    item["run_id"] = alert.run_id == 0 ? nlohmann::json() : nlohmann::json(alert.run_id);
    item["where"] = place_;
    item["link"] = link(alert);
  }
  // Slack reads <...> as a mention or a link, even with its markup off.
  return json_text({{"text", html_escaped(text(most_in_a_chat), true)},
                    {"mrkdwn", false},
                    {"unfurl_links", false},
                    {"alerts", std::move(alerts)}});
}

std::string AlertMessage::subject() const {
  const Alert& first = alerts_.front();
  return fmt::format("[martsync] {}: {}{}", look_of(first).word, one_line(first.what, 150),
                     alerts_.size() > 1 ? fmt::format(" (and {} more)", alerts_.size() - 1) : "");
}

std::string AlertMessage::link(const Alert& alert) const {
  if (alert.run_id != 0) {
    return fmt::format("{}/#/runs/{}", dashboard_, alert.run_id);
  }
  return dashboard_ + (alert.kind == "stale" ? "/#/tables/" + url_escaped(alert.name) : "/");
}

std::vector<std::pair<std::string, std::string>> AlertMessage::facts(const Alert& alert) const {
  return {{"Where", one_line(alert.name + ", in " + place_)},
          {"When", to_text(time_of(alert)).substr(0, sizeof "2000-01-01 00:00:00" - 1) + " UTC"},
          {"Why", one_line(alert.why)},
          {"To do", one_line(alert.to_do)}};
}

std::string AlertMessage::text(std::size_t most) const {
  std::vector<std::string> paragraphs;
  for (const Alert& alert : std::span(alerts_).first(std::min(most, alerts_.size()))) {
    std::string& lines =
        paragraphs.emplace_back(fmt::format("{}: {}\n", look_of(alert).word, one_line(alert.what)));
    for (const auto& [label, fact] : facts(alert)) {
      lines += fmt::format("{}: {}\n", label, fact);
    }
    lines += link(alert) + "\n";
  }
  if (alerts_.size() > most) {
    paragraphs.push_back(fmt::format("And {} more: {}/\n", alerts_.size() - most, dashboard_));
  }
  return join(paragraphs, "\n");
}

std::string AlertMessage::html() const {
  std::string cards;
  for (const Alert& alert : std::span(alerts_).first(std::min(most_in_a_mail, alerts_.size()))) {
    const std::string rows = join(facts(alert), "", [](const auto& fact) {
      return fmt::format(fmt::runtime(asset("mail_fact.html")), fmt::arg("label", fact.first),
                         fmt::arg("fact", html_escaped(fact.second)));
    });
    cards +=
        fmt::format(fmt::runtime(asset("mail_alert.html")), fmt::arg("word", look_of(alert).word),
                    fmt::arg("colour", look_of(alert).colour),
                    fmt::arg("what", html_escaped(one_line(alert.what))), fmt::arg("facts", rows),
                    fmt::arg("link", html_escaped(link(alert))),
                    fmt::arg("action", alert.run_id != 0 ? "See the run" : "Open the dashboard"));
  }
  const std::size_t more = alerts_.size() - std::min(most_in_a_mail, alerts_.size());
  return fmt::format(fmt::runtime(asset("mail.html")), fmt::arg("alerts", cards),
                     fmt::arg("more", more == 0 ? "" : fmt::format("And {} more. ", more)),
                     fmt::arg("place", html_escaped(one_line(place_))));
}

std::string project_title(const ProjectSettings& project) {
  if (project.file.empty()) {
    return project.warehouse.database_name();
  }
  const std::filesystem::path file = std::filesystem::absolute(project.file).lexically_normal();
  return file.stem() == "martsync" ? file.parent_path().filename() : file.stem();
}

std::string dashboard_url(const ServeSettings& serve, int port) {
  if (!serve.url.empty()) {
    return serve.url;
  }
  const bool is_any = serve.host == "0.0.0.0" || serve.host == "::";
  const bool is_ipv6 = serve.host.contains(':');
  return fmt::format("http://{}:{}",
                     is_any    ? machine_name()
                     : is_ipv6 ? "[" + serve.host + "]"
                               : serve.host,
                     port);
}

}  // namespace martsync
