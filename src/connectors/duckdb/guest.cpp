#include "connectors/duckdb/guest.h"

#include <nlohmann/json.hpp>

#include <condition_variable>
#include <set>
#include <thread>

#include "connectors/duckdb/dialect.h"
#include "connectors/duckdb/session.h"
#include "engine/connection.h"

namespace martsync::duckdb {
namespace {

using Json = nlohmann::json;

Error refusal(const std::string& what) {
  Error error("a query through serve reads the warehouse's tables alone, so it cannot " + what);
  error.code = "confined";
  return error;
}

/// DuckDB can be shut off from files only as a whole and for good, which would stop the runs that
/// share it. So a guest's statement is judged by its parse tree, before anything is bound.
class Confinement {
 public:
  Confinement(engine::Connection& connection, const std::string& own_name)
      : connection_(connection), own_name_(lower_case(own_name)) {}

  /// The statement to run in place of `sql`.
  std::string admit(const std::string& sql) {
    Json tree = Json::parse(call("json_serialize_sql", sql));
    if (tree["error"] && tree["error_type"] == "parser") {
      throw Error("Parser Error: " + tree["error_message"].get<std::string>());
    }
    if (tree["error"] || tree["statements"].size() != 1) {
      throw refusal("be anything but one SELECT, DESCRIBE, SHOW or SUMMARIZE");
    }
    check(tree);
    return renamed_ ? call("json_deserialize_sql", tree.dump()) : sql;
  }

 private:
  std::string call(const std::string& function, const std::string& text) {
    return connection_.fetch(fmt::format("select {}({})", function, quote_text(text)))
        .at(0)
        .at(0)
        .value_or("");
  }

  void check(Json& node) {
    if (node.is_object() && node.contains("function_name")) {
      check_function(lower_case(node["function_name"].get<std::string>()));
    } else if (node.is_object() && node.contains("type")) {
      if (node["type"] == "TABLE_FUNCTION") {
        check_table_function(lower_case(node["function"].value("function_name", "")));
      } else if (node["type"] == "BASE_TABLE") {
        check_table(node);
      } else if (node.contains("cte_map")) {
        check_query(node["type"].get<std::string>());
      } else if (node["type"] == "SHOW_REF" && is_path(node.value("table_name", ""))) {
        throw refusal("show " + node.value("table_name", ""));
      }
    }
    if (node.is_structured()) {
      for (Json& child : node) {
        check(child);
      }
    }
  }

  /// WITH may hold other statements, and a read-only transaction lets COPY write a file.
  static void check_query(const std::string& type) {
    static const std::set<std::string> reading{"SELECT_NODE", "SET_OPERATION_NODE",
                                               "RECURSIVE_CTE_NODE"};
    if (!reading.contains(type)) {
      throw refusal("write");
    }
  }

  static void check_function(const std::string& name) {
    // The first binds the statement that it is given.
    static const std::set<std::string> barred{"json_serialize_plan", "current_setting", "getenv",
                                              "write_log",           "nextval",         "setval"};
    if (barred.contains(name)) {
      throw refusal("call " + name);
    }
  }

  static void check_table_function(const std::string& name) {
    static const std::set<std::string> harmless{"range",
                                                "generate_series",
                                                "unnest",
                                                "repeat",
                                                "json_each",
                                                "json_tree",
                                                "duckdb_tables",
                                                "duckdb_columns",
                                                "duckdb_views",
                                                "duckdb_schemas",
                                                "duckdb_indexes",
                                                "duckdb_triggers",
                                                "duckdb_constraints",
                                                "duckdb_functions",
                                                "duckdb_types",
                                                "duckdb_keywords",
                                                "pg_timezone_names"};
    if (!harmless.contains(name)) {
      throw refusal("call " + name);
    }
  }

  static bool is_path(const std::string& name) {
    return name.find_first_of("./\\:") != std::string::npos;
  }

  /// DuckDB takes a name that is no table's for a file's, its parts joined by dots.
  void check_table(Json& node) {
    const std::string database = lower_case(node["catalog_name"].get<std::string>());
    const std::string schema = lower_case(node["schema_name"].get<std::string>());
    const std::string name = node["table_name"];
    if (schema.empty() && !is_path(name)) {
      return;
    }
    Json& parts = node["qualified_name"]["path"];
    const bool is_ours =
        parts.size() <= 3 && (database.empty() || database == catalog || database == own_name_);
    if (!is_ours || !exists(schema.empty() ? "main" : schema, name)) {
      const std::string whole =
          (database.empty() ? "" : database + ".") + (schema.empty() ? "" : schema + ".") + name;
      Error error("the warehouse has no table " + whole, "A query through serve reads no file.");
      error.code = "confined";
      throw error;
    }
    if (database == own_name_) {
      parts.front() = node["catalog_name"] = catalog;
      renamed_ = true;
    }
  }

  bool exists(const std::string& schema, const std::string& name) {
    Handle<duckdb_table_description, duckdb_table_description_destroy> description;
    if (duckdb_table_description_create_ext(connection_.handle(), catalog, schema.c_str(),
                                            name.c_str(), description.address()) == DuckDBSuccess) {
      return true;
    }
    return !connection_
                .fetch(fmt::format("select 1 from duckdb_views() where lower(schema_name) = {} and "
                                   "lower(view_name) = {} and database_name in ('{}', 'system')",
                                   quote_text(schema), quote_text(lower_case(name)), catalog))
                .empty();
  }

