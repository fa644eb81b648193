#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>

#include "connectors/registry.h"
#include "project/project_settings.h"
#include "run/control.h"

namespace martsync {

/// Lends one warehouse to the threads of a process, of which only one writes.
///
/// An embedded warehouse may be open only once in a process, so all borrowers share it. Its file is
/// opened for the first and closed after the last, and read-only while none of them writes. One in
/// memory stays. On a server, each reader gets connections of its own. It outlives what it lends.
class SharedWarehouse {
 public:
  using Access = WarehouseOptions::Access;
  using Ask = std::function<void(const GuestQuery&)>;

  /// While one lives, what was borrowed for writing stays open for the next to borrow it.
  class Keeping {
   public:
    explicit Keeping(SharedWarehouse& shared) : shared_(shared) { ++shared_.keepers_; }
    Keeping(const Keeping&) = delete;
    Keeping& operator=(const Keeping&) = delete;
    ~Keeping();

   private:
    SharedWarehouse& shared_;
  };

  /// Where `find_holder` gives a way to ask another process, readers go through that process.
  explicit SharedWarehouse(const Cancellation& cancellation,
                           std::function<Ask(const ProjectSettings&)> find_holder = {})
      : cancellation_(cancellation), find_holder_(std::move(find_holder)) {}

  /// Without `waits`, a file that another program holds is an error at once.
  std::shared_ptr<Warehouse> borrow(const ProjectSettings& project, Access access,
                                    bool waits = true);
  /// For a read that may take long, and should not keep a run from starting meanwhile.
  std::shared_ptr<Warehouse> borrow_for_long(const ProjectSettings& project);

  /// Whether a warehouse in memory has been filled, and so must stay fit for more runs.
  [[nodiscard]] bool has_been_written() const { return written_; }

  /// These are for the thread that writes.
  [[nodiscard]] bool keeps() const { return kept_ != nullptr; }
  /// Lets go of what is kept, so that the next to borrow gets new connections.
  void renew() { kept_.reset(); }
  /// Runs `work` while no reader has the warehouse.
  void alone(const std::function<void()>& work);

 private:
  std::shared_ptr<Warehouse> share(WarehouseOptions options, bool as_writer);
  /// Waits a bounded time for the readers to leave. No new one starts until `lock` is released.
  void await_readers(std::unique_lock<std::mutex>& lock);
  void give_back(bool as_writer);

  const Cancellation& cancellation_;
  std::function<Ask(const ProjectSettings&)> find_holder_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::unique_ptr<Warehouse> open_;
  Url url_;  ///< Of `open_`.
  bool writable_ = false;
  std::atomic<bool> written_{false};
  bool draining_ = false;
  int readers_ = 0;
  int writers_ = 0;

  int keepers_ = 0;
  std::shared_ptr<Warehouse> kept_;
};

/// One attempt to get the warehouse: from `control.shared` if there is one, else by opening it.
std::shared_ptr<Warehouse> borrow_warehouse(const ProjectSettings& project,
                                            WarehouseOptions::Access access, Control& control);

}  // namespace martsync
