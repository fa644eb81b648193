#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/registry.h"
#include "load/request.h"
#include "model/models.h"
#include "project/project_settings.h"
#include "run/choice.h"
#include "run/control.h"

namespace martsync {

/// A source that has been connected to and listed.
struct Survey {
  const SourceSettings* settings;
  std::unique_ptr<Source> source{};
  std::vector<TableRequest> tables{};     ///< All that it has.
  std::vector<TableRequest*> selected{};  ///< Those that the project wants.
  std::vector<TableRequest*> chosen{};    ///< Those that this run is for.
  std::optional<Error> failure{};
  std::string engine{};  ///< Source::engine, for once the source is closed.

  [[nodiscard]] std::size_t connections() const;
};

/// What every command that reads sources starts with: it connects to them and to the warehouse, and
/// checks the project against what it finds, before anything is written.
class Run {
 public:
  /// `names` are from the command line; none means every table.
  Run(const ProjectSettings& project, const std::vector<std::string>& names,
      WarehouseOptions::Access access, Control& control);

  /// Calls `work` for each source in turn, and again, on new connections, after a fault that can
  /// pass; it is told whether this is the last attempt. Returns the sources' failures.
  std::vector<Error> for_each_source(const std::function<void(Survey&, bool)>& work);

  [[nodiscard]] const ProjectSettings& project() const { return project_; }
  [[nodiscard]] Control& control() const { return control_; }
  [[nodiscard]] const std::vector<Survey>& surveys() const { return surveys_; }
  [[nodiscard]] bool covers_everything() const { return choice_.everything; }
  [[nodiscard]] Models& models() { return models_; }
  /// Whether it has been opened, as it is once any source has answered.
  [[nodiscard]] bool has_warehouse() const { return warehouse_ != nullptr; }
  /// Opens it if need be.
  Warehouse& warehouse();
  void release_warehouse() { warehouse_.reset(); }

 private:
  void connect(Survey& survey);
  void select();
  void choose();

  const ProjectSettings& project_;
  Models models_;
  Choice choice_;
  WarehouseOptions::Access access_;
  Control& control_;
  std::vector<Survey> surveys_;
  std::shared_ptr<Warehouse> warehouse_;
};

/// With the retries that a source has by default. The handle may be shared: see SharedWarehouse.
std::shared_ptr<Warehouse> connect_warehouse(const ProjectSettings& project,
                                             WarehouseOptions::Access access, Control& control);

}  // namespace martsync
