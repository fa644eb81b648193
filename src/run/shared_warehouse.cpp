#include "run/shared_warehouse.h"

#include "data/tuning.h"
#include "run/retry.h"

namespace martsync {

SharedWarehouse::Keeping::~Keeping() {
  if (--shared_.keepers_ == 0) {
    shared_.renew();
  }
}

std::shared_ptr<Warehouse> SharedWarehouse::borrow(const ProjectSettings& project, Access access,
                                                   bool waits) {
  const WarehouseOptions options{project.warehouse, access, project.staging, cancellation_, waits};
  const bool embedded = !project.warehouse.is_server();
  if (access != Access::Write) {
    if (Ask ask = embedded && find_holder_ ? find_holder_(project) : nullptr) {
      return open_as_guest(options, std::move(ask));
    }
    return embedded ? share(options, false) : open_warehouse(options);
  }
  written_ = true;
  std::shared_ptr<Warehouse> warehouse = kept_;
  if (!warehouse) {
    warehouse = embedded ? share(options, true) : open_warehouse(options);
  }
  if (keepers_ > 0) {
    kept_ = warehouse;
  }
  return warehouse;
}

std::shared_ptr<Warehouse> SharedWarehouse::borrow_for_long(const ProjectSettings& project) {
  std::shared_ptr<Warehouse> warehouse;
  // A run can join a file that is open for writing, but must wait for one that is read-only.
  if (std::error_code none; std::filesystem::exists(project.warehouse.address, none)) {
    failure_of([&] {
      warehouse =
          share({project.warehouse, Access::Write, project.staging, cancellation_, false}, false);
    });
  }
  return warehouse ? warehouse : borrow(project, Access::Query);
}

void SharedWarehouse::alone(const std::function<void()>& work) {
  std::unique_lock lock(mutex_);
  await_readers(lock);
  work();
}

std::shared_ptr<Warehouse> SharedWarehouse::share(WarehouseOptions options, bool as_writer) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !draining_; });
  if (open_ && url_.address != options.url.address) {
    return open_warehouse(options);
  }
  if (open_ && as_writer && !writable_) {
    await_readers(lock);
  }
  // After an internal error the engine does no more work, and only a new start helps.
  if (open_ && as_writer && readers_ + writers_ == 0 &&
      failure_of([&] { open_->session()->fetch("select 1"); })) {
    open_.reset();
  }
  if (!open_) {
    options.access = options.url.is_in_memory() ? Access::Write : options.access;
    open_ = open_warehouse(options);
    url_ = options.url;
    writable_ = options.access == Access::Write;
  }
  ++(as_writer ? writers_ : readers_);
  return {open_.get(), [this, as_writer](Warehouse*) { give_back(as_writer); }};
}

void SharedWarehouse::await_readers(std::unique_lock<std::mutex>& lock) {
  draining_ = true;
  const bool left = changed_.wait_for(lock, lock_wait(), [&] { return readers_ == 0; });
  draining_ = false;
  changed_.notify_all();
  if (!left) {
    Error error(url_.shown + " is in use: a query through serve is still running");
    error.code = "locked";
    error.retry = Error::Retry::Later;
    throw error;
  }
}

void SharedWarehouse::give_back(bool as_writer) {
  const std::scoped_lock lock(mutex_);
  --(as_writer ? writers_ : readers_);
  if (readers_ + writers_ == 0 && !url_.is_in_memory()) {
    open_.reset();
  }
  changed_.notify_all();
}

std::shared_ptr<Warehouse> borrow_warehouse(const ProjectSettings& project,
                                            WarehouseOptions::Access access, Control& control) {
  if (control.shared != nullptr) {
    return control.shared->borrow(project, access);
  }
  return open_warehouse({project.warehouse, access, project.staging, control.cancellation});
}

}  // namespace martsync