  engine::Connection& connection_;
  std::string own_name_;
  bool renamed_ = false;
};

/// Notes whether anything has been passed on.
class Relay final : public TextSink {
 public:
  explicit Relay(TextSink* sink) : sink_(sink) {}
  void start(const std::vector<Heading>& headings) override {
    started = true;
    sink_->start(headings);
  }
  void add(const TextRow& row) override { sink_->add(row); }

  bool started = false;

 private:
  TextSink* sink_;
};

void run_once(engine::Database& database, const std::string& own_name, const GuestQuery& query,
              Relay& relay) {
  engine::Connection connection(database);
  const std::jthread watcher([&](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    while (!never.wait_for(lock, stop, std::chrono::milliseconds(200),
                           [&] { return stop.stop_requested(); })) {
      if (!query.wanted()) {
        duckdb_interrupt(connection.handle());
      }
    }
  });
  // In one transaction, a table that was there when it was checked is still there when it is read.
  connection.execute(fmt::format("use {}; begin transaction read only", catalog));
  const std::string sql = Confinement(connection, own_name).admit(query.sql);
  if (query.sink != nullptr) {
    connection.print(sql, relay);
  } else {
    copy_to_parquet(connection, sql, query.parquet_file);
  }
}

class GuestSession final : public Session {
 public:
  explicit GuestSession(AskHolder ask) : ask_(std::move(ask)) {}

  TextTable fetch(const std::string& select) override {
    struct Collector final : TextSink {
      void start(const std::vector<Heading>& /*headings*/) override {}
      void add(const TextRow& row) override { rows.push_back(row); }
      TextTable rows;
    } collector;
    ask_({select, &collector});
    return std::move(collector.rows);
  }
  bool has_table(const TableName& table) override {
    return count(fmt::format("select count(*) from duckdb_tables() where database_name = '{}' and "
                             "lower(schema_name) = {} and lower(table_name) = {}",
                             catalog, quote_text(lower_case(table.schema)),
                             quote_text(lower_case(table.name)))) > 0;
  }
  FunctionKind function_kind(const std::string& name) override {
    return functions_.kind(*this, name);
  }
  [[nodiscard]] bool usable() const override { return true; }

  Columns describe(const TableName& /*table*/) override { refuse(); }
  std::int64_t execute(const std::string& /*sql*/) override { refuse(); }
  void execute_within(const std::string& /*sql*/) override { refuse(); }
  std::int64_t load(const TableName& /*table*/, const Scan& /*scan*/, Rows& /*rows*/) override {
    refuse();
  }
  void begin() override { refuse(); }
  void commit() override { refuse(); }
  void roll_back() noexcept override {}
  void move(const TableName& /*loaded*/, const TableName& /*target*/) override { refuse(); }
  void retype(const TableName& /*table*/, const Column& /*from*/, const Column& /*to*/) override {
    refuse();
  }
  void analyze(const TableName& /*table*/) override { refuse(); }

 private:
  [[noreturn]] static void refuse() { throw refusal("write"); }

  Functions functions_;
  AskHolder ask_;
};

}  // namespace

void run_for_guest(engine::Database& database, const std::string& own_name,
                   const GuestQuery& query) {
  if (query.sql.contains('\0')) {
    throw Error("the statement has a NUL character in it");
  }
  for (Relay relay(query.sink);;) {
    try {
      run_once(database, own_name, query, relay);
      return;
    } catch (const Error& error) {
      if (error.retry != Error::Retry::Now || relay.started) {
        throw;
      }
    }
  }
}

std::unique_ptr<Session> guest_session(AskHolder ask) {
  return std::make_unique<GuestSession>(std::move(ask));
}

void copy_to_parquet(engine::Connection& connection, const std::string& select,
                     const std::string& file) {
  // Parquet would get these as doubles, as milliseconds, or without their zone. A sum of integers
  // is one.
  static const std::map<std::string, std::string> exact{{"HUGEINT", "decimal(38, 0)"},
                                                        {"UHUGEINT", "decimal(38, 0)"},
                                                        {"INTERVAL", "varchar"},
                                                        {"TIME WITH TIME ZONE", "varchar"}};
  const std::string rows = "from query(" + quote_text(select) + ")";
  const std::string list = join(connection.describe(rows), ", ", [](const TextRow& column) {
    const std::string name = quote_name(column.at(0).value_or(""));
    const std::string type = column.at(1).value_or("");
    const std::size_t brackets = std::min(type.find('['), type.size());
    const auto other = exact.find(type.substr(0, brackets));
    return other == exact.end()
               ? name
               : fmt::format("{0}::{1}{2} as {0}", name, other->second, type.substr(brackets));
  });
  connection.execute(fmt::format("copy (select {} {}) to {} (format parquet, use_tmp_file false)",
                                 list, rows, quote_text(file)));
}

}  // namespace martsync::duckdb
