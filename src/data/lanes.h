#pragma once

#include <cstdint>
#include <functional>

#include "data/scan.h"
#include "data/workers.h"

namespace martsync {

/// Reads all of `scan`, calling `consume` once on each thread that joins in. Each call gets a
/// stream that takes the next unread part whenever it runs dry, so the threads end together, and
/// must read it to its end. Returns the number of rows read.
std::int64_t read_in_lanes(const Scan& scan, Workers& workers,
                           const std::function<void(Rows&)>& consume);

/// The same, one batch at a time; `consume` is called from several threads at once.
std::int64_t read_batches(const Scan& scan, Workers& workers,
                          const std::function<void(const Batch&)>& consume);

/// Reads all of `scan` on all threads into one stream, which `consume` reads on a thread of its
/// own.
std::int64_t read_as_one(const Scan& scan, Workers& workers,
                         const std::function<void(Rows&)>& consume);

/// The batches that `produce` gives, on a thread of its own. Its argument throws once the stream is
/// no longer read.
std::unique_ptr<Rows> produced(std::function<void(const std::function<void(Batch)>&)> produce);

/// `scan`, telling `count` of the rows as they are read.
Scan counted(Scan scan, const std::function<void(std::size_t)>& count);

}  // namespace martsync
