#include "capture/small_table.h"

#include <algorithm>
#include <unordered_map>

#include "data/lanes.h"
#include "data/row_hash.h"
#include "data/tuning.h"

namespace martsync {
namespace {

/// Two values of it are the same key just when they have the same bytes.
bool has_one_spelling(const Column& column) {
  const Type& type = column.type;
  return type.is(Kind::Int16) || type.is(Kind::Int32) || type.is(Kind::Int64) ||
         type.is(Kind::Uuid) || (type.is(Kind::Text) && !column.relayed);
}

/// Is told of all the copy's rows, and then of all the source's.
class Comparison {
 public:
  explicit Comparison(const Target& target)
      : columns_(target.columns()),
        differs_(columns_.size()),
        inserted_(columns_),
        updated_(columns_),
        deleted_(pick_columns(columns_, target.key)) {
    key_places_.reserve(target.key.size());
    for (const std::string& name : target.key) {
      key_places_.push_back(
          static_cast<std::size_t>(find_column(columns_, name) - columns_.data()));
    }
  }

  void add_stored(const Batch& batch) {
    std::vector<Vector> key;
    key.reserve(key_places_.size());
    for (const std::size_t place : key_places_) {
      key.push_back(batch.column(place));
    }
    each_row(batch, [&](std::size_t place, std::uint64_t key_hash, const Hashes& cells) {
      const auto [known, is_new] =
          known_.try_emplace(key_hash, Known{cells, deleted_.row_at(key, place)});
      in_vain_ |= !is_new || std::ranges::contains(known->second.key, std::optional<std::string>());
      ++changes_.rows_before;
    });
  }

  void add_source(const Batch& batch) {
    const std::vector<Vector> vectors = batch.columns();
    each_row(batch, [&](std::size_t place, std::uint64_t key_hash, const Hashes& cells) {
      const auto [entry, is_new] = known_.try_emplace(key_hash);
      Known& known = entry->second;
      in_vain_ |= std::exchange(known.in_source, true);
      if (known.cells == cells) {
        return;
      }
      for (std::size_t column = 0; column < known.cells.size(); ++column) {
        differs_[column] = differs_[column] || known.cells[column] != cells[column];
      }
      hold(is_new ? inserted_ : updated_, inserted_.row_at(vectors, place));
    });
  }

  std::optional<ChangeSet> finish() {
    for (auto& [key_hash, known] : known_) {
      if (!known.in_source) {
        hold(deleted_, std::move(known.key));
      }
    }
    changes_.inserted = std::ssize(inserted_);
    changes_.updated = std::ssize(updated_);
    changes_.deleted = std::ssize(deleted_);
    // A key that went from 1.0 to 1.00 would seem to be two.
    if (in_vain_ || (changes_.inserted > 0 && changes_.deleted > 0 &&
                     !std::ranges::all_of(deleted_.columns(), has_one_spelling))) {
      return std::nullopt;
    }
    std::vector<std::size_t> written = key_places_;
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      if (differs_[column]) {
        written.push_back(column);
      }
    }
    changes_.held = std::make_shared<const ChangeSet::Held>(
        std::move(inserted_), updated_.only(written), std::move(deleted_));
    return changes_;
  }

 private:
  using Hashes = std::vector<std::uint64_t>;

  struct Known {
    Hashes cells{};  ///< The copy's; none for a new key.
    FewRows::Row key{};
    bool in_source = false;
  };

  template <typename Take>
  void each_row(const Batch& batch, const Take& take) {
    // Either side may turn out far bigger than was thought.
    in_vain_ |= std::ssize(known_) > 4 * small_rows();
    if (in_vain_) {
      return;
    }
    const Hashes keys = hash_columns(batch, key_places_);
    std::vector<Hashes> by_column;
    by_column.reserve(columns_.size());
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      by_column.push_back(hash_columns(batch, {column}));
    }
    Hashes cells(columns_.size());
    for (std::size_t place = 0; place < keys.size() && !in_vain_; ++place) {
      std::ranges::transform(by_column, cells.begin(),
                             [&](const Hashes& column) { return column[place]; });
      take(place, keys[place], cells);
    }
  }

  /// Thousands of tables may wait for one commit, and a statement takes only so many values.
  void hold(FewRows& rows, FewRows::Row row) {
    constexpr std::size_t most_bytes = 64 << 10;
    for (const std::optional<std::string>& value : row) {
      held_bytes_ += sizeof value + (value ? value->size() : 0);
    }
    in_vain_ |= held_bytes_ > most_bytes;
    rows.add(std::move(row));
  }

  Columns columns_;
  std::vector<std::size_t> key_places_;
  std::vector<bool> differs_;                       ///< For each column, in any row.
  std::unordered_map<std::uint64_t, Known> known_;  ///< By the hash of the key.
  ChangeSet changes_;
  FewRows inserted_;
  FewRows updated_;
  FewRows deleted_;
  std::size_t held_bytes_ = 0;
  bool in_vain_ = false;
};

}  // namespace

bool is_small(const TablePlan& plan) {
  const SourceTable& table = plan.request.table;
  constexpr std::int64_t most_values = 1 << 18;
  return plan.before && plan.copy.exists && table.form == SourceTable::Form::Table &&
         table.is_stored && plan.before->rows < small_rows() &&
         plan.before->rows * std::ssize(plan.copy.fields) <= most_values &&
         table.estimated_bytes <= part_bytes() / 64;
}

bool may_be_held(const LoadContext& context, const TableLoad& load, std::int64_t source_rows) {
  const TablePlan& plan = load.plan;
  const TableSettings& settings = plan.request.settings;
  // Only a plain copy has no other reader of its changes, and no rows or values of its own.
  const bool is_plain = !load.changes_are_read && !plan.history && !settings.lake &&
                        settings.before.empty() && settings.after.empty() &&
                        plan.copy.deletes == Deletes::Hard;
  return context.warehouse.abilities().takes_rows_in_statements && is_plain && is_small(plan) &&
         source_rows < small_rows() && !plan.shape.key.empty() && plan.shape.key_enforced &&
         !plan.alters() && !plan.state.definition.value().rekeyed &&
         std::ranges::all_of(
             plan.copy.fields,
             [&](const Target::Field& field) {
               return field.staged.carried().depth == 0 &&
                      field.stored_type == context.dialect.type(field.staged);
             });
}

std::optional<ChangeSet> held_difference(const Target& target, const Scan& copy,
                                         const Scan& source) {
  Workers this_thread(1);
  Comparison comparison(target);
  read_batches(copy, this_thread, [&](const Batch& batch) { comparison.add_stored(batch); });
  read_batches(source, this_thread, [&](const Batch& batch) { comparison.add_source(batch); });
  return comparison.finish();
}

}  // namespace martsync
