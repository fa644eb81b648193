#pragma once

#include <functional>
#include <optional>
#include <string>

#include "capture/held_changes.h"
#include "connectors/change_feed.h"
#include "load/table_load.h"

namespace martsync {

/// Turns what a feed tells of one table into its change set. Changes are held in memory, and when
/// there are too many they are masked and moved to the warehouse's scratch tables.
class FedChanges final : public ChangeSink {
 public:
  /// `on_held` is told of the bytes that each piece takes, and may call `spill`.
  FedChanges(LoadContext& context, const TablePlan& plan,
             std::function<void(std::int64_t)> on_held);

  /// What to ask of the feed.
  [[nodiscard]] FeedRead request(std::string position);

  void add(Batch rows, std::vector<bool> gone) override;
  void add_exact(Batch rows, std::vector<bool> gone, std::vector<bool> fresh) override;
  void add_gone(const Scan& keys) override;
  void add_present(const Scan& rows) override;
  void compare(const std::string& why) override;
  void heal(const std::string& why) override;
  void fail(const Error& error) override;
  [[nodiscard]] bool closed() const override { return !why_compared_.empty() || failure_; }
  void attempt(const std::function<void()>& work) override;

  /// Frees the memory.
  void spill();
  /// The feed had nothing to say.
  [[nodiscard]] bool empty() const { return !told_ && !closed(); }

  /// Fills in the changes of `load`, which they outlive, and gives the rows that are present.
  /// Where it returns nothing, `why_compared` says why. It may be called again after a failure.
  /// `in_haste`, a row that was updated to what it was may count as changed.
  std::optional<Stage> find_changes(TableLoad& load, Differ& differ, bool in_haste);
  [[nodiscard]] const std::string& why_compared() const { return why_compared_; }
  [[nodiscard]] bool heals() const { return heals_; }

  /// Makes it ready for the next batch, whose scratch tables may be the same.
  void start_again();

 private:
  [[nodiscard]] bool can_take_its_word() const;
  ChangeSet take_its_word(Differ& differ);
  void stage_held(bool stamped);
  /// `extra` is null, or the last column: the spill's number or the action.
  void stage(bool gone, const Column* extra, std::optional<Stage>& into);
  void drop_superseded();

  LoadContext& context_;
  const TablePlan& plan_;
  std::function<void(std::int64_t)> on_held_;
  Columns inputs_;  ///< The source's columns that the copy's are made from.
  std::vector<CopiedColumn> key_;
  std::vector<std::size_t> key_places_;  ///< In `inputs_`.
  HeldChanges held_;
  Staging staging_;

  bool told_ = false;
  bool holds_any_ = false;
  std::int32_t spills_ = 0;
  std::optional<Stage> present_;
  std::optional<Stage> gone_;  ///< Keys, or for a bag whole rows.
  std::string why_compared_;
  bool heals_ = false;
  std::optional<Error> failure_;
};

}  // namespace martsync
