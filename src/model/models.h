#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "load/downstream.h"
#include "model/upkeep.h"

namespace martsync {

/// A project's models through one run. Those that are in step commit with the copies that change
/// them; `catch_up` builds the rest.
class Models final : public Downstream {
 public:
  struct Result {
    const Model* model;
    Outcome outcome{};
    std::optional<Error> error{};
  };
  enum class Trust : std::uint8_t {
    Records,  ///< What the state says is in step is.
    Nothing,  ///< Every chosen model is worked out whole.
    Reload,   ///< The same, and it is kept as it was.
  };

  Models(const ProjectSettings& project, const Cancellation& cancellation);
  ~Models() override;

  [[nodiscard]] const Graph& graph() const { return graph_; }
  /// At first, all are chosen.
  void choose(const std::set<const Model*>& chosen) { chosen_ = chosen; }
  [[nodiscard]] bool is_chosen(const Model& model) const { return chosen_.contains(&model); }
  void trust(Trust trust) { trust_ = trust; }
  void refuse(const Model& model, const Error& error) { result_of(model).error = error; }

  [[nodiscard]] std::vector<std::string> looked_up(const TableName& table) const override {
    return graph_.looked_up(table);
  }
  void hold_back(const TableName& copy) override { failed_.insert(copy); }
  void begin(LoadContext& context, Session& session, const std::vector<TableLoad*>& loads) override;
  void write(const Target& target, const ChangeSet& changes,
             const std::function<void()>& apply) override;
  void write_in_steps(const TableName& table) override;
  void finish() override;
  void committed() override;
  bool rolled_back(bool takes_blame) override;

  /// Builds each chosen model that is behind or unsteady, with those that follow from it, in a
  /// transaction of its own. `states` is kept up to date. Throws only what befalls them all. True
  /// if any was built.
  bool catch_up(LoadContext& context, Session& session, States& states);
  /// What a rebuild would change. It is rolled back. Nothing for a model that has no steady rows.
  std::optional<Outcome> rehearse(LoadContext& context, Session& session, const States& states,
                                  const Model& model);

  /// Why it is not what its settings and inputs would give; empty if it is.
  [[nodiscard]] std::string why_behind(const Model& model, const LoadContext& context,
                                       const States& states) const;
  /// One for each model that is chosen or was written. The next run starts afresh.
  std::vector<Result> take_results();

 private:
  struct Attempt;

  void open(LoadContext& context, Session& session, const std::set<std::size_t>& groups,
            const States& known);
  void admit(const std::set<std::size_t>& groups, const Model* subject);
  [[nodiscard]] Upkeep::Demand owed(const Model& model, const Inputs& inputs, Session& session);
  void build(LoadContext& context, Session& session, States& states, const Model& model);
  [[nodiscard]] std::string failed_input(const Model& model) const;
  void mark_in_step(LoadContext& context, Session& session, States& states);
  Result& result_of(const Model& model);

  const ProjectSettings& project_;
  Graph graph_;
  Ways ways_;
  std::set<const Model*> chosen_;
  Trust trust_ = Trust::Records;
  std::set<TableName> failed_;
  std::set<TableName> held_;  ///< Copies whose last run failed, while others are published.
  std::map<const Model*, Result> results_;
  /// Until the next commit: those whose upkeep failed, and those whose rebuild did.
  std::set<const Model*> untraced_;
  std::set<const Model*> left_out_;
  std::unique_ptr<Attempt> attempt_;
};

}  // namespace martsync
