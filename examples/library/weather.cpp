// Keeps a warehouse in step with a source of this program's own, through a transform of its own.
// Usage: weather WAREHOUSE

#include <martsync/martsync.h>

#include <algorithm>
#include <cctype>
#include <print>

namespace {

namespace custom = martsync::custom;

/// A real one would page through an API here.
struct Stations final : custom::Source {
  std::vector<custom::Table> tables() override {
    return {{"readings", {{"id", "bigint"}, {"city", "text"}, {"rain", "decimal(5,1)"}}, {"id"}}};
  }
  void read(const std::string& /*table*/,
            const std::function<void(const custom::Row&)>& emit) override {
    emit({1, "oslo", "2.5"});
    emit({2, "Oslo", has_rained ? "4.0" : "0.0"});
    emit({3, "Lima", custom::Null{}});
  }

  bool has_rained = false;
};

struct Capitals final : custom::Transform {
  [[nodiscard]] std::string version() const override { return "1"; }
  [[nodiscard]] std::vector<std::string> writes() const override { return {"city"}; }
  void apply(std::vector<custom::Row>& rows) const override {
    for (custom::Row& row : rows) {
      if (auto* city = std::get_if<std::string>(&row.front())) {
        std::ranges::transform(*city, city->begin(),
                               [](unsigned char c) { return std::toupper(c); });
      }
    }
  }
};

bool sync_and_print(martsync::Project& project) {
  const martsync::Report<martsync::TableResult> report = project.sync();
  for (const martsync::TableResult& table : report.tables) {
    std::println("{}: {} inserted, {} updated{}", table.name, table.inserted, table.updated,
                 table.error ? "; " + table.error->text() : "");
  }
  for (const martsync::Error& error : report.errors) {
    std::println(stderr, "{}", error.text());
  }
  return report.ok();
}

bool run(const std::string& warehouse) {
  martsync::Project project =
      martsync::ProjectBuilder()
          .set({"sources", "weather", "custom"}, "true")
          .set({"warehouse"}, warehouse)
          .set({"tables", "weather.readings", "transform"}, "capitals")
          .set({"models", "mart.rain", "sql"},
               "select city, sum(rain) as rain from weather.readings group by city")
          .build();
  const auto stations = std::make_shared<Stations>();
  project.provide("weather", stations);
  project.provide("capitals", std::make_shared<Capitals>());

  if (!sync_and_print(project)) {
    return false;
  }
  stations->has_rained = true;
  const bool ok = sync_and_print(project);
  for (const martsync::TextRow& row : project.query("select * from mart.rain order by city")) {
    std::println("{} {}", row[0].value_or(""), row[1].value_or("no reading"));
  }
  return ok;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc > 1 ? argv[1] : "duckdb::memory:") ? 0 : 1;
  } catch (const std::exception& failure) {
    std::fputs(failure.what(), stderr);
    return 2;
  }
}
