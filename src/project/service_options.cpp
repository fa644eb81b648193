#include "project/service_options.h"

#include <algorithm>

#include "data/server_url.h"
#include "data/sql_text.h"
#include "project/cron.h"
#include "project/option.h"
#include "project/quantities.h"
#include "project/text_file.h"

namespace martsync {
namespace {

bool is_visible_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

std::string read_cron(const Value& value) {
  const std::string text = value.text();
  try {
    if (!Cron(text).next(now(), "UTC")) {
      throw Error("cron names a day that never comes");
    }
  } catch (const Error& fault) {
    throw value.error(fault.message);
  }
  return std::string(trimmed(text));
}

const Options<Schedule>& schedule_options() {
  static const Options<Schedule> options{
      {"every", ValueForm::Text, "It is the time from one run's start to the next, such as 15m.",
       [](const Value& v) { return set(&Schedule::every, read_period(v)); }},
      {"cron", ValueForm::Text, R"(It is a crontab line in quotes, such as "0 2 * * sun".)",
       [](const Value& v) { return set(&Schedule::cron, read_cron(v)); }},
      {"timezone", ValueForm::Text, "It is the zone of cron's times, such as Europe/Berlin.",
       [](const Value& v) { return set(&Schedule::timezone, v.timezone()); }},
      {"select", ValueForm::List, "It lists the tables to run, by name or glob.",
       [](const Value& v) { return set(&Schedule::select, v.one_or_more_mentions()); }},
      flag_option("full", &Schedule::full, "It makes each run a reload."),
      choice_option("verify", &Schedule::work,
                    "It is true to compare with the source, or repair to mend as well.",
                    Choices<Schedule::Work>{{"true", Schedule::Work::Verify},
                                            {"repair", Schedule::Work::Repair},
                                            {"false", Schedule::Work::Sync}}),
  };
  return options;
}

std::string in_words(const Schedule& schedule, const Value& item) {
  std::string text = schedule.work == Schedule::Work::Repair   ? "repair"
                     : schedule.work == Schedule::Work::Verify ? "verify"
                     : schedule.full                           ? "reload"
                                                               : "sync";
  if (!schedule.select.empty()) {
    text += " " + join(schedule.select, ", ", [](const Mention& name) { return name.text; });
  }
  for (const Value& entry : item.entries()) {
    if (entry.key().text == "every") {
      return text + " every " + entry.text();
    }
  }
  return text + " at " + schedule.cron + (schedule.timezone.empty() ? "" : " " + schedule.timezone);
}

Schedule read_schedule(const Value& item) {
  Schedule schedule = read_settings(item, schedule_options());
  if (schedule.cron.empty() == (schedule.every.count() == 0)) {
    throw item.error("a schedule takes either every or cron");
  }
  if (schedule.cron.empty() && !schedule.timezone.empty()) {
    throw item.error("timezone is for cron alone", "For a time of day, use cron.");
  }
  if (schedule.full && schedule.work != Schedule::Work::Sync) {
    throw item.error("a schedule takes full or verify, not both", "Make two schedules of it.");
  }
  schedule.name = {in_words(schedule, item), item.key().place};
  return schedule;
}

std::string read_address(const Value& value) {
  std::string address(trimmed(value.text()));
  if (!is_visible_ascii(address) || address.find_first_of("<>(),;:\\\"[]") != std::string::npos ||
      std::ranges::count(address, '@') != 1 || address.starts_with('@') || address.ends_with('@')) {
    throw value.error("an email address must be a bare NAME@DOMAIN",
                      "Write several as a list: [a@example.com, b@example.com].");
  }
  return address;
}

Edit<EmailSettings> read_smtp(const Value& value) {
  const std::string text(trimmed(value.text()));
  const std::size_t start = text.find("://");
  const std::string scheme = lower_case(text.substr(0, start));
  const std::size_t at = text.rfind('@');
  std::string host =
      start == std::string::npos ? "" : text.substr(at == std::string::npos ? start + 3 : at + 1);
  host.resize(host.size() - (host.ends_with('/') ? 1 : 0));
  // What is not a port may be a password whose host was left out.
  const std::size_t colon = host.find(':', host.starts_with('[') ? host.find(']') : 0);
  if ((scheme != "smtp" && scheme != "smtps") || host.empty() || !is_visible_ascii(host) ||
      host.find_first_of("/?#") != std::string::npos ||
      (colon != std::string::npos && !parse_count(host.substr(colon + 1)))) {
    throw value.error("smtp must be smtps://[USER:PASSWORD@]HOST[:PORT], or the same with smtp://");
  }
  const std::string login = at == std::string::npos ? "" : text.substr(start + 3, at - start - 3);
  return [server = scheme + "://" + host, login](EmailSettings& email) {
    const std::size_t end = login.find(':');
    email.server = server;
    email.user = url_unescaped(login.substr(0, end));
    email.password = end == std::string::npos ? "" : url_unescaped(login.substr(end + 1));
  };
}

const Options<EmailSettings>& email_options() {
  using Email = EmailSettings;
  static const Options<Email> options{
      {"smtp", ValueForm::Text, "It is the mail server, such as smtps://etl:${PASSWORD}@host.",
       read_smtp},
      {"from", ValueForm::Text, "It is the sender's address.",
       [](const Value& v) { return set(&Email::from, read_address(v)); }},
      {"to", ValueForm::List, "It lists the addresses that get every alert.",
       [](const Value& v) { return set(&Email::to, read_addresses(v)); }},
      flag_option("tls", &Email::tls, "It is false for an smtp:// server that has no STARTTLS."),
      {"ca_file", ValueForm::Text, "It names the certificates to trust for the mail server.",
       [](const Value& v) {
         return set(&Email::ca_file, std::filesystem::absolute(v.folder() / v.text()));
       }},
  };
  return options;
}

EmailSettings read_email(const Value& value) {
  EmailSettings email = read_settings(value, email_options());
  if (email.server.empty() || email.from.empty() || email.to.empty()) {
    throw value.error("email needs smtp, from and to");
  }
  return email;
}

std::string read_http_url(const Value& value) {
  std::string url(trimmed(value.text()));
  if (!(url.starts_with("http://") || url.starts_with("https://")) || url.ends_with("://") ||
      !is_visible_ascii(url)) {
    throw value.error("this must be an http:// or https:// URL");
  }
  return url;
}

std::string read_token(const Value& value) {
  std::string token(trimmed(value.text()));
  if (!is_visible_ascii(token)) {
    throw value.error("a token must be of letters, digits and punctuation, with no spaces");
  }
  return token;
}

const Options<AlertSettings>& alert_options() {
  static const Options<AlertSettings> options{
      {"email", keys_of(email_options()), "Write it as {smtp: URL, from: ADDRESS, to: [ADDRESS]}.",
       [](const Value& v) { return set(&AlertSettings::email, read_email(v)); }},
      {"webhook", ValueForm::List, "It is a URL to post alerts to, or a list of them.",
       [](const Value& v) {
         std::vector<std::string> urls;
         std::ranges::transform(v.items(), std::back_inserter(urls), read_http_url);
         return set(&AlertSettings::webhooks, urls);
       }},
      {"max_log", ValueForm::Text, "It is how much change log a source may hold for martsync.",
       [](const Value& v) {
         const std::optional<std::int64_t> bytes = parse_size(v.text());
         if (!bytes) {
           throw v.must_be("a size with its unit (B, KB, MB, GB or TB), such as 10GB");
         }
         return set(&AlertSettings::max_log_bytes, *bytes);
       }},
  };
  return options;
}

Edit<ServeSettings> read_listen(const Value& value) {
  const std::string text(trimmed(value.text()));
  const std::size_t colon = text.rfind(':');
  std::string host = text.substr(0, colon);
  const bool in_brackets = host.starts_with('[') && host.ends_with(']');
  host = in_brackets ? host.substr(1, host.size() - 2) : host;
  const std::int64_t port =
      colon == std::string::npos ? -1 : parse_count(text.substr(colon + 1)).value_or(-1);
  if (host.empty() || (!in_brackets && host.find_first_of(":/") != std::string::npos) || port < 0 ||
      port > 65535) {
    throw value.must_be("HOST:PORT");
  }
  return [host, port](ServeSettings& serve) {
    serve.host = host;
    serve.port = static_cast<int>(port);
  };
}

const Options<ServeSettings>& serve_options() {
  static const Options<ServeSettings> options{
      {"listen", ValueForm::Text, R"(It is the address to listen on, such as "127.0.0.1:8484".)",
       read_listen},
      {"token", ValueForm::Text,
       "It is the secret that clients send, best given as ${MARTSYNC_TOKEN}.",
       [](const Value& v) { return set(&ServeSettings::token, read_token(v)); }},
      {"url", ValueForm::Text, "It is where people reach the dashboard, for the links in alerts.",
       [](const Value& v) {
         std::string url = read_http_url(v);
         if (url.find_first_of("@?#") != std::string::npos) {
           throw v.error("url goes into alerts, so it can have no login, ? or #");
         }
         return set(&ServeSettings::url, url.erase(url.find_last_not_of('/') + 1));
       }},
  };
  return options;
}

const Options<LineageSettings>& lineage_options() {
  using Lineage = LineageSettings;
  static const Options<Lineage> options{
      {"url", ValueForm::Text,
       "It is the whole URL to post to, such as http://host/api/v1/lineage.",
       [](const Value& v) { return set(&Lineage::url, read_http_url(v)); }},
      {"token", ValueForm::Text, "It is sent as a bearer token.",
       [](const Value& v) { return set(&Lineage::token, read_token(v)); }},
      {"namespace", ValueForm::Text, "It is the namespace of martsync's jobs.",
       [](const Value& v) { return set(&Lineage::job_namespace, v.text()); }},
  };
  return options;
}

}  // namespace

Syntax schedules_syntax() { return {ValueForm::List, keys_of(schedule_options())}; }
Syntax alerts_syntax() { return keys_of(alert_options()); }
Syntax serve_syntax() { return keys_of(serve_options()); }
Syntax openlineage_syntax() { return text_or(keys_of(lineage_options())); }

std::vector<Schedule> read_schedules(const Value& value) {
  std::vector<Schedule> schedules;
  for (const Value& item : value.items()) {
    Schedule schedule = read_schedule(item);
    if (std::ranges::any_of(schedules, [&](const Schedule& other) {
          return other.name.text == schedule.name.text;
        })) {
      throw item.error("this schedule repeats an earlier one", "Remove it.");
    }
    schedules.push_back(std::move(schedule));
  }
  return schedules;
}

AlertSettings read_alerts(const Value& value) { return read_settings(value, alert_options()); }

ServeSettings read_serve(const Value& value) { return read_settings(value, serve_options()); }

LineageSettings read_openlineage(const Value& value) {
  LineageSettings lineage = value.is_text() ? LineageSettings{read_http_url(value)}
                                            : read_settings(value, lineage_options());
  if (lineage.url.empty()) {
    throw value.error("openlineage has no url");
  }
  return lineage;
}

std::vector<std::string> read_addresses(const Value& value) {
  std::vector<std::string> addresses;
  std::ranges::transform(value.items(), std::back_inserter(addresses), read_address);
  return addresses;
}

std::chrono::milliseconds read_period(const Value& value) {
  if (value.duration() < std::chrono::seconds(1)) {
    throw value.must_be("1s or more");
  }
  return value.duration();
}

}  // namespace martsync
