#include <gtest/gtest.h>
#include <sqlite3.h>
#include <unistd.h>

#include <sstream>

#include "martsync/martsync.h"

namespace martsync {
namespace {

using custom::Null;

/// Doubles `amount`, and puts the excluded `secret`'s length in `note`.
struct Doubling final : custom::Transform {
  [[nodiscard]] std::string version() const override { return std::to_string(factor); }
  [[nodiscard]] std::vector<std::string> writes() const override { return written; }
  [[nodiscard]] std::vector<std::string> reads() const override { return {"secret"}; }
  void apply(std::vector<custom::Row>& rows) const override {
    for (custom::Row& row : rows) {
      row[0] = std::get<std::int64_t>(row[0]) * factor;
      row[1] = std::to_string(std::get<std::string>(row[2]).size());
    }
  }

  std::int64_t factor = 2;
  std::vector<std::string> written{"amount", "note"};
};

struct Scripted final : custom::Source {
  std::vector<custom::Table> tables() override { return {{"t", {{"id", "bigint"}}, {"id"}}}; }
  void read(const std::string& /*table*/,
            const std::function<void(const custom::Row&)>& emit) override {
    script(emit);
  }

  std::function<void(const std::function<void(const custom::Row&)>&)> script;
};

class Library : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(folder); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  Project with_source(std::shared_ptr<custom::Source> source, const std::string& more = "",
                      const std::string& warehouse = "duckdb::memory:") {
    observer.cancellation = &cancellation;
    Project project =
        Project::parse("sources: {app: {custom: true}}\nwarehouse: '" + warehouse + "'\n" + more,
                       folder, observer);
    project.provide("app", std::move(source));
    return project;
  }

  /// An SQLite shop whose orders pass through `doubling`.
  Project with_transform(const std::string& settings) {
    in_shop(
        "create table orders (id integer primary key, amount integer, note text, secret text);"
        "insert into orders values (1, 10, '', 'abc'), (2, 20, '', 'de'), (3, 30, '', 'f')");
    observer.cancellation = &cancellation;
    Project project = Project::parse(
        "sources: {shop: shop.db}\nmask_key: kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk\n"
        "tables: {shop.orders: {transform: doubling, exclude_columns: [secret], " +
            settings + "}}",
        folder, observer);
    project.provide("doubling", doubling);
    return project;
  }

  void in_shop(const std::string& sql) {
    sqlite3* shop = nullptr;
    sqlite3_open((folder / "shop.db").c_str(), &shop);
    sqlite3_busy_timeout(shop, 5000);
    EXPECT_EQ(sqlite3_exec(shop, sql.c_str(), nullptr, nullptr, nullptr), SQLITE_OK);
    sqlite3_close(shop);
  }

  static std::string changes(const Report<TableResult>& report) {
    if (!report.ok()) {
      return report.errors.empty() ? report.tables.at(0).error.value().text()
                                   : report.errors.front().text();
    }
    const TableResult& table = report.tables.at(0);
    return std::format("+{} ~{} -{}", table.inserted, table.updated, table.deleted);
  }

  static std::string rows(Project& project, const std::string& table) {
    std::string text;
    for (const TextRow& row : project.query("select * from " + table + " order by 1")) {
      for (const std::optional<std::string>& cell : row) {
        text += cell.value_or("NULL") + (&cell == &row.back() ? ";" : ",");
      }
    }
    return text;
  }

