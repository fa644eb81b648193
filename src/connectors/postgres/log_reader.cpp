#include "connectors/postgres/log_reader.h"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "data/tuning.h"

namespace martsync::postgres {

/// One read.
class LogReader::Pass {
 public:
  Pass(LogReader& reader, std::deque<Table>& tables, const Visibility& visibility,
       const Marker& marker)
      : reader_(reader), tables_(tables), visibility_(visibility), marker_(marker) {
    for (Table& table : tables) {
      for (const Oid oid : table.relations) {
        by_relation_[oid] = &table;
      }
      all_alike_at_ = std::max(all_alike_at_, table.reach.end());
    }
  }

  Outcome run(std::int64_t enough_bytes) {
    for (;;) {
      const std::string_view whole = reader_.next();
      wire::Reader message(whole);
      const char kind = message.take<char>();
      take(kind, message);
      if (!visible_) {
        put_off(kind, whole);
      }
      if (kind != 'C') {
        continue;
      }
      message.take(1 + sizeof(Lsn));
      const Lsn end = message.take<Lsn>();
      if (at_marker_ || (given_bytes_ >= enough_bytes && is_one_instant(end))) {
        return finish(end);
      }
    }
  }

 private:
  void take(char kind, wire::Reader message) {
    switch (kind) {
      case 'B':
        commit_ = message.take<Lsn>();
        message.take<std::int64_t>();
        id_ = message.take<std::uint32_t>();
        visible_ = visibility_.sees_logged(id_);
        break;
      case 'R': {
        const Oid oid = message.take<Oid>();
        reader_.relations_.insert_or_assign(oid, LoggedRelation(message, ++reader_.descriptions_));
        break;
      }
      case 'I':
      case 'U':
      case 'D':
        take_row(kind, message);
        break;
      case 'T':
        take_truncate(message);
        break;
      case 'M':
        at_marker_ |= message.rest().ends_with(marker_.token);
        break;
      case 'C':
      case 'O':  // Where a replicated transaction came from.
      case 'Y':  // The name of a type.
        break;
      default:
        throw Error(std::string("the log has a message of the unknown kind ") + kind);
    }
  }

  /// Null unless that relation's table lacks the open transaction.
  Table* table_for(Oid oid) {
    const auto found = by_relation_.find(oid);
    return !visible_ || found == by_relation_.end() || found->second->reach.has(commit_, id_)
               ? nullptr
               : found->second;
  }

  void take_row(char kind, wire::Reader message) {
    const Oid oid = message.take<Oid>();
    if (Table* table = table_for(oid)) {
      given_bytes_ += std::ssize(message.rest());
      const auto described = reader_.relations_.find(oid);
      if (described == reader_.relations_.end()) {
        throw Error("the log has a change to a table that it has not described");
      }
      const auto work = [&] { table->changes.take(kind, described->second, message); };
      table->sink.attempt(std::ref(work));
    }
  }

  void take_truncate(wire::Reader message) {
    auto left = message.take<std::uint32_t>();
    for (message.take<char>(); left > 0; --left) {
      if (Table* table = table_for(message.take<Oid>())) {
        table->sink.heal("it was truncated");
      }
    }
  }

  /// Keeps a transaction that the snapshot does not see for the next read, if it changes any row.
  void put_off(char kind, std::string_view message) {
    if (kind == 'B') {
      later_before_it_ = later_.size();
      has_rows_ = false;
    }
    if (kind == 'I' || kind == 'U' || kind == 'D' || kind == 'T') {
      first_later_ = first_later_.value_or(commit_);
      has_rows_ = true;
    }
    later_bytes_ += std::ssize(message);
    if (later_bytes_ > most_later_bytes_) {
      later_.clear();
    } else if (kind == 'C' && !has_rows_) {
      later_.resize(later_before_it_);
    } else if (kind != 'M') {
      later_.emplace_back(message);
    }
    visible_ = kind == 'C';
  }

  [[nodiscard]] bool is_one_instant(Lsn end) const {
    return !first_later_ && end >= all_alike_at_ &&
           std::ranges::none_of(tables_, [](const Table& table) {
             return table.sink.closed() || table.changes.needs_snapshot();
           });
  }

  Outcome finish(Lsn end) {
    for (Table& table : tables_) {
      table.sink.attempt([&] { table.changes.finish(); });
    }
    reader_.replay_.insert(reader_.replay_.begin(), std::make_move_iterator(later_.begin()),
                           std::make_move_iterator(later_.end()));
    const Lsn lsn = first_later_.value_or(end);
    // What did not fit in memory is sent again, to a new reader.
    reader_.resumes_at_ = later_bytes_ > most_later_bytes_ ? end : lsn;
    return {lsn, at_marker_};
  }

  LogReader& reader_;
  std::deque<Table>& tables_;
  const Visibility& visibility_;
  const Marker& marker_;
  std::unordered_map<Oid, Table*> by_relation_;
  Lsn all_alike_at_ = 0;  ///< No table has a transaction that committed after it.
  std::int64_t given_bytes_ = 0;
  bool at_marker_ = false;

  // The open transaction.
  Lsn commit_ = 0;
  std::uint32_t id_ = 0;
  bool visible_ = true;
  bool has_rows_ = false;

  std::vector<std::string> later_;
  std::size_t later_before_it_ = 0;
  std::int64_t later_bytes_ = 0;
  std::int64_t most_later_bytes_ = part_bytes() / 2;
  std::optional<Lsn> first_later_;
};

LogReader::Outcome LogReader::read(std::deque<Table>& tables, const Visibility& visibility,
                                   const Marker& marker, std::int64_t enough_bytes) {
  return Pass(*this, tables, visibility, marker).run(enough_bytes);
}

std::string_view LogReader::next() {
  if (replay_.empty()) {
    return stream_.next();
  }
  replayed_ = std::move(replay_.front());
  replay_.pop_front();
  return replayed_;
}

}  // namespace martsync::postgres
