#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "project/settings.h"

namespace martsync {

/// One entry under `schedules:`. It has `every` or `cron`.
struct Schedule {
  enum class Work : std::uint8_t { Sync, Verify, Repair };

  Mention name;  ///< What it does and when, in words. No two are alike.
  std::chrono::milliseconds every{0};
  std::string cron;
  std::string timezone;  ///< Empty for the project's.
  std::vector<Mention> select;
  bool full = false;
  Work work = Work::Sync;
};

struct EmailSettings {
  std::string server;  ///< smtp:// or smtps://, the host and the port; nothing secret.
  std::string user;
  std::string password;
  bool tls = true;  ///< Refuse to send without it.
  std::filesystem::path ca_file;
  std::string from;
  std::vector<std::string> to;
};

struct AlertSettings {
  std::optional<EmailSettings> email;
  std::vector<std::string> webhooks;  ///< Each is a secret, all but its host.
  std::int64_t max_log_bytes = std::int64_t{10} << 30;

  [[nodiscard]] bool any() const { return email || !webhooks.empty(); }
};

struct ServeSettings {
  std::string host = "127.0.0.1";  ///< An IPv6 address has no brackets here.
  int port = 8484;                 ///< 0 for any that is free.
  std::string token;               ///< Empty where `serve` is to make one.
  std::string url;                 ///< Where people reach the dashboard; no slash at the end.

  bool operator==(const ServeSettings&) const = default;
};

struct LineageSettings {
  std::string url;    ///< A secret, all but its host.
  std::string token;  ///< Sent as a bearer token.
  std::string job_namespace = "martsync";
};

}  // namespace martsync
