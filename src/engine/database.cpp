#include "engine/database.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "data/row_hash.h"
#include "data/workers.h"
#include "engine/connection.h"

namespace martsync::engine {
namespace {

/// Little to begin with: DuckDB fills all that it may with blocks that it has read once, and memory
/// that a process touches for the first time costs more than reading a block again.
std::size_t usual_memory() { return (32 + 32 * Workers::usual_count()) << 20; }

void hash_arguments(const Batch& arguments, Vector& result) {
  const std::vector<std::uint64_t> lower = hash_rows(arguments, 0);
  const std::vector<std::uint64_t> upper = hash_rows(arguments, 0x9e3779b97f4a7c15);
  for (std::size_t row = 0; row < lower.size(); ++row) {
    result.set(row, duckdb_uhugeint{lower[row], upper[row]});
  }
}

/// Of a sum of 128 bits and a count. AVG divides in extended precision, which SQL cannot.
void average_of_totals(const Batch& arguments, Vector& result) {
  const Vector sums = arguments.column(0);
  const Vector counts = arguments.column(1);
  const LogicalType type(duckdb_vector_get_column_type(sums.handle()));
  const double unit = std::pow(10, duckdb_decimal_scale(type.get()));
  for (std::size_t row = 0; row < arguments.size(); ++row) {
    result.set(
        row, static_cast<double>(static_cast<long double>(sums.get<Int128>(row)) /
                                 (static_cast<long double>(counts.get<std::int64_t>(row)) * unit)));
  }
}

}  // namespace

Database::Database(const Cancellation& cancellation)
    : cancellation_(cancellation), memory_limit_(usual_memory()) {
  const std::map<std::string, std::string> options{
      {"autoinstall_known_extensions", "false"},
      {"autoload_known_extensions", "false"},
      {"memory_limit", fmt::format("{}B", memory_limit_.load())},
      {"preserve_insertion_order", "false"},
      {"temp_directory", ""},
      {"threads", std::to_string(Workers::usual_count())},
  };
  Handle<duckdb_config, duckdb_destroy_config> config;
  duckdb_create_config(config.address());
  for (const auto& [name, value] : options) {
    duckdb_set_config(config.get(), name.c_str(), value.c_str());
  }
  char* message = nullptr;
  if (duckdb_open_ext(nullptr, handle_.address(), config.get(), &message) != DuckDBSuccess) {
    const std::unique_ptr<char, void (*)(void*)> owned(message, duckdb_free);
    throw Error(fmt::format("DuckDB did not start: {}", message));
  }
  Connection connection(*this);
  connection.execute("set global TimeZone = 'UTC'");
  Feed::add_table_function(*this, connection.handle());
  add_function("martsync_hash", DUCKDB_TYPE_UHUGEINT, hash_arguments);
  add_function("martsync_average", DUCKDB_TYPE_DOUBLE, average_of_totals);
  watcher_ = std::jthread([this](const std::stop_token& stop) { interrupt_on_cancellation(stop); });
}

void Database::add_function(const std::string& name, duckdb_type result, Function function) {
  const Handle<duckdb_scalar_function, duckdb_destroy_scalar_function> scalar(
      duckdb_create_scalar_function());
  duckdb_scalar_function_set_name(scalar.get(), name.c_str());
  duckdb_scalar_function_set_varargs(
      scalar.get(), LogicalType(duckdb_create_logical_type(DUCKDB_TYPE_ANY)).get());
  duckdb_scalar_function_set_return_type(scalar.get(),
                                         LogicalType(duckdb_create_logical_type(result)).get());
  duckdb_scalar_function_set_special_handling(scalar.get());
  duckdb_scalar_function_set_extra_info(scalar.get(), new Function(std::move(function)),
                                        [](void* owned) { delete static_cast<Function*>(owned); });
  duckdb_scalar_function_set_function(
      scalar.get(), [](duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
        try {
          Vector values(output);
          const auto& call = *static_cast<Function*>(duckdb_scalar_function_get_extra_info(info));
          call(Batch::view(input), values);
        } catch (const std::exception& error) {
          duckdb_scalar_function_set_error(info, error.what());
        }
      });
  if (duckdb_register_scalar_function(Connection(*this).handle(), scalar.get()) != DuckDBSuccess) {
    throw Error("DuckDB refused the function " + name);
  }
}

void Database::allow_memory(std::size_t bytes) {
  if (bytes > memory_limit_) {
    memory_limit_ = bytes;
    Connection(*this).execute(fmt::format("set global memory_limit = '{}B'", bytes));
  }
}

bool Database::double_memory() {
  const auto machine = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (memory_limit_ * 2 > machine) {
    return false;
  }
  allow_memory(memory_limit_ * 2);
  return true;
}

void Database::interrupt_on_cancellation(const std::stop_token& stop) {
  std::condition_variable_any never;
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    never.wait_for(lock, stop, std::chrono::milliseconds(100), [] { return false; });
    if (cancellation_.requested()) {
      std::ranges::for_each(connections_, duckdb_interrupt);
    }
  }
}

}  // namespace martsync::engine
