#pragma once

#include <curl/curl.h>

#include <memory>
#include <string>
#include <vector>

#include "martsync/cancellation.h"
#include "project/service_settings.h"

namespace martsync {

/// Sends messages out, one at a time, each within a bounded time. A failure is an Error that names
/// the host and nothing secret; it `spreads` if the host itself is the trouble.
class Transfer {
 public:
  explicit Transfer(const Cancellation& cancellation);

  /// Anything but a 2xx is a failure. `token` may be empty.
  void post_json(const std::string& url, const std::string& json, const std::string& token = {});
  /// Succeeds if the server takes it for any of the recipients, unless it must for `all`.
  void send_mail(const EmailSettings& email, const std::vector<std::string>& recipients,
                 const std::string& message, bool all = false);

 private:
  void prepare(const std::string& url, const char* protocols);
  void perform(const std::string& host);

  const Cancellation& cancellation_;
  std::unique_ptr<CURL, void (*)(CURL*)> curl_;
};

/// The part of a URL that may be shown: its host, and its port if it has one.
std::string host_of(const std::string& url);

}  // namespace martsync
