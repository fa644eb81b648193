#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "model/way.h"
#include "model/writer.h"

namespace martsync {

/// What has been done to one model.
struct Outcome {
  std::string method;  ///< "first build", "incremental", "recompute" or "view"; empty for nothing.
  std::string reason;
  std::int64_t inserted = 0;
  std::int64_t updated = 0;
  std::int64_t deleted = 0;
  std::int64_t rows = 0;  ///< Afterwards.
  bool changed = false;
  bool rebuilt = false;  ///< All of its rows have been worked out.
  double seconds = 0;
  std::vector<Event> events{};

  void add(const Outcome& later);
};

/// Carries changes through the models, inside one transaction.
class Upkeep {
 public:
  struct Demand {
    std::string why;  ///< Why all of its rows are to be worked out; empty if they need not be.
    bool keeps_copy = false;
  };

  Upkeep(Workspace& space, const Graph& graph, Ways& ways)
      : space_(space), graph_(graph), ways_(ways) {}

  /// The model takes part; those before it in the graph have been admitted first. Unless `rebuild`
  /// is called, it must be in step with its inputs. `owed` holds once any of them changes.
  void admit(const Model& model, Demand owed);
  void rebuild(const Model& model, const std::string& why);

  /// Calls `apply`, which writes the changes to `table`, and notes what they do to its readers.
  void write(const TableName& table, const Target& target, const ChangeSet& changes,
             const std::string& old_rows, const std::function<void()>& apply);
  /// The table has changed, or will, in a way that no change set shows.
  void unseen_change(const TableName& table, const std::string& why);

  /// Brings every model that takes part up to date.
  void settle();
  /// Saves their states, and drops the tables that served it.
  void save();

  [[nodiscard]] std::map<const Model*, Outcome> outcomes() const;
  /// The model at work when a call threw; null if none was.
  [[nodiscard]] const Model* culprit() const {
    return working_ == nullptr ? nullptr : working_->model;
  }
  /// Whether it was being kept up from the changes alone.
  [[nodiscard]] bool was_tracing() const { return tracing_; }

 private:
  struct Node {
    const Model* model;
    bool takes_part;
    Demand owed;
    TableState before;
    ModelRecord record;
    Outcome outcome{};
    bool pending = false;
    std::string why_all{};
    Affected affected{};
    bool checks_all = false;  ///< What it is checked against has changed.
    bool indexed = false;
  };
  class Working;

  Node& node_of(const Model& model, bool takes_part);
  void demand_all(Node& node, const std::string& why);
  void trace(Node& node, const TableName& table, Change& change,
             std::vector<std::pair<Node*, Tracing>>& tracings);
  void repoint_facts(const TableName& dimension, const ChangeSet& changes);
  void bring_up(Node& node);
  void bring_up_view(Node& node, Build& build, Storage& storage, bool reshapes);
  void bring_up_table(Node& node, Build& build, Storage& storage, std::string why_all,
                      const Affected& affected);
  void apply(Node& node, const Target& target, const ChangeSet& changes,
             const std::string& old_rows);
  bool add_placeholders(const TableName& dimension, const std::string& keys);
  void drop_views_on(const TableName& table);
  void note_change(Node& node);
  [[nodiscard]] Build build_of(Node& node);

  Workspace& space_;
  const Graph& graph_;
  Ways& ways_;
  std::deque<Node> nodes_;
  Node* working_ = nullptr;
  bool tracing_ = false;
};

}  // namespace martsync
