#include "connectors/mysql/binlog_table.h"

#include <algorithm>

namespace martsync::mysql {

BinlogTable::BinlogTable(const FeedRead& read, FeedSnapshot& snapshot, const Definition& definition)
    : read_(read),
      snapshot_(snapshot),
      definition_(definition),
      reads_again_(!read.selection.where.empty() ||
                   (!read.key.empty() && names_of(read.key) != read.selection.table.key)) {
  for (const Column& column : read.key) {
    key_.push_back(
        static_cast<std::size_t>(std::ranges::find(read.columns, column) - read.columns.begin()));
  }
}

/// The log names no column. But a statement that moves one closes the sink, and the server's hidden
/// columns come last.
void BinlogTable::lay_out(const std::vector<LoggedColumn>& columns) {
  if (columns.size() < definition_.attributes.size()) {
    throw Error("the binary log has fewer columns for it than it has now");
  }
  const Relation& relation = snapshot_.relation(read_.selection);
  outputs_.clear();
  for (const Column& column : read_.columns) {
    const std::size_t place = definition_.place_of(column.name);
    const Field own = relation.field(*find_column(relation.table.columns, column.name));
    outputs_.push_back({place,
                        {own, column, definition_.attributes[place], columns[place]},
                        std::ranges::contains(key_, outputs_.size())});
  }
  columns_ = columns;
}

void BinlogTable::take(const LogEvent& event, const std::vector<LoggedColumn>& columns,
                       Trust trust) {
  if (key_.empty() && (reads_again_ || trust != Trust::Whole)) {
    read_.sink->compare(reads_again_ ? "it has a filter and no key"
                                     : "it has no key, and was written by an XA transaction or "
                                       "just as a snapshot began");
    return;
  }
  if (columns != columns_) {
    lay_out(columns);
  }
  for (RowEvent change(event, columns); !read_.sink->closed() && change.next();) {
    if (!key_.empty()) {
      take_keyed(change, trust);
    } else if ((change.verb != RowEvent::Verb::Insert && !add(change.before, true)) ||
               (change.verb != RowEvent::Verb::Delete && !add(change.after, false))) {
      read_.sink->compare("it has no key, and the log does not give its rows whole");
    }
  }
}

void BinlogTable::take_keyed(RowEvent& change, Trust trust) {
  const bool reads_again = reads_again_ || trust == Trust::KeyAlone;
  bool loses_key = change.verb == RowEvent::Verb::Delete;
  if (change.verb == RowEvent::Verb::Update) {
    // What an update's image leaves out has not changed, unless the server computes it.
    for (const std::size_t index : key_) {
      const std::size_t place = outputs_[index].place;
      if (change.after[place].state == LoggedCell::State::Absent) {
        change.after[place] = change.before[place];
      }
      loses_key |= change.after[place] != change.before[place];
    }
  }
  if (loses_key && (reads_again || !add(change.before, true))) {
    mark_stale(change.before);
  }
  if (change.verb != RowEvent::Verb::Delete && (reads_again || !add(change.after, false))) {
    mark_stale(change.after);
  }
}

/// Where it returns false, `into` has no more rows than it had.
bool BinlogTable::put(const LoggedRow& row, bool key_alone, bool gone, Pending& into) {
  if (!into.batch) {
    into.vectors = into.batch.emplace(read_.columns).columns();
  }
  const std::size_t at = into.gone.size();
  const auto has_value = [&](const Output& output) {
    return (output.in_key || !key_alone) && row[output.place].state == LoggedCell::State::Value;
  };
  for (std::size_t index = 0; index < outputs_.size(); ++index) {
    Output& output = outputs_[index];
    const LoggedCell& cell = row[output.place];
    if (has_value(output)
            ? !output.decoder.decode(cell.bytes, into.vectors[index], at)
            : output.in_key || (!key_alone && cell.state != LoggedCell::State::Null)) {
      return false;
    }
    into.bytes += cell.bytes.size();
  }
  // These come last, as a cell that was once set to NULL stays so.
  for (std::size_t index = 0; index < outputs_.size(); ++index) {
    if (!has_value(outputs_[index])) {
      into.vectors[index].set_null(at);
    }
  }
  into.gone.push_back(gone);
  return true;
}

bool BinlogTable::add(const LoggedRow& row, bool gone) {
  if (!put(row, gone && !key_.empty(), gone, rows_)) {
    return false;
  }
  if (rows_.is_full()) {
    hand_over(rows_);
  }
  return true;
}

void BinlogTable::mark_stale(const LoggedRow& row) {
  needs_snapshot_ = true;
  std::string key;
  for (const std::size_t index : key_) {
    const LoggedCell& cell = row[outputs_[index].place];
    key += cell.state == LoggedCell::State::Value ? std::to_string(cell.bytes.size()) + ":" : "-";
    key += cell.bytes;
  }
  if (!stale_keys_.insert(std::move(key)).second) {
    return;
  }
  if (!put(row, true, true, stale_)) {
    read_.sink->compare("a key that changed holds NULL, or the log does not give it");
  } else if (stale_.gone.size() == Batch::capacity) {
    read_stale();
  }
}

void BinlogTable::hand_over(Pending& pending) {
  if (pending.batch) {
    pending.batch->set_size(pending.gone.size());
    read_.sink->add(std::move(*pending.batch), std::move(pending.gone));
  }
  pending = {};
}

void BinlogTable::read_stale() {
  hand_over(rows_);
  if (stale_.gone.empty()) {
    return;
  }
  std::vector<Vector> keys;
  keys.reserve(key_.size());
  for (const std::size_t index : key_) {
    keys.push_back(stale_.vectors[index]);
  }
  const Scan present =
      snapshot_.look_up(read_.selection, read_.columns, read_.key, keys, stale_.gone.size());
  hand_over(stale_);
  stale_keys_.clear();
  read_.sink->add_present(present);
}

void BinlogTable::finish() { read_stale(); }

}  // namespace martsync::mysql
