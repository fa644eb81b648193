#include <algorithm>
#include <iterator>

#include "capture/capture.h"
#include "capture/key_tags.h"
#include "capture/narrowing.h"
#include "data/lanes.h"
#include "data/row_hash.h"

namespace martsync {
namespace {

/// A row that the source could not hash gets a number that no row of the copy has.
std::vector<std::uint64_t> hashes_in(const Vector& sent, const std::vector<std::uint64_t>& tags) {
  std::vector<std::uint64_t> hashes(tags.size());
  for (std::size_t row = 0; row < hashes.size(); ++row) {
    hashes[row] = sent.is_null(row) ? scramble(~tags[row]) : sent.get<std::uint64_t>(row);
  }
  return hashes;
}

/// Room for a tenth of the rows, and in a small table for all.
std::int64_t room_for(std::int64_t rows) {
  constexpr std::int64_t small = 25'000;
  return std::max(rows / 10, std::min(2 * rows, small));
}

std::vector<std::size_t> places_of(const std::vector<std::string>& key,
                                   const std::vector<std::string>& names) {
  std::vector<std::size_t> places;
  places.reserve(key.size());
  for (const std::string& name : key) {
    places.push_back(static_cast<std::size_t>(std::ranges::find(names, name) - names.begin()));
  }
  return places;
}

}  // namespace

/// The source sends a key and a hash for each row, and the copy's rows are hashed alike here. No
/// state is kept between runs, so a copy that was altered is mended too.
Narrowed Capture::narrow_at_source(RowHasher& hasher, KeyTags& tags) {
  const Selection selection{plan_.request.table, plan_.filter()};
  const std::vector<std::string>& key = plan_.shape.key;
  const std::vector<std::string> names = names_of(plan_.copy.columns());
  const std::int64_t rows = plan_.before.value().rows;
  const Columns columns = source_columns(names);
  const RowHasher::Hash hash = hasher.hash_alike(selection.table, columns);
  const std::vector<std::size_t> in_copy = places_of(key, names);
  const std::vector<std::size_t> in_source = places_of(key, key);

  counter_.expect(rows);
  const Scan source =
      counted(hasher.hashes(selection, columns, source_columns(key)), counter_.count);
  const Scan copy = context_.warehouse.scan(plan_.copy.read(context_.dialect, names));
  Sketch sketch(room_for(rows));
  Narrowed narrowed;
  context_.workers.for_each(2, [&](std::size_t side) {
    if (side == 0) {
      narrowed.source_rows = read_batches(source, context_.workers, [&](const Batch& batch) {
        const std::vector<std::uint64_t> keys = tags.of(batch, in_source);
        sketch.add(hashes_in(batch.column(key.size()), keys), keys);
      });
    } else {
      live_rows_ = read_batches(copy, context_.workers, [&](const Batch& batch) {
        sketch.subtract(hash(batch), tags.of(batch, in_copy));
      });
    }
  });
  narrowed.difference = sketch.peel();
  return narrowed;
}

std::string Capture::by_source_hashes(RowHasher& hasher) {
  constexpr const char* too_many = "too many of its rows differ to find them one by one";
  constexpr const char* unproven = "its rows do not add up";
  if (std::string why = why_copy_cannot_be_hashed(); !why.empty()) {
    return why;
  }
  const Selection selection{plan_.request.table, plan_.filter()};
  const std::vector<std::string>& key = plan_.shape.key;
  KeyTags tags(source_columns(key));
  const Narrowed narrowed = narrow_at_source(hasher, tags);
  load_.source_rows = narrowed.source_rows;
  load_.changes = differ_->nothing();
  if (!narrowed.difference) {
    return key.empty() ? "it has no key, and many rows, or rows that are alike, differ" : too_many;
  }
  const Sketch::Difference& difference = *narrowed.difference;
  const std::vector<std::uint64_t>& old_tags = difference.subtracted_tags;
  if (difference.added.empty() && old_tags.empty()) {
    return "";
  }
  if (key.empty() && !old_tags.empty()) {
    return "it has no key, and its rows were not only added to";
  }
  if (!tags.faithful() || std::ranges::adjacent_find(old_tags) != old_tags.end()) {
    return unproven;
  }
  std::vector<std::uint64_t> gone;
  std::ranges::set_difference(old_tags, difference.added_tags, std::back_inserter(gone));
  const std::int64_t new_keys =
      std::ssize(difference.added) - std::ssize(old_tags) + std::ssize(gone);

  const Columns columns = source_columns(names_of(plan_.copy.columns()));
  std::optional<Scan> rows;
  if (plan_.shape.key_enforced && key.size() == selection.table.key.size()) {
    // Keys that seem gone are asked for too: the copy may have had one twice.
    std::vector<std::uint64_t> wanted;
    std::ranges::merge(difference.added_tags, gone, std::back_inserter(wanted));
    rows = hasher.rows_with_keys(selection, columns,
                                 tags.keys(wanted, snapshot_.scan(selection, source_columns(key))),
                                 context_.workers);
  } else {
    rows = hasher.rows_with_hashes(selection, columns, difference.added);
  }
  if (!rows) {
    return too_many;
  }
  counter_.expect(std::ssize(difference.added));
  const Stage staged = stage(read(plan_.shape.columns, [&](const Columns&) { return *rows; }));
  load_.changes = key.empty() ? differ_->of_new_rows(staged) : differ_->of_some_rows(staged);
  if (staged.rows != std::ssize(difference.added) || load_.changes.inserted != new_keys) {
    return unproven;
  }
  if (gone.empty() || plan_.copy.deletes == Deletes::Ignore) {
    return "";
  }
  const Scan all_keys = context_.warehouse.scan(plan_.copy.read(context_.dialect, key));
  differ_->add_deletes(load_.changes, load_.staging.load(tags.keys(gone, all_keys)), std::nullopt);
  return load_.changes.rows_after() == load_.source_rows ? "" : unproven;
}

std::string Capture::why_copy_cannot_be_hashed() {
  if (!is_as_staged(plan_.copy) || (plan_.history && !is_as_staged(*plan_.history))) {
    return "a column has another type in the warehouse, so its hashes would not compare";
  }
  if (!plan_.history) {
    return "";
  }
  // The history is to get the copy's changes, which are its own only if the two agree now.
  const auto read_live = [&](const Target& target) {
    return context_.warehouse.scan(target.read(context_.dialect, names_of(plan_.copy.columns())));
  };
  const auto difference =
      narrow(read_live(plan_.copy), {read_live(*plan_.history)}, 0, context_.workers).difference;
  return difference && difference->added.empty() && difference->subtracted.empty()
             ? ""
             : "its copy and its history disagree";
}

Columns Capture::source_columns(const std::vector<std::string>& names) const {
  Columns columns;
  for (const CopiedColumn& column : copied(names, false)) {
    columns.push_back(column.source);
  }
  return columns;
}

}  // namespace martsync
