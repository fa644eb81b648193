#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "martsync/custom.h"
#include "martsync/dictionary_site.h"
#include "martsync/finding.h"
#include "martsync/observer.h"
#include "martsync/options.h"
#include "martsync/results.h"

namespace martsync {

struct ProjectSettings;

/// "0.1.0"
std::string_view version();

/// Sources, a warehouse, and what to make of them: all that `martsync.yaml` says.
///
/// Each command is the one of that name on the command line, with its run log and its alerts. It
/// throws an Error if it cannot start (a wrong name, a warehouse that does not open); what fails
/// later is in its report. One thread at a time may call a project, and between calls it holds no
/// connection or file. A warehouse in memory lasts as long as the project.
class Project {
 public:
  /// These connect to nothing. A mistake throws an Error with its line and the nearest known name.
  static Project load(const std::filesystem::path& file, Observer observer = {});
  /// `yaml` is the text of a project file that lies in `folder`.
  static Project parse(const std::string& yaml, const std::filesystem::path& folder = {},
                       Observer observer = {});
  /// Every table of one source. With an empty `to` the warehouse is warehouse.duckdb, and with an
  /// empty `from` the project has no sources.
  static Project from_urls(const std::string& from, const std::string& to, Observer observer = {});

  Project(Project&& other) noexcept;
  Project& operator=(Project&& other) noexcept;
  ~Project();

  /// Stands behind the source `name: {custom: true}`.
  void provide(const std::string& name, std::shared_ptr<custom::Source> source);
  /// Stands behind each table's `transform: name`.
  void provide(const std::string& name, std::shared_ptr<const custom::Transform> transform);

  Report<TableResult> sync(const SyncOptions& options = {});
  Report<TablePreview> plan(const SyncOptions& options = {});
  Report<TableVerdict> verify(const VerifyOptions& options = {});
  Report<TableResult> rollback(const std::string& table);
  Report<TableStatus> status();
  Report<TestResult> test(const std::vector<std::string>& models = {});
  /// With `try_alerts`, it also sends a trial by each channel.
  std::vector<Finding> check(bool try_alerts = false);
  DictionarySite docs();
  /// Returns a line for each thing that it removed from the source.
  std::vector<std::string> detach(const std::string& source, bool every_project = false);

  /// The rows are CSV, JSON Lines or Parquet. `name` is what errors call the stream.
  Report<TableResult> push(const std::string& table, const std::filesystem::path& file);
  Report<TableResult> push(const std::string& table, std::istream& rows, const std::string& name);

  /// Each runs one statement, read-only, and throws if it fails. Only the first holds all rows.
  TextTable query(const std::string& sql);
  void query(const std::string& sql, TextSink& sink);
  void query_to_parquet(const std::string& sql, const std::filesystem::path& file);

  /// Keeps the tables with `changes: log` or `trigger` in step, and all that is built from them,
  /// until the observer's cancellation. `on_batch` is told of each batch once it is committed, and
  /// of each fault, which is then tried again.
  void follow(const std::function<void(const Report<TableResult>&)>& on_batch = {});
  /// Also runs the schedules and answers HTTP. `wants_reload` is asked often whether to read the
  /// project file again.
  void serve(const std::function<bool()>& wants_reload = {});

  /// For martsync's own use; the type is not part of the library.
  [[nodiscard]] const ProjectSettings& settings() const;

 private:
  friend class ProjectBuilder;
  class Parts;

  Project(ProjectSettings settings, Observer observer);

  std::unique_ptr<Parts> parts_;
};

}  // namespace martsync
