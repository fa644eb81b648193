#include "report/transfer.h"

#include <fmt/format.h>

#include <array>

#include "martsync/error.h"

namespace martsync {
namespace {

using List = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

List list_of(const std::vector<std::string>& texts) {
  curl_slist* list = nullptr;
  for (const std::string& text : texts) {
    list = curl_slist_append(list, text.c_str());
  }
  return {list, curl_slist_free_all};
}

std::size_t discard(char* /*bytes*/, std::size_t size, std::size_t count, void* /*unused*/) {
  return size * count;
}

std::size_t give(char* buffer, std::size_t size, std::size_t count, void* text) {
  auto& rest = *static_cast<std::string_view*>(text);
  const std::size_t given = rest.copy(buffer, size * count);
  rest.remove_prefix(given);
  return given;
}

int is_cancelled(void* cancellation, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return static_cast<const Cancellation*>(cancellation)->requested() ? 1 : 0;
}

}  // namespace

Transfer::Transfer(const Cancellation& cancellation)
    : cancellation_(cancellation), curl_(curl_easy_init(), curl_easy_cleanup) {
  if (!curl_) {
    throw Error("libcurl did not start");
  }
}

void Transfer::post_json(const std::string& url, const std::string& json,
                         const std::string& token) {
  std::vector<std::string> lines{"Content-Type: application/json", "Expect:"};
  if (!token.empty()) {
    lines.push_back("Authorization: Bearer " + token);
  }
  const List headers = list_of(lines);
  prepare(url, "http,https");
  curl_easy_setopt(curl_.get(), CURLOPT_USERAGENT, "martsync");
  curl_easy_setopt(curl_.get(), CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl_.get(), CURLOPT_POSTFIELDS, json.c_str());
  perform(host_of(url));
  long status = 0;
  curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
  if (status / 100 != 2) {
    Error error(fmt::format("{} answered with the status {}", host_of(url), status));
    error.code = std::to_string(status);
    throw error;
  }
}

void Transfer::send_mail(const EmailSettings& email, const std::vector<std::string>& recipients,
                         const std::string& message, bool all) {
  CURL* curl = curl_.get();
  const List to = list_of(recipients);
  std::string_view rest = message;
  prepare(email.server, "smtp,smtps");
  curl_easy_setopt(curl, CURLOPT_USE_SSL, long{email.tls ? CURLUSESSL_ALL : CURLUSESSL_NONE});
  if (!email.ca_file.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, email.ca_file.c_str());
  }
  if (!email.user.empty()) {
    curl_easy_setopt(curl, CURLOPT_USERNAME, email.user.c_str());
    curl_easy_setopt(curl, CURLOPT_PASSWORD, email.password.c_str());
  }
  curl_easy_setopt(curl, CURLOPT_MAIL_FROM, email.from.c_str());
  curl_easy_setopt(curl, CURLOPT_MAIL_RCPT, to.get());
  curl_easy_setopt(curl, CURLOPT_MAIL_RCPT_ALLLOWFAILS, all ? 0L : 1L);
  curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
  curl_easy_setopt(curl, CURLOPT_READFUNCTION, give);
  curl_easy_setopt(curl, CURLOPT_READDATA, &rest);
  perform(host_of(email.server));
}

void Transfer::prepare(const std::string& url, const char* protocols) {
  CURL* curl = curl_.get();
  curl_easy_reset(curl);
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, protocols);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 10L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, 20L);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_cancelled);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &cancellation_);
}

void Transfer::perform(const std::string& host) {
  std::array<char, CURL_ERROR_SIZE> detail{};
  curl_easy_setopt(curl_.get(), CURLOPT_ERRORBUFFER, detail.data());
  const CURLcode code = curl_easy_perform(curl_.get());
  curl_easy_setopt(curl_.get(), CURLOPT_ERRORBUFFER, nullptr);
  if (code == CURLE_OK) {
    return;
  }
  cancellation_.check();
  Error error(
      fmt::format("{}: {}", host, detail[0] != '\0' ? detail.data() : curl_easy_strerror(code)));
  error.spreads = code != CURLE_SEND_ERROR;
  if (code == CURLE_USE_SSL_FAILED) {
    error.hint = "Use smtps://, or add tls: false to send without encryption.";
  } else if (code == CURLE_PEER_FAILED_VERIFICATION) {
    error.hint = "Its certificate must be for this name, and from an authority that is trusted.";
  }
  throw error;
}

std::string host_of(const std::string& url) {
  const std::size_t at = url.rfind('@');
  const std::size_t start = url.find("://") + 3;
  const std::size_t end = url.find_first_of("/?#", start);
  if (at != std::string::npos && at > end) {
    return "its host";  // What seems to be the host may be a part of a password.
  }
  const std::size_t from = at == std::string::npos ? start : at + 1;
  return url.substr(from, end - from);
}

}  // namespace martsync
