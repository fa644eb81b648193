#include "capture/sketch.h"

#include <algorithm>
#include <numeric>

#include "data/row_hash.h"

namespace martsync {

// Peeling needs 1.23 cells for each hash when there are many, and more when there are few.
Sketch::Sketch(std::int64_t expected)
    : third_(static_cast<std::size_t>(std::clamp<std::int64_t>(expected, 0, largest)) * 6 / 10 +
             1024),
      cells_(3 * third_) {}

template <typename Visit>
void Sketch::each_cell(std::uint64_t hash, std::uint64_t check, const Visit& visit) {
  visit((hash >> 32) * third_ >> 32);
  visit(third_ + ((hash & 0xffffffff) * third_ >> 32));
  visit(2 * third_ + ((check >> 32) * third_ >> 32));
}

void Sketch::fold(Words hashes, Words tags, std::uint64_t sign) {
  // Threads take turns at the cells, so all else is done first, and each is fetched ahead of time:
  // it is seldom in this core's cache.
  constexpr std::size_t ahead = 48;
  std::vector<std::uint64_t> checks(hashes.size());
  std::vector<Cell*> places(3 * hashes.size() + ahead);
  auto place = places.begin();
  for (std::size_t at = 0; at < hashes.size(); ++at) {
    checks[at] = scramble(hashes[at]);
    each_cell(hashes[at], checks[at], [&](std::size_t index) { *place++ = &cells_[index]; });
  }
  const std::scoped_lock lock(mutex_);
  for (std::size_t at = 0; at < hashes.size(); ++at) {
    const std::uint64_t hash = sign * hashes[at];
    const std::uint64_t check = sign * checks[at];
    const std::uint64_t tag = tags.empty() ? 0 : sign * tags[at];
    for (std::size_t each = 3 * at; each < 3 * at + 3; ++each) {
      __builtin_prefetch(places[each + ahead], 1);
      Cell& cell = *places[each];
      cell.sum += hash;
      cell.check += check;
      cell.tag += tag;
    }
  }
}

std::optional<Sketch::Difference> Sketch::peel() {
  Difference difference;
  std::vector<std::size_t> to_look_at(cells_.size());
  std::iota(to_look_at.begin(), to_look_at.end(), 0);
  while (!to_look_at.empty()) {
    const Cell cell = cells_[to_look_at.back()];
    to_look_at.pop_back();
    // A cell with one hash left in it is known by its check.
    const bool added = scramble(cell.sum) == cell.check;
    if (cell.sum == 0 || (!added && scramble(-cell.sum) != -cell.check)) {
      continue;
    }
    const std::uint64_t hash = added ? cell.sum : -cell.sum;
    (added ? difference.added : difference.subtracted).push_back(hash);
    (added ? difference.added_tags : difference.subtracted_tags)
        .push_back(added ? cell.tag : -cell.tag);
    each_cell(hash, scramble(hash), [&](std::size_t index) {
      cells_[index].sum -= cell.sum;
      cells_[index].check -= cell.check;
      cells_[index].tag -= cell.tag;
      to_look_at.push_back(index);
    });
  }
  if (std::ranges::any_of(cells_, [](const Cell& cell) {
        return cell.sum != 0 || cell.check != 0 || cell.tag != 0;
      })) {
    return std::nullopt;
  }
  std::ranges::sort(difference.added);
  std::ranges::sort(difference.subtracted);
  std::ranges::sort(difference.added_tags);
  std::ranges::sort(difference.subtracted_tags);
  return difference;
}

}  // namespace martsync
