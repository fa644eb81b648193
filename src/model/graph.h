#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "martsync/cancellation.h"
#include "model/outline.h"
#include "model/query.h"
#include "project/project_settings.h"

namespace martsync {

/// A query that gives a model its rows, or some columns of them.
struct ModelQuery {
  Query query;
  std::optional<Outline> outline;
  std::string why_no_outline;
};

/// A table that a model is built from, or is checked against.
struct Input {
  enum class Role : std::uint8_t { Read, Needed, LookedUp, Checked };

  TableName name;  ///< As in TableMention; it may be a copy's history, or nobody's table.
  TableName written;
  Role role = Role::Read;

  /// Whether it may be this table, whatever the warehouse makes of letter case.
  [[nodiscard]] bool may_be(const TableName& table) const;
};

/// A model, with its SQL understood.
struct Model {
  const ModelSettings* settings;
  /// One; for an entity, one for each table under `from`; none for a calendar.
  std::vector<ModelQuery> queries{};
  std::vector<Query> check_queries{};  ///< For each check; empty unless it is SQL.
  std::vector<Input> inputs{};
  std::vector<const Model*> parents{};  ///< The models among its inputs.
  /// Models that share an input or depend on each other, directly or not, have the same number.
  std::size_t group = 0;

  [[nodiscard]] const std::string& name() const { return settings->name.text; }
  [[nodiscard]] const TableName& target() const { return settings->target; }
  [[nodiscard]] bool depends_on(const TableName& table) const;
};

/// A project's models, each after those that it depends on. The project outlives it.
class Graph {
 public:
  /// Throws a usage Error that shows a cycle. It reads no database.
  Graph(const ProjectSettings& project, const Cancellation& cancellation);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() = default;

  [[nodiscard]] const std::vector<Model>& models() const { return models_; }
  /// Null where no model has this name.
  [[nodiscard]] const Model* find(const TableName& target) const;
  /// The models that are built from any of these tables, directly or not.
  [[nodiscard]] std::vector<const Model*> built_from(std::vector<TableName> tables) const;
  /// The tables and models that this one is built from, directly or not.
  [[nodiscard]] std::vector<Input> needed_by(const Model& model) const;
  /// The columns of a table, in lower case, by which upkeep looks up its rows. It need not have
  /// all.
  [[nodiscard]] std::vector<std::string> looked_up(const TableName& table) const;

 private:
  void link();

  std::vector<Model> models_;
  std::map<std::string, std::set<std::string>> looked_up_;  ///< By the table's name in lower case.
};

/// The warehouse's name for a table or model that the project file names.
TableName target_named(const ProjectSettings& project, const std::string& name);

/// Changes with each setting that decides which rows and columns a model has, or must pass.
std::string fingerprint_of(const ModelSettings& model, const ProjectSettings& project);

}  // namespace martsync
