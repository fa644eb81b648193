#include "connectors/postgres/log_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "connectors/postgres/types.h"
#include "data/sql_text.h"

namespace martsync::postgres {
namespace {

constexpr std::int32_t null_length = -1;

std::string take_name(wire::Reader& message) {
  std::string name(message.take(message.rest().find('\0')));
  message.take(1);
  return name;
}

}  // namespace

LoggedRelation::LoggedRelation(wire::Reader message, std::uint64_t number) : serial(number) {
  take_name(message);
  take_name(message);
  message.take<char>();
  for (auto left = message.take<std::uint16_t>(); left > 0; --left) {
    const bool in_identity = (message.take<std::uint8_t>() & 1) != 0;
    std::string name = take_name(message);
    attributes.push_back({std::move(name), message.take<Oid>(), in_identity});
    message.take<std::int32_t>();
  }
}

LogTable::LogTable(const FeedRead& read, SharedSnapshot& snapshot, LoggedTypes& types,
                   bool keys_collide)
    : read_(read), snapshot_(snapshot), types_(types), keys_collide_(keys_collide) {}

void LogTable::read_tuple(wire::Reader& message, Tuple& tuple) {
  tuple.resize(message.take<std::uint16_t>());
  for (Cell& cell : tuple) {
    cell.kind = message.take<char>();
    cell.bytes = cell.kind == 'n' || cell.kind == 'u' ? std::string_view() : message.take_field();
  }
}

const LogTable::Layout& LogTable::layout(const LoggedRelation& relation) {
  if (const auto known = layouts_.find(relation.serial); known != layouts_.end()) {
    return known->second;
  }
  const auto& attributes = relation.attributes;
  const auto place_of = [&](const Column& column) {
    return static_cast<std::size_t>(
        std::ranges::find(attributes, column.name, &LoggedRelation::Attribute::name) -
        attributes.begin());
  };
  const auto is_in_old_rows = [&](const Column& column) {
    return place_of(column) < attributes.size() && attributes[place_of(column)].in_identity;
  };
  const std::vector<std::string>& own_key = read_.selection.table.key;
  const bool key_is_unique =
      !own_key.empty() && !keys_collide_ && std::ranges::all_of(own_key, [&](const auto& name) {
        return find_column(read_.key, name) != nullptr;
      });
  Layout made;
  made.reads_again = !read_.selection.where.empty() || (!read_.key.empty() && !key_is_unique);
  made.knows_old_rows =
      std::ranges::all_of(read_.key.empty() ? read_.columns : read_.key, is_in_old_rows);
  for (const Column& column : read_.columns) {
    const std::size_t place = place_of(column);
    // A generated column is not logged.
    const Conversion how = place < attributes.size()
                               ? conversion(types_.of(attributes[place].type), column)
                               : Conversion::ByServer;
    made.reads_again |= how == Conversion::ByServer;
    made.fields.push_back({place, how, find_column(read_.key, column.name) != nullptr});
  }
  key_types_.clear();
  for (const Column& column : made.knows_old_rows ? read_.key : Columns{}) {
    made.key.push_back(place_of(column));
    key_types_.push_back(attributes[made.key.back()].type);
  }
  for (std::size_t place = 0; place < attributes.size(); ++place) {
    if (attributes[place].in_identity) {
      made.identity.push_back(place);
    }
  }
  return layouts_.emplace(relation.serial, std::move(made)).first->second;
}

void LogTable::take(char kind, const LoggedRelation& relation, wire::Reader message) {
  const Layout& shape = layout(relation);
  const bool has_old = message.take<char>() != 'N';
  if (kind != 'U' && has_old != (kind == 'D')) {
    wire::Reader::malformed();
  }
  if (has_old) {
    read_tuple(message, old_);
  }
  if (kind != 'D') {
    message.take(has_old ? 1 : 0);
    read_tuple(message, new_);
  }
  if ((has_old && old_.size() != relation.attributes.size()) ||
      (kind != 'D' && new_.size() != relation.attributes.size())) {
    wire::Reader::malformed();
  }
  if (has_old && kind == 'U') {
    for (const std::size_t place : shape.identity) {
      new_[place] = new_[place].kind == 'u' ? old_[place] : new_[place];
    }
  }
  if (read_.key.empty()) {
    take_for_bag(kind, shape, has_old);
    return;
  }
  if (!shape.knows_old_rows) {
    read_.sink->compare("its key is not in its replica identity, so the log does not have it");
    return;
  }
  const bool key_goes =
      kind == 'D' || (has_old && std::ranges::any_of(shape.key, [&](std::size_t place) {
                        return old_[place] != new_[place];
                      }));
  if (key_goes && shape.reads_again) {
    mark_stale(shape, old_);
  } else if (key_goes) {
    add(shape, old_, true);
  }
  if (kind != 'D' && is_whole(shape, new_)) {
    add(shape, new_, false, kind == 'I' || key_goes);
  } else if (kind != 'D') {
    mark_stale(shape, new_);
  }
}

void LogTable::take_for_bag(char kind, const Layout& layout, bool has_old) {
  if ((kind != 'I' && !(has_old && layout.knows_old_rows && is_whole(layout, old_))) ||
      (kind != 'D' && !is_whole(layout, new_))) {
    read_.sink->compare("it has no key, and the log alone does not give its rows");
    return;
  }
  if (kind != 'I') {
    add(layout, old_, true);
  }
  if (kind != 'D') {
    add(layout, new_, false);
  }
}

bool LogTable::is_whole(const Layout& layout, const Tuple& tuple) {
  return !layout.reads_again && std::ranges::all_of(layout.fields, [&](const Field& field) {
    return tuple[field.place].kind == 'b' || tuple[field.place].kind == 'n';
  });
}

void LogTable::add(const Layout& layout, const Tuple& tuple, bool gone, bool fresh) {
  const bool key_only = gone && !read_.key.empty();
  row_.clear();
  wire::put(row_, static_cast<std::uint16_t>(layout.fields.size()));
  for (const Field& field : layout.fields) {
    const Cell& cell = tuple[field.place];
    if (cell.kind == 'n' || (key_only && !field.in_key)) {
      wire::put(row_, null_length);
    } else {
      put_field(row_, cell.bytes, field.how);
    }
  }
  add_row(gone, fresh);
}

void LogTable::add_row(bool gone, bool fresh) {
  if (!batch_) {
    decoder_.emplace(read_.columns, batch_.emplace(read_.columns));
  }
  decoder_.value().decode(row_, gone_.size());
  gone_.push_back(gone);
  fresh_.push_back(fresh);
  batch_bytes_ += row_.size();
  if (gone_.size() == Batch::capacity || batch_bytes_ >= Batch::full_at_bytes) {
    flush();
  }
}

void LogTable::flush() {
  if (std::optional<Batch> full = std::exchange(batch_, std::nullopt)) {
    batch_bytes_ = 0;
    full->set_size(gone_.size());
    if (needs_snapshot_) {
      read_.sink->add(std::move(*full), std::exchange(gone_, {}));
    } else {
      read_.sink->add_exact(std::move(*full), std::exchange(gone_, {}), fresh_);
    }
    fresh_.clear();
  }
}

void LogTable::mark_stale(const Layout& layout, const Tuple& tuple) {
  constexpr std::size_t most_keys = 20'000;
  needs_snapshot_ = true;
  std::string key;
  for (const std::size_t& place : layout.key) {
    if (tuple[place].kind != 'b' || types_.of(key_types_[&place - layout.key.data()]).array == 0) {
      read_.sink->compare("a key that changed holds NULL, or a value that cannot be looked up");
      return;
    }
    put_field(key, tuple[place].bytes, Conversion::None);
  }
  stale_bytes_ += key.size();
  stale_.insert(std::move(key));
  if (stale_.size() >= most_keys || stale_bytes_ >= Batch::full_at_bytes) {
    read_stale();
  }
}

/// The keys go back to the server as they came, in one binary array for each column.
void LogTable::read_stale() {
  std::vector<Parameter> arrays;
  std::vector<std::string> places;
  for (const Oid type : key_types_) {
    Parameter& array = arrays.emplace_back(Parameter{types_.of(type).array, {}});
    for (const std::uint32_t word : {1U, 0U, type, static_cast<std::uint32_t>(stale_.size()), 1U}) {
      wire::put(array.bytes, word);
    }
    places.push_back(fmt::format("${}", arrays.size()));
  }
  for (const std::string& key : std::exchange(stale_, {})) {
    wire::Reader fields(key);
    for (Parameter& array : arrays) {
      put_field(array.bytes, fields.take_field(), Conversion::None);
    }
  }
  stale_bytes_ = 0;

  const Relation& relation = snapshot_.relation(read_.selection.table.name);
  const std::string key = join(names_of(read_.key), ", ", quote_name);
  const std::string keys = fmt::format("unnest({}) martsync_keys({})", join(places), key);
  const auto select = [&](bool gone, const std::string& from) {
    const std::string list = join(read_.columns, ", ", [&](const Column& column) {
      return gone && find_column(read_.key, column.name) == nullptr
                 ? "null"
                 : as_sent(quote_name(column.name), column);
    });
    snapshot_.readers().each_row(fmt::format("select {} from {}", list, from), arrays,
                                 [&](std::string row) {
                                   row_ = std::move(row);
                                   add_row(gone);
                                 });
  };
  select(true, keys);
  select(false,
         relation.from + where_clause(both(fmt::format("({0}) in (select {0} from {1})", key, keys),
                                           both(relation.partitions, read_.selection.where))));
}

void LogTable::finish() {
  if (!stale_.empty()) {
    read_stale();
  }
  flush();
}

}  // namespace martsync::postgres
