#include "report/alerter.h"

#include <set>

#include "data/digest.h"
#include "data/json.h"
#include "data/sql_text.h"
#include "report/alert_message.h"
#include "report/transfer.h"
#include "run/retry.h"
#include "state/local_file.h"

namespace martsync {
namespace {

/// Alerts on their way by one channel.
struct Letter {
  std::string channel;  ///< "email", "email ADDRESS" for an owner, or "webhook DIGEST".
  std::vector<Alert> alerts;
  std::string failure{};
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Letter, channel, alerts, failure)

struct Ledger {
  Faults faults;
  std::vector<Letter> outbox;
  bool alerting = false;

  static Ledger from(const nlohmann::json& json) {
    try {
      return {{json.at("open"), json.at("told")}, json.at("outbox"), json.at("alerting")};
    } catch (const nlohmann::json::exception&) {
      return {};
    }
  }
  [[nodiscard]] std::string text() const {
    return json_text(
        {{"open", faults.open}, {"told", faults.told}, {"outbox", outbox}, {"alerting", alerting}});
  }

  /// Alerts join those that wait for the same channel, and the oldest make room.
  void post(const std::string& channel, const Alert& alert) {
    constexpr std::size_t most = 5000;
    auto letter = std::ranges::find(outbox, channel, &Letter::channel);
    if (letter == outbox.end()) {
      letter = outbox.insert(outbox.end(), Letter{channel});
    }
    letter->alerts.push_back(alert);
    if (letter->alerts.size() > most) {
      letter->alerts.erase(letter->alerts.begin());
    }
  }

  void post(const AlertSettings& settings, const Alert& alert) {
    for (const std::string& url : settings.webhooks) {
      post("webhook " + digest(url), alert);
    }
    if (!settings.email) {
      return;
    }
    post("email", alert);
    for (const std::string& owner : alert.owners) {
      if (!std::ranges::contains(settings.email->to, owner)) {
        post("email " + owner, alert);
      }
    }
  }
};

/// Does nothing for a channel that the project no longer has.
void send(Transfer& transfer, const ProjectSettings& project, const std::string& dashboard,
          const Letter& letter) {
  const AlertMessage message(project, dashboard, letter.alerts);
  const AlertSettings& settings = project.alerts;
  if (letter.channel.starts_with("email") && settings.email) {
    const std::vector<std::string> to = letter.channel == "email"
                                            ? settings.email->to
                                            : std::vector{letter.channel.substr(sizeof "email")};
    transfer.send_mail(*settings.email, to, message.as_mail(settings.email->from, to));
  }
  for (const std::string& url : settings.webhooks) {
    if (letter.channel == "webhook " + digest(url)) {
      transfer.post_json(url, message.as_json());
    }
  }
}

void send_all(const ProjectSettings& project, const std::string& dashboard,
              std::vector<Letter>& outbox, Control& control) {
  Transfer transfer(control.cancellation);
  std::optional<Error> mail_is_down;
  for (Letter& letter : outbox) {
    const bool is_mail = letter.channel.starts_with("email");
    const std::optional<Error> failure =
        is_mail && mail_is_down ? mail_is_down
                                : failure_of([&] { send(transfer, project, dashboard, letter); });
    if (!failure) {
      letter.alerts.clear();
      continue;
    }
    letter.failure = (is_mail ? letter.channel : "webhook") + ": " + failure->text();
    control.log("an alert could not be sent, and will be tried again: " + letter.failure);
    if (is_mail && failure->spreads) {
      mail_is_down = failure;
    }
  }
  std::erase_if(outbox, [](const Letter& letter) { return letter.alerts.empty(); });
}

}  // namespace

bool Alerter::update(const ProjectSettings& project, const std::string& dashboard,
                     const std::function<std::vector<Alert>(Faults&)>& judge) {
  const std::filesystem::path path = local_path(project.file, "alerts");
  if (std::error_code none;
      project.file.empty() || !(always_ || project.alerts.any() || exists(path, none))) {
    return true;
  }
  const auto complain = [&](const std::optional<Error>& failure) {
    if (failure) {
      control_.log("alerts: " + failure->text());
    }
  };
  bool sent = false;
  complain(failure_of([&] {
    std::optional<LockedFile> lock;
    // Without its file a fault may be told twice, which is better than not at all.
    failure_of([&] { lock.emplace(local_path(project.file, "alerts-lock"), true); });
    Ledger ledger =
        Ledger::from(unsaved_.empty() ? read_local(path) : nlohmann::json::parse(unsaved_));
    std::string saved = ledger.text();
    const auto save = [&] {
      if (const std::string text = ledger.text(); text != std::exchange(saved, text)) {
        const std::optional<Error> failure = failure_of([&] { write_local(path, text); });
        unsaved_ = failure ? text : "";
        complain(failure);
      }
    };
    // Nobody has heard of the faults from before the project had alerts.
    if (!std::exchange(ledger.alerting, project.alerts.any()) && ledger.alerting) {
      ledger.faults.open.clear();
    }
    for (const Alert& alert : judge(ledger.faults)) {
      ledger.post(project.alerts, alert);
    }
    save();
    if (!ledger.outbox.empty()) {
      send_all(project, dashboard, ledger.outbox, control_);
      save();
    }
    sent = ledger.outbox.empty();
  }));
  return sent;
}

std::vector<Finding> Alerter::try_out(const ProjectSettings& project) {
  if (!project.alerts.any()) {
    return {
        {"alerts", false, "the project has none", "Add alerts: with email or webhook under it."}};
  }
  const AlertMessage message(
      project, dashboard_url(project.serve, project.serve.port),
      {{"trial", "alerts", Alert::State::Notice, "This is a trial",
        "someone ran martsync check --alerts", "Nothing.", now().time_since_epoch().count()}});
  Transfer transfer(control_.cancellation);
  std::vector<Finding> findings;
  const auto attempt = [&](const char* subject, const std::string& to,
                           const std::function<void()>& work) {
    const std::optional<Error> failure = failure_of(work);
    findings.push_back(failure ? Finding{subject, false, failure->message, failure->hint}
                               : Finding{subject, true, "a trial was sent to " + to});
  };
  if (const std::optional<EmailSettings>& email = project.alerts.email) {
    attempt("email", join(email->to), [&] {
      transfer.send_mail(*email, email->to, message.as_mail(email->from, email->to), true);
    });
  }
  for (const std::string& url : project.alerts.webhooks) {
    attempt("webhook", host_of(url), [&] { transfer.post_json(url, message.as_json()); });
  }
  return findings;
}

AlertStanding alert_standing(const ProjectSettings& project) {
  const Ledger ledger = Ledger::from(read_local(local_path(project.file, "alerts")));
  AlertStanding standing;
  for (const auto& [key, alert] : ledger.faults.open) {
    standing.open.push_back(alert);
  }
  std::set<std::string> failures;
  for (const Letter& letter : ledger.outbox) {
    failures.insert(letter.failure);
  }
  failures.erase("");
  standing.why_unsent = join(failures, "; ");
  return standing;
}

}  // namespace martsync
