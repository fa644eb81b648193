#include "capture/fed_changes.h"

#include <fmt/format.h>

#include <algorithm>

#include "capture/method.h"
#include "data/lanes.h"
#include "data/sql_text.h"

namespace martsync {
namespace {

/// Which spill a staged change came with. Of a key's changes, those of the last spill stand.
constexpr const char* spill_column = "_martsync_spill";

std::vector<CopiedColumn> key_of(const Shape& shape) {
  std::vector<CopiedColumn> key;
  key.reserve(shape.key.size());
  for (const std::string& name : shape.key) {
    key.push_back(*std::ranges::find(
        shape.columns, name,
        [](const CopiedColumn& each) -> const std::string& { return each.staged.name; }));
  }
  return key;
}

Columns inputs_of(Masker& masker, const std::vector<CopiedColumn>& columns) {
  Columns inputs;
  masker.scan(columns, [&](const Columns& wanted) {
    inputs = wanted;
    return Scan{wanted, {}};
  });
  return inputs;
}

std::vector<std::size_t> places_of(const Columns& all, const std::vector<CopiedColumn>& some) {
  std::vector<std::size_t> places;
  places.reserve(some.size());
  for (const CopiedColumn& column : some) {
    places.push_back(static_cast<std::size_t>(std::ranges::find(all, column.source) - all.begin()));
  }
  return places;
}

void each_batch(const Scan& scan, const std::function<void(Batch)>& take) {
  for (const Scan::Part& part : scan.parts) {
    const std::unique_ptr<Rows> rows = part();
    for (Batch batch(scan.columns); rows->next(batch); batch = Batch(scan.columns)) {
      take(std::move(batch));
    }
  }
}

}  // namespace

FedChanges::FedChanges(LoadContext& context, const TablePlan& plan,
                       std::function<void(std::int64_t)> on_held)
    : context_(context),
      plan_(plan),
      on_held_(std::move(on_held)),
      inputs_(inputs_of(context.masker, plan.shape.columns)),
      key_(key_of(plan.shape)),
      key_places_(places_of(inputs_, key_)),
      held_(key_places_),
      staging_(context, plan.request.target, plan.copy.distribution) {}

FeedRead FedChanges::request(std::string position) {
  FeedRead read{{plan_.request.table, plan_.filter()}, inputs_, {}, std::move(position), this};
  for (const CopiedColumn& column : key_) {
    read.key.push_back(column.source);
  }
  return read;
}

void FedChanges::add(Batch rows, std::vector<bool> gone) {
  add_exact(std::move(rows), std::move(gone), {});
}

void FedChanges::add_exact(Batch rows, std::vector<bool> gone, std::vector<bool> fresh) {
  if (std::ranges::any_of(key_, [](const CopiedColumn& column) {
        return column.mask && !column.mask->applies.empty();
      })) {
    compare("the mask on its key has a condition");
  } else if (has_unsteady_mask(plan_)) {
    compare(unsteady_mask);
  }
  if (!closed() && rows.size() > 0) {
    told_ = holds_any_ = true;
    on_held_(held_.add(std::move(rows), std::move(gone), std::move(fresh)));
  }
}

void FedChanges::add_gone(const Scan& keys) {
  each_batch(keys, [&](const Batch& batch) {
    Batch rows(inputs_);
    for (std::size_t index = 0; index < inputs_.size(); ++index) {
      Vector vector = rows.column(index);
      if (const auto place = std::ranges::find(key_places_, index); place != key_places_.end()) {
        duckdb_vector_reference_vector(
            vector.handle(),
            batch.column(static_cast<std::size_t>(place - key_places_.begin())).handle());
        continue;
      }
      for (std::size_t row = 0; row < batch.size(); ++row) {
        vector.set_null(row);
      }
    }
    rows.set_size(batch.size());
    add(std::move(rows), std::vector<bool>(batch.size(), true));
  });
}

void FedChanges::add_present(const Scan& rows) {
  each_batch(rows, [&](Batch batch) {
    std::vector<bool> gone(batch.size(), false);
    add(std::move(batch), std::move(gone));
  });
}

void FedChanges::compare(const std::string& why) {
  if (!closed()) {
    why_compared_ = why;
    held_.clear();
  }
}

void FedChanges::heal(const std::string& why) {
  heals_ |= !closed();
  compare(why);
}

void FedChanges::fail(const Error& error) {
  failure_ = failure_.value_or(error);
  held_.clear();
}

void FedChanges::attempt(const std::function<void()>& work) {
  try {
    if (!closed()) {
      work();
    }
  } catch (const Error& error) {
    if (error.spreads || error.cause == Error::Cause::Cancelled) {
      throw;
    }
    // The run log keeps this, also once a column that it would quote is masked.
    const bool may_quote = error.quotes_values || error.code.empty();
    heal("its changes could not be taken one by one" +
         (may_quote ? "" : " (" + error.message + ")"));
  }
}

void FedChanges::spill() {
  if (holds_any_) {
    attempt([&] { stage_held(true); });
  }
}

void FedChanges::stage_held(bool stamped) {
  held_.fold(!context_.warehouse.abilities().columnar, false);
  // Two rows with one key would be folded into one here. A comparison names them.
  if (!key_.empty() && !plan_.shape.key_enforced && (stamped || held_.has_overwritten())) {
    compare("the source does not keep its key unique");
    return;
  }
  spills_ += stamped ? 1 : 0;
  context_.warehouse.expect(plan_.copy.columns(), held_.count(false));
  const Column stamp{spill_column, {Kind::Int32}};
  stage(false, stamped && !key_.empty() ? &stamp : nullptr, present_);
  stage(true, stamped && !key_.empty() ? &stamp : nullptr, gone_);
  held_.clear();
  holds_any_ = false;
}

void FedChanges::stage(bool gone, const Column* extra, std::optional<Stage>& into) {
  if (held_.count(gone) == 0) {
    return;
  }
  std::vector<CopiedColumn> columns = gone && !key_.empty() ? key_ : plan_.shape.columns;
  if (extra != nullptr) {
    columns.push_back({*extra, *extra});
  }
  const Scan scan = context_.masker.scan(columns, [&](const Columns& wanted) {
    std::vector<std::size_t> places;
    places.reserve(wanted.size());
    for (const Column& column : wanted) {
      const auto input = std::ranges::find(inputs_, column);
      const std::size_t own =
          column.name == spill_column ? HeldChanges::stamp_place : HeldChanges::action_place;
      places.push_back(input == inputs_.end() ? own
                                              : static_cast<std::size_t>(input - inputs_.begin()));
    }
    return held_.scan(gone, wanted, places, spills_);
  });
  if (!into) {
    into = staging_.load(scan);
    return;
  }
  std::int64_t stored = 0;
  const std::int64_t read = read_in_lanes(scan, context_.workers, [&](Rows& rows) {
    stored = context_.warehouse.session()->load(into->table, scan, rows);
  });
  account("staged", read, stored);
  into->rows += stored;
}

/// A key that is gone and later present needs nothing: a present row is never deleted.
void FedChanges::drop_superseded() {
  const Dialect& dialect = context_.dialect;
  const Dialect::Expressions key = qualified("", plan_.shape.key);
  Dialect::Expressions groups = key;
  std::string same_key;
  for (std::size_t index = 0; index < key.size(); ++index) {
    const Target::Field field{plan_.copy.field(plan_.shape.key[index]).staged,
                              dialect.type(key_[index].staged)};
    std::ranges::remove_copy(dialect.compared(key[index], field.stored_type),
                             std::back_inserter(groups), key[index]);
    same_key = both(same_key, field.same_key(dialect, "t." + key[index], "g." + key[index]));
  }
  const auto keys_in = [&](const Stage& some) {
    return fmt::format("select {}, {} from {}", join(key), spill_column, dialect.table(some.table));
  };
  Stage& present = present_.value();
  context_.warehouse.expect(plan_.copy.columns(), present.rows);
  const Stage repeated = staging_.compute(fmt::format(
      "select {0}, max({1}) as {1} from ({2}{3}) s group by {4} having count(*) > 1", join(key),
      spill_column, keys_in(present), gone_ ? " union all " + keys_in(*gone_) : "", join(groups)));
  const Lease<Session> session = context_.warehouse.session();
  if (repeated.rows > 0) {
    context_.warehouse.expect_deletes(present.rows, repeated.rows);
    present.rows -= session->execute(
        dialect.delete_from(present.table, dialect.table(repeated.table) + " g",
                            fmt::format("{0} and t.{1} < g.{1}", same_key, spill_column)));
  }
  session->analyze(present.table);
}

/// A history, a lake and hooks must see only the rows that really differ. To apply the changes
/// still counts the rows that they meet, so a copy that is not as the feed thinks fails.
bool FedChanges::can_take_its_word() const {
  const TableSettings& settings = plan_.request.settings;
  return holds_any_ && !closed() && spills_ == 0 && held_.is_exact() && !key_.empty() &&
         plan_.shape.key_enforced && plan_.copy.deletes == Deletes::Hard && !plan_.history &&
         !settings.lake && settings.before.empty() && settings.after.empty() &&
         std::ranges::all_of(plan_.copy.fields, [&](const Target::Field& field) {
           return field.stored_type == context_.dialect.type(field.staged);
         });
}

ChangeSet FedChanges::take_its_word(Differ& differ) {
  held_.fold(!context_.warehouse.abilities().columnar, true);
  context_.warehouse.expect(plan_.copy.columns(), held_.count(false));
  const Column action{action_column, {Kind::Text}};
  std::optional<Stage> upserts;
  std::optional<Stage> gone;
  stage(false, &action, upserts);
  stage(true, nullptr, gone);
  ChangeSet changes = differ.nothing();
  constexpr std::int64_t far_bigger = 8;
  changes.by_key = plan_.definition().made_here &&
                   (held_.count(false) + held_.count(true)) * far_bigger < changes.rows_before;
  if (upserts) {
    changes.upserts = upserts->table;
    changes.inserted = held_.count_new();
    changes.updated = upserts->rows - changes.inserted;
  }
  if (gone) {
    changes.gone = gone->table;
    changes.deleted = gone->rows;
  }
  return changes;
}

std::optional<Stage> FedChanges::find_changes(TableLoad& load, Differ& differ, bool in_haste) {
  if (failure_) {
    throw Error(*failure_);
  }
  const auto count_source_rows = [&] {
    // Where deletes are ignored, nothing tells how many rows the source has left.
    load.source_rows =
        plan_.before.value().source_rows + load.changes.inserted - load.changes.deleted;
  };
  if (in_haste && can_take_its_word()) {
    attempt([&] { load.changes = take_its_word(differ); });
    count_source_rows();
    return closed() ? std::nullopt : std::optional(Stage{});
  }
  if (holds_any_) {
    attempt([&] { stage_held(spills_ > 0); });
  }
  if (key_.empty() && gone_ && plan_.copy.hides_row_address(context_.dialect)) {
    compare("it has no key, and the warehouse cannot tell equal rows apart");
  }
  if (closed()) {
    return std::nullopt;
  }
  if (spills_ > 1 && present_ && !key_.empty()) {
    drop_superseded();
  }
  const auto cast = [&](const std::optional<Stage>& rows) {
    return rows ? std::optional(differ.cast(*rows)) : std::nullopt;
  };
  const std::optional<Stage> present = cast(present_);
  ChangeSet& changes = load.changes;
  if (key_.empty()) {
    changes = differ.of_bag_changes(present, cast(gone_));
  } else {
    changes = present ? differ.of_some_rows(*present) : differ.nothing();
    if (gone_ && plan_.copy.deletes != Deletes::Ignore) {
      differ.add_deletes_of_live(changes, *gone_, present);
    }
  }
  count_source_rows();
  return present.value_or(Stage{});
}

void FedChanges::start_again() {
  held_.clear();
  staging_.recycle();
  told_ = holds_any_ = heals_ = false;
  spills_ = 0;
  present_.reset();
  gone_.reset();
  why_compared_.clear();
  failure_.reset();
}

}  // namespace martsync
