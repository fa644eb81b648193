#include "load/lake.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "data/sql_text.h"
#include "engine/connection.h"
#include "engine/parquet.h"

namespace martsync {
namespace {

namespace fs = std::filesystem;

/// A name from a database, as one folder's name that leads nowhere else and is no glob.
std::string folder_name(const std::string& name) {
  std::string safe;
  for (const char c : name) {
    const bool special = std::string_view("/\\%*?[]=").contains(c) ||
                         static_cast<unsigned char>(c) < ' ' || (c == '.' && safe.empty());
    safe += special ? fmt::format("%{:02X}", c) : std::string(1, c);
  }
  return safe;
}

/// `NAME.parquet.COMMIT.pending`
fs::path pending(const fs::path& file, const std::string& commit) {
  return file.string() + "." + commit + ".pending";
}

void make_durable(const fs::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);  // NOLINT(*-vararg)
  const bool synced = file >= 0 && fsync(file) == 0;
  const std::error_code why(errno, std::generic_category());
  close(file);
  if (!synced) {
    throw Error("cannot write " + path.string() + ": " + why.message());
  }
}

std::vector<fs::path> files_ending(const TableDefinition& definition,
                                   const std::string& extension) {
  std::vector<fs::path> files;
  for (const std::string& folder : definition.lakes) {
    if (fs::exists(folder)) {
      for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        if (entry.path().extension() == extension) {
          files.push_back(entry.path());
        }
      }
    }
  }
  return files;
}

void copy_durably(engine::Connection& connection, const std::string& query, const fs::path& file) {
  connection.execute(fmt::format("copy ({}) to {} (format parquet, use_tmp_file false)", query,
                                 quote_text(file.string())));
  make_durable(file);
  make_durable(file.parent_path());
}

std::vector<std::string> columns_in(engine::Connection& connection, const std::string& from) {
  std::vector<std::string> columns;
  for (const TextRow& column : connection.describe("select * from " + from)) {
    columns.push_back(column[0].value_or(""));
  }
  return columns;
}

/// A lake that starts again has missed changes, and is about to get every row. So each row that its
/// files add up to is deleted first, in a file of the moment before.
void close_lake(LoadContext& context, const Target& target, const TableDefinition& definition) {
  TableDefinition current;
  current.lakes = {definition.lakes.back()};
  const std::vector<fs::path> files = files_ending(current, ".parquet");
  if (files.empty()) {
    return;
  }
  engine::Connection connection(context.masker.engine());
  const std::string from = fmt::format(
      "read_parquet([{}], hive_partitioning = false, union_by_name = true)",
      join(files, ", ", [](const fs::path& file) { return quote_text(file.string()); }));
  const std::vector<std::string> present = columns_in(connection, from);
  std::vector<std::string> names;
  std::string list;
  for (const ColumnState& column : definition.columns) {
    std::vector<std::string> known = column.former_names;
    known.insert(known.begin(), column.stored.name);
    std::erase_if(known,
                  [&](const std::string& name) { return !std::ranges::contains(present, name); });
    if (!column.retired && !known.empty()) {
      list += fmt::format("coalesce({}) as {}, ", join(qualified("", known)),
                          quote_name(names.emplace_back(column.stored.name)));
    }
  }
  if (names.empty()) {
    return;
  }
  const bool keyed =
      !target.key.empty() && std::ranges::all_of(target.key, [&](const std::string& name) {
        return std::ranges::contains(names, name);
      });
  const std::string changes = fmt::format("(select {}_change, _changed_at from {})", list, from);
  const std::string columns = join(qualified("", names));
  const std::string rows =
      keyed ? fmt::format(
                  "from {} qualify _change <> 'delete' and row_number() over (partition by {} "
                  "order by "
                  "_changed_at desc, _change = 'delete') = 1",
                  changes, join(qualified("", target.key)))
            : fmt::format(
                  "select {}, unnest(range(count(*) filter (_change = 'insert') - count(*) "
                  "filter (_change = 'delete'))) from {} group by {}",
                  columns, changes, columns);
  if (connection.fetch("select 1 from (" + rows + ") limit 1").empty()) {
    return;
  }
  const Instant before = context.instant - std::chrono::microseconds(1);
  copy_durably(
      connection,
      fmt::format("select {}, 'delete' as _change, {}::TIMESTAMPTZ as _changed_at from ({})",
                  columns, quote_text(to_text(before)), rows),
      pending(fs::path(definition.lakes.back()) / (to_name(before) + ".parquet"),
              definition.lake_commit));
}

}  // namespace

