#pragma once

#include <string>
#include <vector>

#include "project/project_settings.h"
#include "report/alert.h"

namespace martsync {

/// Alerts that go out together, in the forms that people and programs take. Names and errors stay
/// text in each.
class AlertMessage {
 public:
  /// `dashboard` is the URL that links start with. There is at least one alert.
  AlertMessage(const ProjectSettings& project, std::string dashboard, std::vector<Alert> alerts);

  /// A whole mail, with its headers, as plain text and as HTML.
  [[nodiscard]] std::string as_mail(const std::string& from,
                                    const std::vector<std::string>& to) const;
  /// `text` is for Slack and its like, and `alerts` for programs.
  [[nodiscard]] std::string as_json() const;

 private:
  [[nodiscard]] std::string subject() const;
  [[nodiscard]] std::string link(const Alert& alert) const;
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> facts(const Alert& alert) const;
  [[nodiscard]] std::string text(std::size_t most) const;
  [[nodiscard]] std::string html() const;

  std::string place_;
  std::string dashboard_;
  std::vector<Alert> alerts_;
};

/// What people call a project: its file's name, or its folder's where that is the usual one.
std::string project_title(const ProjectSettings& project);

/// Where people reach the dashboard of `serve`, if it listens on `port`.
std::string dashboard_url(const ServeSettings& serve, int port);

}  // namespace martsync
