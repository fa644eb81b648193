#include "connectors/mysql/binlog_reader.h"

#include <fmt/format.h>

#include <algorithm>

namespace martsync::mysql {
namespace {

bool sets_off(const Cascade& cascade, const LogEvent& event,
              const std::vector<LoggedColumn>& columns) {
  RowEvent change(event, columns);
  if (change.verb != RowEvent::Verb::Update) {
    return change.verb == RowEvent::Verb::Delete && cascade.on_delete;
  }
  const auto differs = [&](std::size_t place) {
    return place >= columns.size() || (change.after[place].state != LoggedCell::State::Absent &&
                                       change.after[place] != change.before[place]);
  };
  while (cascade.on_update && change.next()) {
    if (cascade.places.empty() || std::ranges::any_of(cascade.places, differs)) {
      return true;
    }
  }
  return false;
}

}  // namespace

void BinlogReader::add(const FeedRead& read, const Definition& definition, LogPosition position) {
  followers_.push_back({read, definition, std::move(position), {read, snapshot_, definition}});
}

bool BinlogReader::is_behind(const Follower& follower) const {
  return place_ > follower.position.window.start.place && !follower.read.sink->closed();
}

template <typename Visit>
void BinlogReader::for_each_behind(const Visit& visit) {
  for (Follower& follower : followers_) {
    if (is_behind(follower)) {
      visit(follower);
    }
  }
}

bool BinlogReader::may_stop() const {
  return place_ < window_.start.place && std::ranges::all_of(
                                             followers_,
                                             [&](const Follower& each) {
                                               return place_ >= each.position.window.end.place &&
                                                      !each.read.sink->closed() &&
                                                      !each.table.needs_snapshot();
                                             });
}

bool BinlogReader::read(BinlogStream& stream, std::int64_t enough_bytes) {
  const auto finish = [&] {
    for (Follower& follower : followers_) {
      follower.read.sink->attempt([&] { follower.table.finish(); });
    }
  };
  while (stream.place() < window_.end.place || stream.is_unpacking()) {
    const std::optional<LogEvent> event = stream.next();
    if (!event) {
      Error error("the server stopped sending its binary log");
      error.retry = Error::Retry::Later;
      error.spreads = true;
      throw Error(error);
    }
    place_ = stream.place();
    take(*event);
    if (event->type == EventType::Commit && given_bytes_ >= enough_bytes &&
        !stream.is_unpacking() && may_stop()) {
      finish();
      if (may_stop()) {  // To hand rows over may close a sink.
        return false;
      }
    }
  }
  finish();
  return true;
}

void BinlogReader::take(const LogEvent& event) {
  if (RowEvent::is_one(event.type)) {
    take_rows(event);
    return;
  }
  switch (event.type) {
    case EventType::Gtid:
    case EventType::AnonymousGtid:
    case EventType::TaggedGtid:
    case EventType::MariadbGtid: {
      constexpr std::size_t flags_at = 12;
      constexpr int is_prepared = 64;
      in_xa_ = event.type == EventType::MariadbGtid && event.body.size() > flags_at &&
               (event.body[flags_at] & is_prepared) != 0;
      begun_at_ = {place_.file, place_.offset - event.size};
      for (Follower& follower : followers_) {
        follower.in_transaction = false;
      }
      break;
    }
    case EventType::TableMap:
      take_map(event);
      break;
    case EventType::Query:
    case EventType::CompressedQuery:
    case EventType::ExecuteLoad:
      take_statement(LoggedStatement(event));
      break;
    case EventType::XaPrepare:
      take_prepare(event);
      break;
    case EventType::Incident:
      for_each_behind([](const Follower& follower) {
        follower.read.sink->heal("the server says that changes are missing from its binary log");
      });
      break;
    // These only serve a statement that follows them.
    case EventType::IntegerVariable:
    case EventType::RandomSeed:
    case EventType::UserVariable:
    case EventType::BeginLoad:
    case EventType::AppendBlock:
    case EventType::DeleteFile:
    // These change no row.
    case EventType::Commit:
    case EventType::Stop:
    case EventType::Rotate:
    case EventType::Format:
    case EventType::Ignorable:
    case EventType::RowsQuery:
    case EventType::PreviousGtids:
    case EventType::TransactionContext:
    case EventType::ViewChange:
    case EventType::AnnotateRows:
    case EventType::Checkpoint:
    case EventType::GtidList:
    case EventType::StartEncryption:
      break;
    default:
      for_each_behind([&](const Follower& follower) {
        if (!event.is_ignorable) {
          stop(follower, fmt::format("an event of the type {}, which martsync does not know",
                                     static_cast<int>(event.type)));
        }
      });
  }
}

void BinlogReader::stop(const Follower& follower, const std::string& what) const {
  follower.read.sink->fail(
      Error(fmt::format("its copy stays where it was, as file {} of the binary log has, before "
                        "byte {}, {}",
                        place_.file, place_.offset, what),
            "To read the table whole and go on from there, sync it with --full."));
}

void BinlogReader::take_map(const LogEvent& event) {
  LogBytes fields(event.body);
  const std::uint64_t number = fields.little(6);
  // A server numbers a table anew each time that it opens it. No statement maps this many.
  constexpr std::size_t most_mapped = 100'000;
  if (mapped_.size() >= most_mapped && !mapped_.contains(number)) {
    mapped_.erase(mapped_.begin());
  }
  Mapped& mapped = mapped_[number];
  if (mapped.map == event.body) {
    return;
  }
  fields.take(2);  // Its flags.
  TableName name;
  for (std::string* part : {&name.schema, &name.name}) {
    *part = fields.take(fields.little(1));
    fields.take(1);
  }
  const auto is_it = [&](const TableName& other) {
    return folds_names_ ? lower_case(other.text()) == lower_case(name.text()) : other == name;
  };
  mapped = {std::string(event.body), event.body.size() - fields.rest().size()};
  for (Follower& follower : followers_) {
    if (is_it(follower.name())) {
      mapped.followers.push_back(&follower);
    }
    for (const Cascade& cascade : follower.definition.cascades) {
      if (is_it(cascade.parent)) {
        mapped.cascades.emplace_back(&follower, &cascade);
      }
    }
  }
}

void BinlogReader::take_rows(const LogEvent& event) {
  const auto found = mapped_.find(RowEvent::table_of(event));
  if (found == mapped_.end()) {
    // A statement may end with an event that has no table and no rows.
    constexpr std::uint64_t no_table = 0xffffff;
    if ((RowEvent::table_of(event) & no_table) != no_table) {
      for_each_behind([&](const Follower& follower) { stop(follower, "rows of no known table"); });
    }
    return;
  }
  Mapped& mapped = found->second;
  const auto columns = [&]() -> const std::vector<LoggedColumn>& {
    if (mapped.columns.empty()) {
      mapped.columns = logged_columns(std::string_view(mapped.map).substr(mapped.columns_at));
    }
    return mapped.columns;
  };
  for (Follower* follower : mapped.followers) {
    if (!is_behind(*follower)) {
      continue;
    }
    using Trust = BinlogTable::Trust;
    Trust trust = place_ > follower->position.window.end.place ? Trust::Whole : Trust::Repeated;
    trust = in_xa_ || place_ > window_.start.place ? Trust::KeyAlone : trust;
    follower->in_transaction = true;
    follower->read.sink->attempt([&] { follower->table.take(event, columns(), trust); });
    given_bytes_ += std::ssize(event.body);
  }
  for (const auto& entry : mapped.cascades) {
    ChangeSink& sink = *entry.first->read.sink;
    const Cascade& cascade = *entry.second;
    if (is_behind(*entry.first)) {
      sink.attempt([&] {
        if (sets_off(cascade, event, columns())) {
          sink.compare("a foreign key may have cascaded to it from " + cascade.parent.name +
                       ", which the log does not show");
        }
      });
    }
  }
}

void BinlogReader::take_statement(const LoggedStatement& statement) {
  using Effect = LoggedStatement::Effect;
  const Effect effect = statement.effect();
  in_xa_ |= effect == Effect::XaStart;
  xid_ = effect == Effect::XaEnd ? statement.xid() : xid_;
  saw_definitions_ |= effect == Effect::Redefines;
  if (effect == Effect::None) {
    return;
  }
  for_each_behind([&](Follower& follower) { take_statement(statement, follower); });
  // The next read meets again what is in the window.
  if ((effect == Effect::XaCommit || effect == Effect::XaRollback) &&
      place_ <= window_.start.place) {
    for (Follower& follower : followers_) {
      if (place_ > follower.position.window.start.place) {
        follower.position.bystanders.erase(statement.xid());
        follower.prepared.erase(statement.xid());
      }
    }
  }
}

void BinlogReader::take_statement(const LoggedStatement& statement, Follower& follower) {
  using Effect = LoggedStatement::Effect;
  ChangeSink& sink = *follower.read.sink;
  switch (statement.effect()) {
    case Effect::Undoes:
      if (follower.in_transaction) {
        sink.compare("rows of it were logged and then rolled back");
      }
      break;
    case Effect::XaCommit:
      if (!follower.position.bystanders.contains(statement.xid())) {
        take_xa_commit(statement.xid(), follower);
      }
      break;
    case Effect::Truncates:
      if (statement.names(follower.name())) {
        sink.heal("it was truncated");
      }
      break;
    case Effect::Redefines:
      if (statement.names(follower.name())) {
        sink.heal("it was altered, renamed or made anew");
      } else if (std::ranges::any_of(follower.definition.cascades, [&](const Cascade& cascade) {
                   return statement.names(cascade.parent);
                 })) {
        sink.compare("a table from which a foreign key cascades to it was altered");
      }
      break;
    case Effect::Writes:
      if (statement.names(follower.name())) {
        stop(follower, "a statement on it in place of rows: a session's binlog_format was not ROW");
      } else {
        sink.heal(
            "the log has a statement in place of rows, which may have reached it through a "
            "trigger, a view or a function");
      }
      break;
    default:
      break;
  }
}

void BinlogReader::take_xa_commit(const std::string& xid, Follower& follower) const {
  const auto prepared = follower.prepared.find(xid);
  const bool is_known = prepared != follower.prepared.end();
  if (!is_known) {
    follower.read.sink->compare(
        "an XA transaction that was prepared before the last read has committed");
  }
  if (place_ > follower.position.window.end.place) {
    follower.unsure_from = std::min(follower.unsure_from, is_known ? prepared->second : begun_at_);
  }
}

void BinlogReader::take_prepare(const LogEvent& event) {
  constexpr std::size_t most_bystanders = 64;
  const bool commits_too = LogBytes(event.body).little(1) != 0;
  for_each_behind([&](Follower& follower) {
    if (commits_too) {
      return;
    }
    follower.prepared[xid_] = begun_at_;
    std::set<std::string>& bystanders = follower.position.bystanders;
    if (follower.in_transaction) {
      bystanders.erase(xid_);
    } else if (bystanders.size() < most_bystanders) {
      bystanders.insert(xid_);
    }
  });
}

}  // namespace martsync::mysql