std::string lake_folder(const fs::path& root, const TableName& target) {
  return (root / folder_name(target.schema) / folder_name(target.name)).lexically_normal();
}

void write_to_lake(LoadContext& context, Target target, const ChangeSet& changes,
                   TableDefinition& definition) {
  const Dialect& dialect = context.dialect;
  if (!definition.lake_in_step || !target.exists) {
    definition.lake_commit = to_name(context.instant);
    close_lake(context, target, definition);
  }
  // Where the source has narrowed a type, only the copy's own holds the rows that go.
  for (Target::Field& field : target.fields) {
    for (const ColumnState& column : definition.columns) {
      if (column.stored.name == field.staged.name &&
          dialect.type(column.stored) == field.stored_type) {
        field.staged.type = column.stored.type;
        field.staged.native = column.stored.native;
        field.staged.relayed = column.stored.relayed;
      }
    }
  }
  const std::vector<std::string> names = names_of(target.columns());
  Scan all;
  const auto add = [&](TableRead read, const std::string& change) {
    for (Column& column : read.columns) {
      column = column.decoded();
    }
    read.columns.insert(read.columns.end(),
                        {{"_change", {Kind::Text}}, {"_changed_at", {Kind::TimestampTz}}});
    read.expressions.push_back(fmt::format("cast({} as {})", change, dialect.type({})));
    read.expressions.push_back(instant_sql(dialect, context.instant));
    const Scan scan = context.warehouse.scan(read);
    all.columns = scan.columns;
    all.parts.insert(all.parts.end(), scan.parts.begin(), scan.parts.end());
  };
  if (changes.deleted > 0) {
    TableRead read = target.read(dialect, names);
    read.where = changes.doomed(dialect, target).condition();
    read.whole = true;
    add(read, "'delete'");
  }
  if (changes.inserted + changes.updated > 0) {
    add(target.read_scratch(dialect, changes.upserts.value(), names),
        fmt::format("case when {} then 'update' else 'insert' end",
                    changes.action_is("t", to_update)));
  }
  if (all.parts.empty()) {
    return;
  }
  const fs::path folder = definition.lakes.back();
  definition.lake_commit = to_name(context.instant);
  const fs::path file =
      pending(folder / (definition.lake_commit + ".parquet"), definition.lake_commit);
  fs::create_directories(folder);
  engine::write_parquet(context.masker.engine(), all, file);
  make_durable(file);
  make_durable(folder);
}

void rewrite_lake(
    LoadContext& context, TableDefinition& definition,
    const std::function<std::string(const std::string&, const std::vector<std::string>&)>& select) {
  definition.lake_commit = to_name(context.instant) + "_rewrite";
  for (const fs::path& file : files_ending(definition, ".parquet")) {
    engine::Connection connection(context.masker.engine());
    const std::string from =
        fmt::format("read_parquet({}, hive_partitioning = false) t", quote_text(file.string()));
    if (const std::string query = select(from, columns_in(connection, from)); !query.empty()) {
      copy_durably(connection, query, pending(file, definition.lake_commit));
    }
  }
}

void settle_lake(const TableDefinition& definition) {
  for (const fs::path& file : files_ending(definition, ".pending")) {
    if (file.stem().extension() == "." + definition.lake_commit) {
      fs::rename(file, file.parent_path() / file.stem().stem());
      make_durable(file.parent_path());
    } else {
      fs::remove(file);
    }
  }
}

}  // namespace martsync
