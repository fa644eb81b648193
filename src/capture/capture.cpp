#include "capture/capture.h"

#include <fmt/format.h>

#include <algorithm>

#include "capture/narrowing.h"
#include "capture/small_table.h"
#include "data/lanes.h"
#include "data/sql_text.h"

namespace martsync {
namespace {

/// Values that always decode take less time to hash, and less memory to keep, than their bytes.
void decode_if_plain(Column& column) {
  const Type& type = column.type;
  if (type.is(Kind::Int16) || type.is(Kind::Int32) || type.is(Kind::Int64) || type.is(Kind::Uuid)) {
    column.relayed = false;
  }
}

/// They are always in the window. A time with no zone may be up to a day ahead.
void note_future_cursors(LoadContext& context, TablePlan& plan, const Stage& window) {
  const Column& cursor = cursor_column(plan)->staged;
  if (window.rows == 0 || !cursor.type.is_temporal()) {
    return;
  }
  const Dialect& dialect = context.dialect;
  const std::int64_t rows = context.warehouse.count(
      window.table, fmt::format("cast(t.{0} as {1}) > cast({2} as {1})", quote_name(cursor.name),
                                dialect.type(cursor),
                                instant_sql(dialect, context.instant + std::chrono::days(1))));
  if (rows > 0) {
    plan.notes.push_back(fmt::format(
        "its cursor {} lies in the future in {} of its rows, which are copied but do not move it",
        cursor.name, with_commas(rows)));
  }
}

}  // namespace

Capture::Capture(LoadContext& context, Snapshot& snapshot, TableLoad& load,
                 const ReadCounter& counter, Feeding* feeding)
    : context_(context),
      snapshot_(snapshot),
      load_(load),
      plan_(load.plan),
      counter_(counter),
      feeding_(feeding),
      live_rows_(std::exchange(load.counted_rows, std::nullopt)) {}

Scan Capture::all_rows() {
  set_position();
  expect(plan_.request.table.estimated_rows);
  return read_all();
}

Method Capture::find_changes(const Method& method) {
  using Way = Method::Way;
  Method used = method;
  bool hashed_in_vain = false;
  const auto heal = [&](const std::string& damage) {
    load_.plan.events.push_back({"heal", damage + "; it is compared with the source"});
    return damage;
  };
  const bool counts = feeding_ == nullptr || feeding_->counts_copy;
  if (const std::string damage = counts ? find_history_damage(method) : ""; !damage.empty()) {
    used = {Way::Compare, heal(damage)};
  } else if (method.way == Way::Auto || method.way == Way::Cursor || method.is_fed()) {
    // The copy is taken to be as it was left. Reading its keys shows whether it is, or a count
    // does.
    const std::int64_t left = plan_.before.value().rows;
    differ_.emplace(load_.staging, plan_.copy, left);
    std::string why;
    if (method.way == Way::Cursor) {
      why = by_cursor();
    } else if (method.is_fed()) {
      why = by_feed();
      why = feeding_->changes->heals() ? heal(why) : why;
    } else if (RowHasher* hasher = snapshot_.hasher()) {
      set_position();
      why = by_holding(plan_.request.table.estimated_rows) ? "" : by_source_hashes(*hasher);
      hashed_in_vain = !why.empty();
    } else {
      why = by_tracking();
    }
    if (counts && live_rows() != left) {
      why = heal(fmt::format("the copy has {} rows, where the last run left {}",
                             with_commas(live_rows()), with_commas(left)));
    }
    if (why.empty()) {
      load_.history_changes = load_.changes;
      return method;
    }
    load_.staging.clear();
    deletes_were_told_ = false;
    used = {Way::Compare, why};
  }
  differ_.emplace(load_.staging, plan_.copy, live_rows());
  set_position();
  if (used.way == Way::Compare && by_holding(plan_.request.table.estimated_rows)) {
    return used;
  }
  if (used.way != Way::Compare || hashed_in_vain || !by_hashes()) {
    by_staging_all();
  }
  return used;
}

/// What a count shows of changes that others have made to the history.
std::string Capture::find_history_damage(const Method& method) {
  using Way = Method::Way;
  if (!plan_.before || method.way == Way::FirstLoad || method.way == Way::Reload) {
    return "";
  }
  const std::int64_t left = plan_.before->rows;
  if (const std::optional<Target>& history = plan_.history; history && !load_.needs_all_rows) {
    const std::int64_t open = context_.warehouse.count(history->table, history->live_as_is());
    if (open != left) {
      load_.needs_all_rows = true;
      return fmt::format("its history has {} open versions, where the last run left {}",
                         with_commas(open), with_commas(left));
    }
  }
  return "";
}

std::string Capture::by_tracking() {
  const TableState& before = plan_.before.value();
  Columns keys;
  for (const CopiedColumn& column : copied(plan_.shape.key, true)) {
    keys.push_back(column.source);
  }
  const Touched touched = snapshot_.touched({plan_.request.table, plan_.filter()}, before.position,
                                            keys, context_.workers);
  load_.position = snapshot_.position(plan_.request.table);
  load_.source_rows = touched.rows_now.value_or(before.source_rows + touched.count);
  load_.changes = differ_->nothing();

  // Each touched row is new, or else is not and so adds nothing to the count: if they all add to
  // it, no row was deleted either. With a filter, though, untouched rows can come and go.
  const bool filtered = !plan_.filter().empty();
  const std::int64_t not_new = before.source_rows + touched.count - load_.source_rows;
  const bool only_appended = not_new == 0 && !filtered;
  if ((only_appended && touched.count == 0) || by_holding(load_.source_rows)) {
    return "";
  }
  if (plan_.shape.key.empty() && !only_appended) {
    return "it has no key, and its rows were not only added to";
  }
  std::optional<Stage> staged;
  if (touched.count > 0) {
    counter_.expect(touched.count);
    staged = stage(read(plan_.shape.columns, touched.scan));
    account("read", touched.count, staged->rows);
    load_.changes =
        plan_.shape.key.empty() ? differ_->of_new_rows(*staged) : differ_->of_some_rows(*staged);
  }
  const std::int64_t surplus = load_.changes.rows_after() - load_.source_rows;
  const bool counts_tell =
      !filtered &&
      (plan_.shape.key_enforced || (only_appended && load_.changes.inserted == touched.count));
  if (plan_.shape.key.empty() ||
      (counts_tell && (surplus == 0 || plan_.copy.deletes == Deletes::Ignore))) {
    return "";
  }
  return by_keys(plan_.shape.key, touched.keys, staged,
                 surplus + (counts_tell ? 0 : before.rows / 100));
}

std::string Capture::by_cursor() {
  const TableState& before = plan_.before.value();
  const Window window = cursor_window(before.position);
  load_.position = window.position;
  const Stage staged = stage(read(plan_.shape.columns, [&](const Columns& columns) {
    return snapshot_.scan({plan_.request.table, both(plan_.filter(), window.condition)}, columns);
  }));
  load_.changes = differ_->of_some_rows(staged);

  note_future_cursors(context_, load_.plan, staged);
  // With the cursor beside each key, a row that committed behind the window shows up too.
  std::vector<std::string> columns = plan_.shape.key;
  if (const std::string& cursor = cursor_column(plan_)->staged.name;
      std::ranges::count(columns, cursor) == 0) {
    columns.push_back(cursor);
  }
  return by_keys(columns, std::nullopt, staged,
                 load_.changes.updated + (before.rows - before.source_rows) + before.rows / 25);
}

std::string Capture::by_feed() {
  FedChanges& fed = *feeding_->changes;
  const std::optional<Stage> present =
      fed.find_changes(load_, *differ_, feeding_->in_haste && plan_.filter().empty());
  if (!present) {
    return fed.why_compared();
  }
  set_position();
  deletes_were_told_ = true;
  if (feeding_->looks_again && has_unsteady_mask(plan_)) {
    return unsteady_mask;
  }
  if (plan_.filter().empty() || !feeding_->looks_again) {
    return "";
  }
  // A filter may read the clock or another table, so rows can come and go with no change of theirs.
  if (plan_.shape.key.empty()) {
    return "it has a where, and no key";
  }
  const std::int64_t told = load_.changes.deleted;
  std::string why =
      by_keys(plan_.shape.key, std::nullopt, present->rows > 0 ? present : std::nullopt,
              told + plan_.before.value().rows / 100);
  deletes_were_told_ = load_.changes.deleted == told;
  return why;
}

/// Finds deleted rows by reading `columns` alone, and proves that no other row is missing.
std::string Capture::by_keys(const std::vector<std::string>& columns,
                             const std::optional<Scan>& read_already,
                             const std::optional<Stage>& staged, std::int64_t expected) {
  constexpr const char* too_many = "too many of its keys differ to find them one by one";
  if (expected > Sketch::largest) {
    return too_many;
  }
  ChangeSet& changes = load_.changes;
  const auto read_keys = [&](TableRead read) {
    std::ranges::for_each(read.columns, decode_if_plain);
    return context_.warehouse.scan(read);
  };
  const Scan stored = read_keys(plan_.copy.read(context_.dialect, columns));
  const bool costs_much = !context_.warehouse.abilities().columnar && columns == plan_.shape.key;
  const Scan copy = costs_much ? remembered(stored) : stored;
  std::vector<Scan> warehouse{copy};
  if (changes.upserts) {
    TableRead arriving = plan_.copy.read_scratch(context_.dialect, *changes.upserts, columns);
    // An updated row has its key there already, but not its new cursor.
    arriving.where = columns == plan_.shape.key ? changes.action_is("t", to_update, false) : "";
    warehouse.push_back(read_keys(arriving));
  }
  const Scan source = read(copied(columns, true), [&](const Columns& wanted) {
    return read_already && read_already->columns == wanted ? *read_already : scan_all(wanted);
  });
  const Narrowed narrowed = narrow(source, warehouse, expected, context_.workers);
  live_rows_ = narrowed.warehouse_rows.front();
  load_.source_rows = narrowed.source_rows;
  if (!narrowed.difference) {
    return too_many;
  }
  if (!narrowed.difference->added.empty()) {
    return "the source has rows that did not show as changed, such as late commits";
  }
  if (plan_.copy.deletes == Deletes::Ignore || changes.rows_after() == load_.source_rows) {
    return "";
  }
  differ_->add_deletes(changes, load_.staging.load(only(copy, narrowed.difference->subtracted)),
                       staged);
  return changes.rows_after() == load_.source_rows ? "" : "its rows do not add up";
}

/// Reads both sides of a small table, and stages nothing. False where that will not do.
bool Capture::by_holding(std::int64_t source_rows) {
  if (!may_be_held(context_, load_, source_rows)) {
    return false;
  }
  TableRead copy = plan_.copy.read(context_.dialect, names_of(plan_.copy.columns()));
  copy.whole = true;
  const std::optional<ChangeSet> changes =
      held_difference(plan_.copy, context_.warehouse.scan(copy), read_all());
  if (changes) {
    load_.changes = *changes;
    load_.history_changes = differ_->nothing();
    load_.source_rows = changes->rows_after();
    live_rows_ = changes->rows_before;
  }
  return changes.has_value();
}

/// Reads both sides, and stages only the rows whose hashes differ. False where that will not do.
bool Capture::by_hashes() {
  const Target& copy = plan_.copy;
  // A view or a query would have to run twice. A history or a lake that starts needs every row.
  if (plan_.request.table.form != SourceTable::Form::Table || !plan_.request.table.is_stored ||
      !is_as_staged(copy) || plan_.alters() || live_rows() == 0 || plan_.definition().rekeyed ||
      load_.needs_all_rows) {
    return false;
  }
  const Scan source = read_all();
  const Scan stored =
      context_.warehouse.scan(copy.read(context_.dialect, names_of(copy.columns())));
  const Narrowed narrowed = narrow(source, {stored}, live_rows() / 10, context_.workers);
  load_.source_rows = narrowed.source_rows;
  load_.changes = load_.history_changes = differ_->nothing();
  if (!narrowed.difference) {
    return false;
  }
  const std::vector<std::uint64_t>& added = narrowed.difference->added;
  const std::vector<std::uint64_t>& subtracted = narrowed.difference->subtracted;
  const bool keeps_deleted = copy.deletes == Deletes::Ignore;
  if (added.empty() && (subtracted.empty() || (keeps_deleted && plan_.shape.key_enforced))) {
    return true;
  }
  // A damaged copy differs from the source in other rows than its history does.
  if (!plan_.shape.key_enforced || plan_.history) {
    return false;
  }
  std::optional<Stage> staged;
  if (!added.empty()) {
    counter_.expect(narrowed.source_rows);
    staged = stage(only(source, added));
    if (staged->rows != std::ssize(added)) {
      return false;  // Its filter or its masks gave other rows this time.
    }
    load_.changes = differ_->of_some_rows(*staged);
  }
  if (!keeps_deleted && std::ssize(subtracted) > load_.changes.updated) {
    differ_->add_deletes(load_.changes, load_.staging.load(only(stored, subtracted)), staged);
  }
  return keeps_deleted ||
         (load_.changes.rows_after() == load_.source_rows &&
          load_.changes.updated + load_.changes.deleted == std::ssize(subtracted) &&
          load_.changes.updated + load_.changes.inserted == std::ssize(added));
}

void Capture::by_staging_all() {
  load_.staging.clear();
  expect(std::max(plan_.request.table.estimated_rows, live_rows()));
  const Stage arrived = load_.staging.load(read_all());
  const bool trust_keys = !plan_.definition().rekeyed;
  if (!plan_.shape.key.empty() && !plan_.shape.key_enforced) {
    differ_->check_unique(arrived);
  }
  whole_ = differ_->cast(arrived);
  load_.changes = differ_->of_all_rows(*whole_, trust_keys);
  load_.source_rows = arrived.rows;
  if (plan_.copy.deletes != Deletes::Ignore) {
    account("left in the copy", arrived.rows, load_.changes.rows_after());
  }

  // A history or a lake follows the copy, which also has the rows whose deletes were ignored.
  const bool has_more = load_.changes.rows_after() > arrived.rows;
  if (has_more && load_.needs_all_rows) {
    whole_ = differ_->rows_after(load_.changes, plan_.copy);
  }
  if (const std::optional<Target>& history = plan_.history) {
    Differ differ(
        load_.staging, *history,
        history->exists ? context_.warehouse.count(history->table, history->live_as_is()) : 0);
    load_.history_changes = differ.of_all_rows(
        has_more ? differ_->rows_after(load_.changes, *history) : differ.cast(arrived), trust_keys);
  }
}

bool Capture::is_as_staged(const Target& target) const {
  return std::ranges::all_of(target.fields, [&](const Target::Field& field) {
    return field.stored_type == context_.dialect.type(field.staged);
  });
}

Stage Capture::stage(const Scan& rows) {
  expect(0);
  const Stage staged = load_.staging.load(rows);
  expect(staged.rows);
  if (!plan_.shape.key.empty() && !plan_.shape.key_enforced) {
    differ_->check_unique(staged);
  }
  return differ_->cast(staged);
}

std::vector<CopiedColumn> Capture::copied(const std::vector<std::string>& names,
                                          bool to_hash) const {
  std::vector<CopiedColumn> columns;
  columns.reserve(names.size());
  for (const std::string& name : names) {
    CopiedColumn& column = columns.emplace_back(*std::ranges::find(
        plan_.shape.columns, name,
        [](const CopiedColumn& each) -> const std::string& { return each.staged.name; }));
    if (to_hash) {
      decode_if_plain(column.source);
      decode_if_plain(column.staged);
    }
  }
  return columns;
}

Scan Capture::read(const std::vector<CopiedColumn>& columns,
                   const std::function<Scan(const Columns&)>& from) {
  return counted(context_.masker.scan(columns, from), counter_.count);
}

Scan Capture::read_all() {
  return read(plan_.shape.columns, [&](const Columns& columns) { return scan_all(columns); });
}

Scan Capture::scan_all(const Columns& columns) {
  counter_.expect(plan_.request.table.estimated_rows);
  return snapshot_.scan({plan_.request.table, plan_.filter()}, columns);
}

void Capture::expect(std::int64_t rows) { context_.warehouse.expect(plan_.copy.columns(), rows); }

std::int64_t Capture::live_rows() {
  if (!live_rows_) {
    live_rows_ =
        plan_.copy.exists ? context_.warehouse.count(plan_.copy.table, plan_.copy.live_as_is()) : 0;
  }
  return *live_rows_;
}

Window Capture::cursor_window(const std::string& position) {
  const std::optional<Lookback>& lookback = plan_.request.settings.lookback;
  return snapshot_.window({plan_.request.table, plan_.filter()}, cursor_column(plan_)->source,
                          position, lookback ? lookback->amount : 0);
}

/// For a run that reads the whole table.
void Capture::set_position() {
  if (feeding_ != nullptr) {
    load_.position = feeding_->position;
    return;
  }
  load_.position = cursor_column(plan_) != nullptr ? cursor_window("").position
                                                   : snapshot_.position(plan_.request.table);
}

}  // namespace martsync
