#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/change_feed.h"
#include "load/request.h"
#include "project/project_settings.h"
#include "run/control.h"
#include "state/table_state.h"

namespace martsync {

/// The feed that a table follows, if any. A view or a query has none, whatever its settings say.
std::optional<FeedOptions::Method> feed_method(const TableRequest& request);

/// The feeds of one source, each opened when it is first needed. In the warehouse, a position is
/// the feed's own behind a label that says which feed that is.
class Feeds {
 public:
  using Method = FeedOptions::Method;
  static constexpr std::array<Method, 2> methods{Method::Log, Method::Trigger};

  /// `states` are the warehouse's, for the feed that its tables have followed so far.
  Feeds(const ProjectSettings& project, const SourceSettings& source, const States& states,
        Control& control);

  /// Null where the engine has none.
  ChangeFeed* open(Method method);
  /// Whether the feed of any of these attached tables has news.
  bool have_news(const std::vector<TableRequest*>& tables);

  /// Sets up the feeds of `chosen`, or with `pretend` only checks that it could. Returns the faults
  /// by source table. `selected` are all that the project wants of the source.
  ChangeFeed::Faults attach(const std::vector<TableRequest*>& chosen,
                            const std::vector<TableRequest*>& selected, bool pretend);
  /// Removes each feed that a table of `states` followed and none of `selected` does any more.
  /// Returns a line for each thing that was removed, or that could not be.
  std::vector<std::string> detach_unused(const std::vector<TableRequest*>& selected,
                                         const States& states);

  /// A snapshot for one more batch, once the last is destroyed.
  std::unique_ptr<Snapshot> snapshot(const std::vector<SourceTable>& tables);

  /// Tells each attached feed how far the warehouse has come. A table whose last run failed holds
  /// nothing back: a comparison will mend it.
  void acknowledge(const std::vector<TableRequest*>& selected, const States& states);

  /// The sum for the feeds that are open.
  std::optional<std::int64_t> log_bytes();

  [[nodiscard]] std::string labelled(Method method, const std::string& position) const;
  /// Empty unless `stored` is a position of that feed.
  [[nodiscard]] std::string unlabelled(Method method, const std::string& stored) const;
  /// The feed that a stored position is of.
  static std::optional<Method> method_of(const std::string& stored);

 private:
  [[nodiscard]] SourceOptions source_options() const;

  const SourceSettings& source_;
  Control& control_;
  std::string id_;
  std::map<Method, std::unique_ptr<ChangeFeed>> feeds_;
  std::vector<Method> attached_;
  std::unique_ptr<Source> reopened_;
};

/// How much log each source holds for the warehouse. One that does not answer soon is left out.
std::map<std::string, std::int64_t> log_held(const ProjectSettings& project, const States& states,
                                             Control& control);

}  // namespace martsync
