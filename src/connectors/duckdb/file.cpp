#include "connectors/duckdb/file.h"

#include <unistd.h>

#include <filesystem>

#include "connectors/duckdb/catalog.h"
#include "connectors/duckdb/dialect.h"
#include "data/failpoint.h"
#include "data/tuning.h"

namespace martsync::duckdb {
namespace {

namespace fs = std::filesystem;
using Access = WarehouseOptions::Access;

/// So that a BI tool with any DuckDB since 1.0 can open a file that is made here.
constexpr const char* widely_readable = ", storage_version 'v1.0.0'";

/// Where DuckDB itself would spill for this file.
fs::path spill_folder(const WarehouseOptions& options) { return options.url.address + ".tmp"; }

bool in_memory(const WarehouseOptions& options) { return options.url.is_in_memory(); }

template <typename Options>
void attach_when_free(engine::Connection& connection, const Options& options,
                      const std::string& statement, bool waits = true) {
  const auto deadline = std::chrono::steady_clock::now() + (waits ? 1 : 0) * lock_wait();
  for (;; options.cancellation.sleep(std::chrono::milliseconds(50))) {
    try {
      connection.execute(statement);
      return;
    } catch (const Error& error) {
      const std::size_t holder = error.message.find("Conflicting lock is held");
      if (holder == std::string::npos) {
        throw error.about("cannot open " + options.url.shown);
      }
      if (std::chrono::steady_clock::now() >= deadline) {
        const std::string rest = error.message.substr(holder + sizeof "Conflicting");
        Error in_use(options.url.shown + " is in use: its " + rest.substr(0, rest.find(". ")),
                     "A DuckDB file has one owner at a time. Wait for that program or close it, "
                     "then run again.");
        in_use.code = "locked";
        throw in_use;
      }
    }
  }
}

/// Only the file's owner may call this: no one else is using what it removes.
void remove_leftovers(const WarehouseOptions& options) {
  std::error_code no_folder;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(spill_folder(options), no_folder)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("duckdb_temp_") || name.starts_with("martsync_rewrite")) {
      fs::remove(entry);
    }
  }
  fs::remove(spill_folder(options), no_folder);
}

/// DuckDB's own copy fills tables in no set order, which users' foreign keys would refuse.
void copy_database(engine::Connection& connection) {
  const std::string copy = fmt::format("copy from database {} to martsync_copy", catalog);
  connection.execute(fmt::format("use {}", catalog));
  const TextTable parents_first = connection.fetch(with_schemas(R"(, depths as (
  select schema_oid, table_name, 0 as depth from duckdb_tables()
  union
  select c.schema_oid, c.table_name, depth + 1 from duckdb_constraints() c join depths d
    on d.schema_oid = c.schema_oid and lower(d.table_name) = lower(referenced_table)
  where d.table_name <> c.table_name)
select path, table_name, max(depth) from depths join schemas using (schema_oid)
group by all order by 3)"));
  if (parents_first.empty() || parents_first.back()[2] == "0") {
    connection.execute(copy);
    return;
  }
  connection.execute(copy + " (schema)");
  for (const TextRow& table : parents_first) {
    const std::string path = table[0].value_or("") + "." + quote_name(table[1].value_or(""));
    connection.execute(
        fmt::format("insert into martsync_copy{} from {}", path.substr(path.find('.')), path));
  }
  // The schema comes without them, so they have not fired.
  for (const TextRow& trigger : connection.fetch(
           "select sql from duckdb_triggers() where database_name = current_database()")) {
    connection.execute(
        fmt::format("use martsync_copy; {} use {}", trigger[0].value_or(""), catalog));
  }
}

}  // namespace

void attach(engine::Connection& connection, const WarehouseOptions& options,
            const std::string& alias) {
  const fs::path file = options.url.address;
  const bool writes = options.access == Access::Write;
  const bool exists = !in_memory(options) && fs::exists(file);
  if (!exists && !in_memory(options) && options.access == Access::Query) {
    throw Error(options.url.shown + " does not exist yet", "Run martsync sync first.");
  }
  fs::path spill =
      fs::temp_directory_path() / fmt::format("martsync-{}-{}", getpid(), time(nullptr));
  if (in_memory(options) || (!exists && !writes)) {
    connection.execute("attach ':memory:' as " + quote_name(alias));
  } else {
    if (writes) {
      fs::create_directories(file.parent_path());
    }
    attach_when_free(
        connection, options,
        fmt::format("attach {} as {} (type duckdb{})", quote_text(file.string()), quote_name(alias),
                    !writes  ? ", read_only"
                    : exists ? ""
                             : widely_readable),
        options.waits);
    if (writes) {
      remove_leftovers(options);
      spill = spill_folder(options);
    }
  }
  connection.execute("set global temp_directory = " + quote_text(spill.string()));
}

void attach_to_read(engine::Connection& connection, const SourceOptions& options,
                    const std::string& alias) {
  attach_when_free(connection, options,
                   fmt::format("attach {} as {} (type duckdb, read_only)",
                               quote_text(options.url.address), quote_name(alias)));
}

void rewrite(engine::Connection& connection, const WarehouseOptions& options) {
  if (in_memory(options)) {
    return;
  }
  const fs::path file = fs::canonical(options.url.address);
  const fs::path copy = file.string() + ".tmp/martsync_rewrite.duckdb";
  fs::create_directories(copy.parent_path());
  const std::string version =
      connection
          .fetch(fmt::format("select rtrim(tags['storage_version'], '+') from duckdb_databases() "
                             "where database_name = '{}'",
                             catalog))
          .at(0)
          .at(0)
          .value();
  // The old file's log must be empty when the new file takes its name.
  connection.execute(
      fmt::format("checkpoint {}; attach {} as martsync_copy (type duckdb, storage_version {})",
                  catalog, quote_text(copy.string()), quote_text(version)));
  copy_database(connection);
  connection.execute("checkpoint martsync_copy; detach martsync_copy");
  fs::permissions(copy, fs::status(file).permissions());
  failpoint("before_rewrite");
  fs::rename(copy, file);
  connection.execute(fmt::format("use memory; detach {}", catalog));
  attach_when_free(
      connection, options,
      fmt::format("attach {} as {} (type duckdb)", quote_text(file.string()), catalog));
  std::error_code in_use;
  fs::remove(copy.parent_path(), in_use);
}

std::string own_name(const Url& url) {
  const std::string file = fs::path(url.address).filename();
  const std::size_t start = file.find_first_not_of('.');
  const std::string name = file.substr(start, file.find('.', start) - start);
  const std::string folded = lower_case(name);
  return folded == "main" || folded == "temp" || folded == "system" ? name + "_db" : name;
}

}  // namespace martsync::duckdb