  std::filesystem::path folder =
      testing::TempDir() + "martsync-library-" + std::to_string(getpid());
  Cancellation cancellation;
  Observer observer;
  std::shared_ptr<custom::MemorySource> memory = std::make_shared<custom::MemorySource>();
  std::shared_ptr<Doubling> doubling = std::make_shared<Doubling>();
};

#define EXPECT_SAYS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

TEST_F(Library, ACustomSourceIsKeptExactWithItsModelsAndHistory) {
  memory->put({"t", {{"id", "integer"}, {"name", "text"}}, {"id"}},
              {{1, "a"}, {2, ""}, {3, Null{}}});
  Project project = with_source(memory,
                                "tables: {app.t: {history: true, where: id < 9}}\n"
                                "models: {mart.n: {sql: select count(name) as n from app.t}}");
  EXPECT_EQ(changes(project.sync()), "+3 ~0 -0");
  EXPECT_EQ(rows(project, "app.t"), "1,a;2,;3,NULL;");

  memory->rows("t") = {{1, "b"}, {3, Null{}}, {4, Null{}}, {9, "filtered"}};
  EXPECT_FALSE(project.verify().ok());
  EXPECT_EQ(changes(project.sync()), "+1 ~1 -1");
  EXPECT_EQ(rows(project, "mart.n"), "1;");
  EXPECT_EQ(project.query("select * from app.t__history").size(), 5);
  EXPECT_TRUE(project.verify().ok());
  EXPECT_TRUE(project.verify({.counts = true}).ok());
  EXPECT_TRUE(project.plan().ok());
  EXPECT_EQ(changes(project.sync()), "+0 ~0 -0");
}

TEST_F(Library, CellsLandAsTheirDeclaredTypes) {
  memory->put({"t",
               {{"a", "smallint"},
                {"b", "boolean"},
                {"c", "decimal(30,2)"},
                {"d", "timestamptz"},
                {"e", "double"},
                {"f", "uuid"}}},
              {{1, true, "12345678901234567890.12", "2027-01-31 09:30:00.5+01", 0.1,
                "00000000-0000-0000-0000-0000000000ff"},
               {"2", Null{}, 7, Null{}, 3, Null{}}});
  Project project = with_source(memory);
  EXPECT_EQ(changes(project.sync()), "+2 ~0 -0");
  EXPECT_EQ(rows(project, "app.t"),
            "1,true,12345678901234567890.12,2027-01-31 "
            "08:30:00.5+00,0.1,00000000-0000-0000-0000-0000000000ff;"
            "2,NULL,7.00,NULL,3.0,NULL;");
}

TEST_F(Library, AValueThatDoesNotFitFailsItsTableAndNamesItsRow) {
  const std::vector<std::pair<std::string, custom::Cell>> unfit{{"smallint", 70000},
                                                                {"bigint", 1.5},
                                                                {"decimal(5,1)", "1.25"},
                                                                {"date", "2027-02-30"},
                                                                {"date", ""},
                                                                {"text", "\xff"},
                                                                {"text", 1},
                                                                {"real", 1e300}};
  Project project = with_source(memory);
  for (const auto& [type, cell] : unfit) {
    memory->put({"t", {{"id", "bigint"}, {"x", type}}, {"id"}}, {{7, cell}});
    EXPECT_SAYS(changes(project.sync()), "column x of the row with id");
  }
  memory->put({"t", {{"id", "bigint"}}, {"id"}}, {{7}, {7}});
  EXPECT_SAYS(changes(project.sync()), "7");
  memory->put({"t", {{"id", "bigint"}}}, {{7, 8}});
  EXPECT_SAYS(changes(project.sync()), "2 cells for 1 columns");
  memory->put({"t", {{"id", "number"}}});
  EXPECT_SAYS(changes(project.sync()), "unknown type number");
}

TEST_F(Library, AReadThatFailsMidwayChangesNothing) {
  const auto source = std::make_shared<Scripted>();
  Project project = with_source(source);
  source->script = [](const auto& emit) {
    emit({1});
    emit({2});
  };
  EXPECT_EQ(changes(project.sync()), "+2 ~0 -0");

  source->script = [](const auto& emit) {
    emit({1});
    throw std::runtime_error("page 2 is gone");
  };
  EXPECT_SAYS(changes(project.sync()), "page 2 is gone");
  source->script = [](const auto& emit) {
    emit({1});
    EXPECT_THROW(emit({2, 3}), Error);
  };
  EXPECT_SAYS(changes(project.sync()), "2 cells");
  EXPECT_EQ(rows(project, "app.t"), "1;2;");
}

TEST_F(Library, ARunIsWatchedAndCanBeStopped) {
  Progress last;
  std::vector<std::string> outcomes;
  observer.progress = [&](const Progress& progress) { last = progress; };
  observer.run_ended = [&](const RunRecord& run) { outcomes.push_back(run.outcome()); };
  const auto source = std::make_shared<Scripted>();
  Project project = with_source(source);
  source->script = [&](const auto& emit) {
    for (std::int64_t id = 0;; ++id) {
      emit({id});
      if (id == 5000) {
        cancellation.request();
      }
    }
  };
  EXPECT_SAYS(changes(project.sync()), "interrupted");

  cancellation.reset();
  source->script = [](const auto& emit) { emit({1}); };
  EXPECT_EQ(changes(project.sync()), "+1 ~0 -0");
  EXPECT_EQ(outcomes, (std::vector<std::string>{"interrupted", "ok"}));
  EXPECT_TRUE(last.finished);
  EXPECT_EQ(last.rows_read, 1);
  EXPECT_EQ(last.tables_done, 1);
}

TEST_F(Library, TwoProjectsOfOneProcessDoNotOpenOneFileAtOnce) {
  const auto source = std::make_shared<Scripted>();
  Project project = with_source(source, "", "w.duckdb");
  Project other = with_source(memory, "", "./w.duckdb");
  source->script = [&](const auto& emit) {
    EXPECT_THROW(other.query("select 1"), Error);
    emit({1});
  };
  EXPECT_EQ(changes(project.sync()), "+1 ~0 -0");
  EXPECT_EQ(rows(other, "app.t"), "1;");
}

TEST_F(Library, ATransformRewritesRowsOnEveryPathAndAgainForANewVersion) {
  Project project = with_transform("mask: {note: {with: redact, when: amount > 50}}");
  EXPECT_EQ(changes(project.sync()), "+3 ~0 -0");
  EXPECT_EQ(rows(project, "shop.orders"), "1,20,3;2,40,2;3,60,[redacted];");
  in_shop("update orders set secret = 'abcd' where id = 1; delete from orders where id = 2");
  EXPECT_EQ(changes(project.sync()), "+0 ~1 -1");
  EXPECT_TRUE(project.verify().ok());
  doubling->factor = 1;
  EXPECT_EQ(changes(project.sync()), "+0 ~2 -0");
  EXPECT_EQ(rows(project, "shop.orders"), "1,10,4;3,30,1;");

  doubling->written = {"id", "note"};
  EXPECT_SAYS(changes(project.sync()), "is in its key");
  doubling->written = {"note", "amount"};
  EXPECT_SAYS(changes(project.sync()), "refused (the transform doubling)");
}

TEST_F(Library, FollowingPublishesEachChangeUntilItIsStopped) {
  Project project = with_transform("changes: trigger");
  std::vector<std::string> batches;
  project.follow([&](const Report<TableResult>& batch) {
    if (changes(batch) == "+0 ~0 -0") {
      return;
    }
    batches.push_back(changes(batch));
    batches.size() == 1
        ? in_shop("update orders set amount = 7 where id = 1; delete from orders where id = 3")
        : cancellation.request();
  });
  cancellation.reset();
  EXPECT_EQ(batches, (std::vector<std::string>{"+3 ~0 -0", "+0 ~1 -1"}));
  EXPECT_EQ(rows(project, "shop.orders"), "1,14,3;2,40,2;");
}

TEST_F(Library, WhatNobodyHasProvidedIsNamed) {
  in_shop("create table t (id integer primary key)");
  Project project = Project::parse(
      "sources: {shop: shop.db, app: {custom: true}}\ntables: {shop.t: {transform: tidy}}", folder);
  EXPECT_SAYS(changes(project.sync({{"shop.t"}})), "has not provided the transform tidy");
  EXPECT_SAYS(changes(project.sync()), "app: it is a custom source");
  EXPECT_THROW(project.provide("ap", memory), Error);
  EXPECT_THROW(project.provide("tidi", doubling), Error);
}

TEST_F(Library, ABuiltProjectTakesItsTextsAsTheyAre) {
  ProjectBuilder builder;
  builder.set({"sources", "till", "push"}, "true")
      .set({"warehouse"}, "duckdb::memory:")
      .set({"tables", "till.t", "types", "id"}, "integer")
      .add({"tables", "till.t", "key"}, "id")
      .set({"models", "mart.m", "sql"}, "select id, '${HOME}: #$${x}' as x from till.t");
  Project project = builder.build(folder);
  std::istringstream pushed("id\n5\n");
  EXPECT_EQ(changes(project.push("till.t", pushed, "the stream")), "+1 ~0 -0");
  EXPECT_EQ(rows(project, "mart.m"), "5,${HOME}: #$${x};");
  try {
    std::ignore = builder.set({"warehous"}, "x").build();
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_SAYS(error.text(), "project:6: unknown key warehous. Did you mean warehouse?");
  }
}

}  // namespace
}  // namespace martsync
