#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/url.h"
#include "project/model_settings.h"
#include "project/service_settings.h"
#include "project/settings.h"

namespace martsync {

struct YamlNode;

struct RetrySettings {
  int attempts = 3;  ///< Tries in all, the first included.
  std::chrono::milliseconds wait{std::chrono::seconds(2)};
};

struct SourceSettings {
  std::string name;
  Url url;
  std::vector<Mention>
      include;  ///< Names or globs, without the source's name: TABLE, SCHEMA.TABLE.
  std::vector<Mention> exclude;
  std::optional<int>
      connections;  ///< The most that are open at once; by default one for each core.
  RetrySettings retry;
  std::chrono::milliseconds timeout{
      std::chrono::minutes(5)};  ///< The longest silence to put up with.
  bool push = false;             ///< It writes to us, and has no URL.
  bool custom = false;           ///< The program that runs the project gives its rows.
  bool snake_case = false;       ///< `naming: snake_case`
  /// For `changes: log`, where an administrator made them; martsync makes those that are empty.
  std::string slot;
  std::string publication;
};

/// One entry under `tables:`.
struct TableEntry {
  Mention pattern;  ///< SOURCE.TABLE or SOURCE.SCHEMA.TABLE, or a glob.
  /// Lays what this entry says over the settings that wider entries gave.
  std::function<void(TableSettings&)> apply;
};

/// What the program that runs a project has put behind its names.
struct Provided {
  std::map<std::string, std::shared_ptr<custom::Source>> sources;
  std::map<std::string, std::shared_ptr<const custom::Transform>> transforms;
};

/// A project file, checked as far as that is possible with no database at hand.
struct ProjectSettings {
  std::vector<SourceSettings> sources;  ///< In file order.
  Url warehouse;
  std::string staging = "martsync_staging";
  std::map<std::string, std::vector<std::string>> grants;  ///< For each schema, who may read it.
  std::string mask_key;                                    ///< Not empty if any mask is a hash.
  std::string timezone = "UTC";       ///< An IANA name that this machine knows.
  std::vector<ModelSettings> models;  ///< In file order.
  std::vector<TableEntry> tables;     ///< In file order.

  std::filesystem::path file;  ///< As it was named; empty for `--from`.
  std::vector<Schedule> schedules;
  AlertSettings alerts;
  ServeSettings serve;
  std::chrono::milliseconds retention{std::chrono::days(90)};  ///< Of the run log.
  std::optional<LineageSettings> openlineage;
  Provided provided;

  /// Stands for the name of the file of a project that has none.
  static constexpr const char* no_file = "project";

  /// Throws a usage Error with the file, the line and the nearest known name.
  static ProjectSettings load(const std::filesystem::path& file);
  static ProjectSettings read(const YamlNode& tree, const std::filesystem::path& file);

  /// The project that `--from` and `--to` stand for. An empty `to` means the default warehouse,
  /// and an empty `from` gives a project with no sources.
  static ProjectSettings from_urls(const std::string& from, const std::string& to);

  /// Matching globs in file order, then the exact name. A table in its source's default schema has
  /// two `spellings`: with that schema and without.
  [[nodiscard]] TableSettings settings_for(const std::vector<std::string>& spellings) const;
};

}  // namespace martsync
