#pragma once

#include <map>
#include <set>
#include <vector>

#include "load/indexes.h"
#include "load/table_load.h"

namespace martsync {

/// Thrown where a `before` hook has cleared rows of its own table. The publication is
/// tried again with a copy of those rows at hand.
struct HookClearedRows : std::exception {};

/// One attempt to write a set of tables in one transaction.
class Publication {
 public:
  struct Options {
    /// For tables whose `before` hook clears rows: a copy of their rows, whole.
    std::map<const TableLoad*, TableName> saved;
    bool names_orphans = false;  ///< Look for orphans even where a foreign key would refuse them.
  };

  Publication(LoadContext& context, Session& session, const std::vector<TableLoad*>& loads,
              States states, const Options& options);

  /// Commits, and returns the states as they now are; or throws, having rolled back.
  States run();

  /// The table at work when `run` threw; null where the failure is of no one table.
  [[nodiscard]] TableLoad* culprit() const { return current_; }

 private:
  struct Entry {
    TableLoad* load;
    Indexes indexes;
    std::optional<Indexes> history_indexes;
    bool is_parent = false;  ///< One of the user's own foreign keys refers to it.
  };

  void order_parents_first();
  void prepare(Entry& entry);
  void write(Entry& entry);
  void finish(Entry& entry);
  void apply(const Target& target, const ChangeSet& changes);
  void keep_references(bool before_constraints);
  void keep_reference(const TableState& child, const ReferenceState& reference,
                      bool before_constraints);
  void save_states();
  /// Whether, once this commits, it has a primary key of ours for foreign keys to refer to.
  [[nodiscard]] bool has_key(const TableName& table) const;
  /// Whether a foreign key can be made between the two.
  [[nodiscard]] bool can_enforce(const TableName& child, const TableName& parent) const;
  [[nodiscard]] Distribution placement_of(const TableName& table) const;
  [[nodiscard]] TableLoad* load_of(const TableName& table) const;
  void execute_if_any(const std::string& sql);

  LoadContext& context_;
  Session& session_;
  const Options& options_;
  States states_;
  States states_before_;
  std::vector<Entry> entries_;
  std::vector<Entry*> order_;
  std::map<TableName, TableLoad*> loads_;
  std::set<std::pair<TableName, std::string>>
      foreign_keys_;  ///< Ours that exist, by child and name.
  TableLoad* current_ = nullptr;
};

}  // namespace martsync
