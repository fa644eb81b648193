#include "connectors/files/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "connectors/files/layout.h"
#include "connectors/files/records.h"
#include "connectors/files/survey.h"
#include "data/file_name.h"
#include "engine/connection.h"

namespace martsync::files {
namespace {

Error changed_meanwhile() {
  Error error("it changed while it was being read",
              "Have its writer use a hidden name, and rename the file when it is complete.");
  error.retry = Error::Retry::Later;
  return error;
}

/// Runs `work` again where DuckDB has made room for it, and names the file in its errors.
template <typename Work>
auto about_file(const std::string& path, const Work& work) {
  for (;;) {
    try {
      return work();
    } catch (const Error& error) {
      if (error.retry != Error::Retry::Now) {
        throw error.about(path);
      }
    }
  }
}

template <typename Range>
auto* find_named(Range& columns, const std::string& name) {
  const auto found = std::ranges::find(
      columns, lower_case(name), [](const Column& column) { return lower_case(column.name); });
  return found == columns.end() ? nullptr : &*found;
}

}  // namespace

void Reader::use_threads(std::size_t threads) {
  // Each thread holds a few buffers, of which each must hold the longest row.
  database.allow_memory((threads + 1) * 4 * longest_record);
  // Its cache goes by names, and the names that it is given are used again for other files.
  engine::Connection(database).execute(fmt::format(
      "set global enable_external_file_cache = false; set global threads = {}", threads));
}

FileTable::FileTable(Reader& reader, TableName name, FileSettings settings,
                     const std::string& position)
    : reader_(reader),
      name_(std::move(name)),
      settings_(std::move(settings)),
      ledger_(Ledger::parse(position)) {
  remembered_ = ledger_.columns;
  if (const std::string digest = digest_of(settings_); digest != ledger_.settings) {
    ledger_ = {digest};
    keeps_types_ = false;
  }
}

SourceTable FileTable::look_at(const std::vector<std::string>& paths, Workers& workers) {
  constexpr std::int64_t usual_cell_bytes = 10;
  SourceTable table{name_};
  try {
    std::vector<LedgerEntry> entries(paths.size());
    workers.for_each(paths.size(), [&](std::size_t index) {
      entries[index] = about_file(paths[index], [&] { return entry_for(paths[index]); });
    });
    ledger_.files.clear();
    for (std::size_t index = 0; index < paths.size(); ++index) {
      ledger_.files[paths[index]] = entries[index];
      table.estimated_bytes += entries[index].stamp.bytes;
    }
    table.columns = ledger_.columns = unite_columns(ledger_);
    if (table.columns.empty()) {
      throw Error(paths.front() + " is empty, so it has no columns");
    }
  } catch (const Error& error) {
    if (error.cause != Error::Cause::Failure) {
      throw;
    }
    table.fault = error;
    return table;
  }
  table.estimated_rows = table.estimated_bytes / usual_cell_bytes / std::ssize(table.columns);
  table.fingerprint = ledger_.settings;
  table.notes = notes();
  return table;
}

LedgerEntry FileTable::entry_for(const std::string& path) {
  const OpenFile file(reader_.root / path);
  const auto known = ledger_.files.find(path);
  LedgerEntry entry{file.stamp()};
  if (known != ledger_.files.end() && known->second.stamp_tells &&
      known->second.stamp == entry.stamp) {
    return known->second;
  }
  entry.stamp_tells = entry.stamp.has_settled();
  try {
    entry.digest = file.digest(reader_.cancellation);
    const FileFormat format =
        settings_.format.value_or(FileName(path).format.value_or(FileFormat::Csv));
    entry.description = known != ledger_.files.end() && known->second.digest == entry.digest
                            ? known->second.description
                            : std::make_shared<const Description>(
                                  survey(reader_.database, file, format, settings_, true));
  } catch (const Error&) {
    if (file.stamp() == entry.stamp) {
      throw;
    }
  }
  if (file.stamp() != entry.stamp) {
    throw changed_meanwhile();
  }
  return entry;
}

void FileTable::survey_in_full() {
  const std::scoped_lock lock(mutex_);
  for (auto& listed : ledger_.files) {
    const std::string& path = listed.first;
    LedgerEntry& entry = listed.second;
    if (entry.description->sampled) {
      entry.description = about_file(path, [&] {
        const OpenFile file(reader_.root / path);
        check_unchanged(file, entry);
        return std::make_shared<const Description>(
            survey(reader_.database, file, entry.description->format, settings_, false));
      });
    }
  }
  ledger_.columns = unite_columns(ledger_);
}

Ledger FileTable::ledger() const {
  const std::scoped_lock lock(mutex_);
  return ledger_;
}

void FileTable::check_unchanged(const OpenFile& file, const LedgerEntry& entry) const {
  if (file.stamp() != entry.stamp ||
      (!entry.stamp_tells && file.digest(reader_.cancellation) != entry.digest)) {
    throw changed_meanwhile();
  }
}

Columns FileTable::unite_columns(const Ledger& ledger) const {
  Columns columns;
  std::set<std::string> typed;
  const auto add = [&](const std::string& name, const std::optional<Type>& type) {
    Column* column = find_named(columns, name);
    column = column != nullptr ? column : &columns.emplace_back(Column{name});
    if (type) {
      column->type = typed.insert(column->name).second ? *type : wider_type(column->type, *type);
    }
  };
  for (const auto& [path, entry] : ledger.files) {
    for (const Field& field : entry.description->fields) {
      if (field.name.empty()) {
        continue;
      }
      add(field.name, field.blank ? std::nullopt : std::optional(field.type));
      // A type that was found from values never narrows again, whatever later files hold.
      if (const Column* earlier = find_named(remembered_, field.name);
          earlier != nullptr && keeps_types_ && field.native.empty()) {
        add(field.name, earlier->type);
      }
    }
  }
  for (const auto& [path, entry] : ledger.files) {
    for (const auto& [name, value] : partition_of(path)) {
      if (entry.description->find(name) == nullptr) {
        add(name, declared_type(settings_, name).value_or(Type{Kind::Text}));
      }
    }
  }
  // A new file's order of columns is no change to the table.
  std::ranges::stable_sort(columns, {}, [&](const Column& column) {
    const Column* earlier = find_named(remembered_, column.name);
    return earlier == nullptr ? std::ssize(remembered_) : earlier - remembered_.data();
  });
  for (Column& column : columns) {
    if (const Column* earlier = find_named(remembered_, column.name)) {
      column.name = earlier->name;
    }
    if (const auto spelled =
            std::ranges::find(settings_.column_names, lower_case(column.name),
                              [](const std::string& name) { return lower_case(name); });
        spelled != settings_.column_names.end()) {
      column.name = *spelled;
    }
  }
  return columns;
}

std::vector<std::string> FileTable::notes() const {
  // Each is said once, of the first file that gives cause for it.
  std::vector<std::string> notes;
  std::set<std::string> said;
  for (const auto& listed : ledger_.files) {
    const auto say = [&](const std::string& note) {
      if (said.insert(note).second) {
        notes.push_back(listed.first + ": " + note);
      }
    };
    const Description& description = *listed.second.description;
    std::ranges::for_each(description.notes, say);
    for (const Column& column : ledger_.columns) {
      if (description.find(column.name) == nullptr && !description.fields.empty() &&
          !partition_of(listed.first).contains(lower_case(column.name))) {
        say("it has no column " + column.name + ", so that is NULL in its rows");
      }
    }
  }
  return notes;
}

}  // namespace martsync::files
