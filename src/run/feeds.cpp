#include "run/feeds.h"

#include <algorithm>

#include "data/digest.h"
#include "data/failpoint.h"
#include "run/retry.h"
#include "run/run.h"

namespace martsync {
namespace {

constexpr std::size_t id_digits = 8;

std::string name_of(Feeds::Method method) {
  return method == Feeds::Method::Log ? "log" : "trigger";
}
std::string label_start(Feeds::Method method) { return "feed:" + name_of(method) + ":"; }

/// The key that planning will choose, as far as the project file tells.
Followed followed(const TableRequest& request) {
  Followed table{request.table, {}};
  for (const Mention& mention : request.settings.key) {
    if (const Column* column = request.column(mention)) {
      table.key.push_back(column->name);
    }
  }
  if (table.key.empty() || table.key.size() != request.settings.key.size()) {
    table.key = request.table.key;
  }
  const std::vector<Mention>& listed = request.settings.columns;
  const auto is_left_out = [&](const std::string& name) {
    return request.excludes(name) ||
           (!listed.empty() && std::ranges::none_of(listed, [&](const Mention& mention) {
             return request.covers(mention, name);
           }));
  };
  if (std::ranges::any_of(table.key, is_left_out)) {
    table.key.clear();
  }
  return table;
}

}  // namespace

std::optional<Feeds::Method> feed_method(const TableRequest& request) {
  const Changes asked = request.settings.changes;
  if (request.table.form != SourceTable::Form::Table ||
      (asked != Changes::Log && asked != Changes::Trigger)) {
    return std::nullopt;
  }
  return asked == Changes::Log ? Feeds::Method::Log : Feeds::Method::Trigger;
}

Feeds::Feeds(const ProjectSettings& project, const SourceSettings& source, const States& states,
             Control& control)
    : source_(source), control_(control) {
  // A warehouse that is made anew takes over its old feed, and one that has moved keeps it.
  const Url& warehouse = project.warehouse;
  id_ = digest((warehouse.is_server() ? warehouse.shown : warehouse.address) + "\n" + source.name)
            .substr(0, id_digits);
  for (const auto& [target, state] : states) {
    if (const auto method = method_of(state.position); method && state.source == source.name) {
      id_ = state.position.substr(label_start(*method).size(), id_digits);
    }
  }
}

SourceOptions Feeds::source_options() const {
  return {source_.url, Survey{&source_}.connections(), source_.timeout, control_.cancellation};
}

ChangeFeed* Feeds::open(Method method) {
  if (!feeds_.contains(method)) {
    feeds_.emplace(method,
                   open_feed({source_options(), method, id_, source_.slot, source_.publication}));
  }
  return feeds_.at(method).get();
}

std::unique_ptr<Snapshot> Feeds::snapshot(const std::vector<SourceTable>& tables) {
  if (std::unique_ptr<Snapshot> cheap = open(attached_.at(0))->snapshot(tables)) {
    return cheap;
  }
  reopened_ = open_source(source_options());
  const std::vector<SourceTable> there = reopened_->tables();
  for (const SourceTable& table : tables) {
    if (!std::ranges::contains(there, table.name, &SourceTable::name)) {
      throw Error("the source no longer has " + table.name.text());
    }
  }
  return reopened_->snapshot(tables);
}

bool Feeds::have_news(const std::vector<TableRequest*>& tables) {
  // Each is asked, as some take the question to mean that a read follows.
  return std::ranges::count_if(attached_, [&](Method method) {
           return std::ranges::any_of(
                      tables,
                      [&](const TableRequest* table) { return feed_method(*table) == method; }) &&
                  open(method)->has_news();
         }) > 0;
}

ChangeFeed::Faults Feeds::attach(const std::vector<TableRequest*>& chosen,
                                 const std::vector<TableRequest*>& selected, bool pretend) {
  ChangeFeed::Faults faults;
  for (const Feeds::Method method : methods) {
    std::vector<Followed> tables;
    std::vector<TableName> others;
    for (const TableRequest* request : selected) {
      if (feed_method(*request) != method) {
        continue;
      }
      if (std::ranges::contains(chosen, request) && !request->table.fault) {
        tables.push_back(followed(*request));
      } else {
        others.push_back(request->table.name);
      }
    }
    if (tables.empty()) {
      continue;
    }
    const std::optional<Error> failure = failure_of([&] {
      ChangeFeed* feed = open(method);
      if (feed == nullptr) {
        throw Error(source_.url.shown + " is of a kind that has no changes: " + name_of(method),
                    "Leave changes out: auto is exact for every source.");
      }
      faults.merge(pretend ? feed->check(tables) : feed->attach(tables, others));
      if (!pretend && std::ranges::any_of(tables, [&](const Followed& table) {
            return !faults.contains(table.table.name);
          })) {
        attached_.push_back(method);
      }
    });
    if (failure && (failure->spreads || failure->cause == Error::Cause::Cancelled)) {
      throw Error(*failure);
    }
    for (const Followed& table : failure ? tables : std::vector<Followed>{}) {
      faults.emplace(table.table.name, failure.value());
    }
  }
  return faults;
}

std::vector<std::string> Feeds::detach_unused(const std::vector<TableRequest*>& selected,
                                              const States& states) {
  std::vector<std::string> lines;
  for (const Feeds::Method method : methods) {
    const bool was_used = std::ranges::any_of(states, [&](const auto& entry) {
      return entry.second.source == source_.name && method_of(entry.second.position) == method;
    });
    const bool is_used = std::ranges::any_of(
        selected, [&](const TableRequest* request) { return feed_method(*request) == method; });
    const std::optional<Error> failure = failure_of([&] {
      if (ChangeFeed* feed = was_used && !is_used ? open(method) : nullptr) {
        std::ranges::move(feed->detach(false), std::back_inserter(lines));
        feeds_.erase(method);
      }
    });
    if (failure) {
      feeds_.erase(method);
      lines.push_back("run martsync detach, as this run could not: " + failure->text());
    }
  }
  return lines;
}

void Feeds::acknowledge(const std::vector<TableRequest*>& selected, const States& states) {
  for (const Feeds::Method method : attached_) {
    ChangeFeed::Positions positions;
    for (const TableRequest* request : selected) {
      const auto state = states.find(request->target);
      if (feed_method(*request) == method && state != states.end() && !state->second.error) {
        if (std::string position = unlabelled(method, state->second.position); !position.empty()) {
          positions.emplace(request->table.name, std::move(position));
        }
      }
    }
    failpoint("before_acknowledge");
    open(method)->acknowledge(positions);
  }
}

std::optional<std::int64_t> Feeds::log_bytes() {
  std::optional<std::int64_t> sum;
  for (const auto& [method, feed] : feeds_) {
    if (const std::optional<std::int64_t> bytes = feed ? feed->log_bytes() : std::nullopt) {
      sum = sum.value_or(0) + *bytes;
    }
  }
  return sum;
}

std::string Feeds::labelled(Feeds::Method method, const std::string& position) const {
  return label_start(method) + id_ + " " + position;
}

std::string Feeds::unlabelled(Feeds::Method method, const std::string& stored) const {
  const std::string label = labelled(method, "");
  return stored.starts_with(label) ? stored.substr(label.size()) : "";
}

std::optional<Feeds::Method> Feeds::method_of(const std::string& stored) {
  for (const Feeds::Method method : methods) {
    const std::size_t start = label_start(method).size();
    if (stored.starts_with(label_start(method)) &&
        stored.find_first_not_of("0123456789abcdef", start) == start + id_digits) {
      return method;
    }
  }
  return std::nullopt;
}

std::map<std::string, std::int64_t> log_held(const ProjectSettings& project, const States& states,
                                             Control& control) {
  std::map<std::string, std::int64_t> held;
  for (SourceSettings source : project.sources) {
    source.timeout = std::min<std::chrono::milliseconds>(source.timeout, std::chrono::seconds(2));
    Feeds feeds(project, source, states, control);
    failure_of([&] {
      for (const auto& [target, state] : states) {
        if (const auto method = Feeds::method_of(state.position);
            method && state.source == source.name) {
          feeds.open(*method);
        }
      }
      if (const std::optional<std::int64_t> bytes = feeds.log_bytes()) {
        held[source.name] = *bytes;
      }
    });
  }
  return held;
}

}  // namespace martsync
