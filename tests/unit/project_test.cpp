#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "project/project_settings.h"
#include "project/variables.h"

namespace martsync {
namespace {

using namespace std::chrono_literals;

constexpr const char* shop = "sources:\n  shop: shop.db\n";

class ProjectFile : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "martsync-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder = name;
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  void write(const std::string& name, const std::string& text) const {
    std::ofstream(folder / name, std::ios::binary) << text;
  }

  ProjectSettings load(const std::string& text) const {
    write("martsync.yaml", text);
    return ProjectSettings::load(folder / "martsync.yaml");
  }

  TableSettings orders(const std::string& settings) const {
    return load(with_orders(settings)).settings_for({"shop.orders"});
  }

  /// The settings land on line 5.
  static std::string with_orders(const std::string& settings) {
    return shop + ("tables:\n  shop.orders:\n    " + settings + "\n");
  }

  /// Returns the whole message.
  std::string expect_refusal(const std::string& text, const std::string& part) const {
    try {
      load(text);
      ADD_FAILURE() << "accepted: " << text;
      return "";
    } catch (const Error& error) {
      EXPECT_EQ(error.cause, Error::Cause::Usage);
      EXPECT_NE(error.text().find(part), std::string::npos) << error.text() << "\nlacks " << part;
      return error.text();
    }
  }

  std::filesystem::path folder;
};

TEST_F(ProjectFile, PathsAndTheDefaultWarehouseAreBesideTheFile) {
  const ProjectSettings project = load(shop);
  ASSERT_EQ(project.sources.size(), 1);
  EXPECT_EQ(project.sources[0].name, "shop");
  EXPECT_EQ(project.sources[0].url.address, folder / "shop.db");
  EXPECT_EQ(project.warehouse.address, folder / "warehouse.duckdb");
}

TEST_F(ProjectFile, EverySourceAndProjectOptionIsRead) {
  const ProjectSettings project = load(R"(
sources:
  crm:
    url: postgres://etl@db/crm
    include: deals
    exclude: [audit_*, tmp]
    connections: 4
    retry: {attempts: 5, wait: 1m30s}
    timeout: 1.5 hours
    naming: snake_case
warehouse: postgres://db/dw
staging: waiting
grants: {mart: analysts}
mask_key: k
)");
  const SourceSettings& crm = project.sources.at(0);
  EXPECT_EQ(crm.include.at(0).text, "deals");
  EXPECT_EQ(crm.exclude.at(1).place, (folder / "martsync.yaml:6").string());
  EXPECT_EQ(crm.connections, 4);
  EXPECT_EQ(crm.retry.attempts, 5);
  EXPECT_EQ(crm.retry.wait, 90s);
  EXPECT_EQ(crm.timeout, 90min);
  EXPECT_TRUE(crm.snake_case);
  EXPECT_EQ(project.warehouse.scheme, "postgres");
  EXPECT_EQ(project.staging, "waiting");
  EXPECT_EQ(project.grants.at("mart"), std::vector<std::string>{"analysts"});
  EXPECT_EQ(project.mask_key, "k");
}

TEST_F(ProjectFile, EveryTableOptionIsRead) {
  const TableSettings table = orders(R"(changes: cursor
    key: id
    as: mart.orders
    adopt: yes
    max_deletes: 20 %
    sql: select 1
    where: a <> 'x'
    columns: [a, b]
    exclude_columns: c
    rename: {a: z}
    mask: {b: {with: email, unless: staff}}
    cursor: at
    lookback: 2h
    deletes: soft
    history: True
    lake: raw
    drift: stop
    keep: 3
    indexes: [[a, b], c]
    references: {"a, b": shop.pairs}
    before: select 2
    after: [select 3, select 4])");
  EXPECT_EQ(table.changes, Changes::Cursor);
  EXPECT_EQ(table.key.at(0).text, "id");
  EXPECT_EQ(table.as, (TableName{"mart", "orders"}));
  EXPECT_TRUE(table.adopt);
  EXPECT_EQ(table.max_deletes, 0.2);
  EXPECT_EQ(table.sql.value().text, "select 1");
  EXPECT_EQ(table.where.value().text, "a <> 'x'");
  EXPECT_EQ(table.columns.size(), 2);
  EXPECT_EQ(table.exclude_columns.at(0).text, "c");
  EXPECT_EQ(table.rename.at(0).to, "z");
  EXPECT_EQ(table.masks.at(0).with, Mask::Method::Email);
  EXPECT_EQ(table.masks.at(0).unless.value().text, "staff");
  EXPECT_EQ(table.cursor.value().text, "at");
  EXPECT_EQ(table.lookback.value().amount, 7200);
  EXPECT_EQ(table.deletes, Deletes::Soft);
  EXPECT_TRUE(table.history);
  EXPECT_EQ(table.lake, folder / "raw");
  EXPECT_EQ(table.drift, Drift::Stop);
  EXPECT_EQ(table.keep, 3);
  EXPECT_EQ(table.indexes.listed.at(1).at(0).text, "c");
  EXPECT_EQ(table.references.listed.at(0).columns.at(1).text, "b");
  EXPECT_EQ(table.before.size(), 1);
  EXPECT_EQ(table.after.size(), 2);

  EXPECT_FALSE(orders("lookback: 100").lookback.value().is_time);
  EXPECT_TRUE(orders("indexes: source").indexes.from_source);
  EXPECT_TRUE(orders("references: source").references.from_source);
}

TEST_F(ProjectFile, GlobsApplyBeforeTheExactNameAndProtectionAddsUp) {
  const ProjectSettings project = load(shop + std::string(R"(tables:
  shop.main.orders: {keep: 3, mask: {a: partial}, exclude_columns: []}
  shop.*: {keep: 5, history: true, mask: {b: redact}, exclude_columns: c}
  "*.orders": {history: false}
)"));
  const TableSettings table = project.settings_for({"shop.orders", "shop.main.orders"});
  EXPECT_EQ(table.keep, 3);
  EXPECT_FALSE(table.history);
  EXPECT_EQ(table.exclude_columns.size(), 1);
  ASSERT_EQ(table.masks.size(), 2);
  EXPECT_TRUE(table.masks[0].column.under_glob);
  EXPECT_EQ(table.masks[1].column.text, "a");
  EXPECT_FALSE(table.masks[1].column.under_glob);
  EXPECT_EQ(project.settings_for({"shop.items"}).keep, 5);
}

TEST_F(ProjectFile, AnchorsAndMergesShareSettings) {
  const ProjectSettings project = load(shop + std::string(R"(tables:
  shop.a: &kept {keep: 3, history: true}
  shop.b: {<<: *kept, keep: 4}
)"));
  EXPECT_EQ(project.settings_for({"shop.b"}).keep, 4);
  EXPECT_TRUE(project.settings_for({"shop.b"}).history);
}

TEST_F(ProjectFile, VariablesComeFromTheEnvironmentThenTheDotEnvThenTheDefault) {
  write(".env", "\xEF\xBB\xBF# note\r\nexport MS_A=file\r\nMS_B = 'b: #1' # note\r\nMS_C=\r\n");
  setenv("MS_A", "environment", 1);
  EXPECT_EQ(orders("where: ${MS_A} ${MS_B} ${MS_C:-c} $${MS_D} $1").where.value().text,
            "environment b: #1 c ${MS_D} $1");
  unsetenv("MS_A");
  expect_refusal(with_orders("where: ${MS_D}"), ":5: the variable MS_D is not set");
  expect_refusal(with_orders("where: ${MS_B"), "${NAME}");
}

TEST_F(ProjectFile, APasswordFromAVariableMayHoldAnything) {
  write(".env", Variables::definition("MS_PW", "@/#?%41&'\"\\$\n"));
  const ProjectSettings project = load(
      "sources:\n  shop: postgres://etl:${MS_PW}@db/shop\n"
      "warehouse: postgres://db/dw?password=${MS_PW}&sslmode=allow\n");
  EXPECT_EQ(project.sources[0].url.address,
            "postgres://etl:%40%2F%23%3F%2541%26%27%22%5C%24%0A@db/shop");
  EXPECT_EQ(project.warehouse.shown, "postgres://db/dw?sslmode=allow");
}

TEST_F(ProjectFile, MistakesAreNamedWithTheirLine) {
  expect_refusal(with_orders("histroy: true"), ":5: unknown key histroy. Did you mean history?");
  expect_refusal(with_orders("keep: 1\n    keep: 2"), ":6: duplicate key keep");
  expect_refusal(with_orders("deletes: sotf"), "Did you mean soft?");
  expect_refusal(with_orders("max_deletes: 20"), ":5: max_deletes must be a percentage");
  expect_refusal(with_orders("keep: -1"), "whole number");
  expect_refusal(with_orders("lookback: 1M"), "a time");
  expect_refusal(with_orders("columns: []"), "columns is empty");
  expect_refusal(with_orders("where:"), ":5: where has no value");
  expect_refusal(with_orders("as: orders"), "SCHEMA.TABLE");
  expect_refusal(with_orders("as: martsync.orders"), "reserved");
  expect_refusal(with_orders("mask: {a: hash}"), ":5: a hash mask needs a mask_key");
  expect_refusal(with_orders("mask: {a: {when: b}}"), "how to mask");
  expect_refusal(with_orders("mask: {a: {with: redact, when: b, unless: c}}"), "not both");
  expect_refusal(shop + std::string("tables: {shp.orders: {}}"), "Did you mean shop.orders?");
  expect_refusal(shop + std::string("tables: {shop.*: {as: a.b}}"), "under a glob");
  expect_refusal(shop + std::string("tables: {shop.*: {sql: select 1}}"), "under a glob");
  expect_refusal(shop + std::string("warehouse: dw.db"), ":3: SQLite cannot be a warehouse");
  expect_refusal(shop + std::string("staging: Shop"), ":2: the name shop is reserved");
  expect_refusal("sources: {martsync: a.db}", "reserved");
  expect_refusal("sources: {a.b: a.db}", "dot");
  expect_refusal("sources: {shop: {naming: keep}}", "has no url");
  expect_refusal("", "no sources");
}

TEST_F(ProjectFile, PushSettingsAreForPushSources) {
  expect_refusal(with_orders("sequence: a"), "only for a push table");
  expect_refusal("sources: {till: {push: true, url: a.db}}", "takes no url");
}

TEST_F(ProjectFile, SettingsForRunningUnattendedAreChecked) {
  const std::string top = shop;
  const auto mail = [&](const std::string& smtp, const std::string& to) {
    return top + "alerts: {email: {smtp: '" + smtp + "', from: a@b.c, to: \"" + to + "\"}}";
  };
  expect_refusal(top + "schedules: [{every: 1h, cron: '@daily'}]", "either every or cron");
  expect_refusal(top + "schedules: [{every: 0s}]", "1s or more");
  expect_refusal(top + "schedules: [{cron: '0 0 31 2 *'}]", "never comes");
  expect_refusal(top + "schedules: [{cron: '@daily', timezone: Europe/Berln}]", "timezone");
  expect_refusal(top + "schedules: [{every: 1h, full: true, verify: true}]", "not both");
  expect_refusal(top + "schedules: [{every: 1h}, {every: 1h}]", "repeats");
  expect_refusal(top + "serve: {listen: 8484}", "HOST:PORT");
  expect_refusal(top + "alerts: {webhook: 'file:///tmp/x'}", "http://");
  expect_refusal(top + "alerts: {max_log: 10}", "a size with its unit");
  expect_refusal(mail("smtps://etl:secret", "a@b.c"), "smtp must be");
  expect_refusal(mail("smtps://mail", "a@b.c\\r\\nBcc: d"), "bare NAME@DOMAIN");
}

TEST_F(ProjectFile, SettingsForFilesAreCheckedAndAreForFilesOnly) {
  const auto with_sales = [](const std::string& setting) {
    return "sources: {exports: exports/}\ntables:\n  exports.sales: " + setting;
  };
  expect_refusal(with_orders("types: {id: text}"), "types is only for a source of files");
  expect_refusal(with_sales("{read: {date_ordr: dmy}}"), ":3: unknown key date_ordr");
  expect_refusal(with_sales("{read: {encoding: utf-8//IGNORE}}"), "the name of an encoding");
  expect_refusal(with_sales("{types: {a: 'decimal(39,2)'}}"), "at most 38 digits");
  expect_refusal(with_sales("{files: ../*.csv}"), "inside the source's folder");
  expect_refusal("sources: {a: a.duckdb}\nwarehouse: exports/", "files cannot be a warehouse");
}

TEST_F(ProjectFile, FilesAsEditorsSaveThemReadAlikeOrSayWhatIsWrong) {
  for (const char* text :
       {"\xEF\xBB\xBFsources:\r\n  shop: shop.db\r\n", "# a\rsources:\r  shop: shop.db\r",
        "---\nsources:\n  shop:\tshop.db \t\ntables:\n---\n"}) {
    EXPECT_EQ(load(text).sources.at(0).url.shown, "shop.db");
  }
  expect_refusal("sources:\n\tshop: shop.db\n", "not tabs");
  expect_refusal("sources:\n  caf\xE9: shop.db\n", ":2: the file is not UTF-8");
  expect_refusal(with_orders("where: \"a > 1\n    mask: {a: redact}"), "not closed");
  expect_refusal(with_orders("columns: [*_id]"), "starts with *");
  expect_refusal(with_orders("mask: {a: ${MS_A}}"), "put quotes around");
  expect_refusal(shop + std::string("---\ntables:\n"), "second YAML document");
}

TEST_F(ProjectFile, OversizedFilesAreRefused) {
  expect_refusal(std::string(2 << 20, '#'), "too large");
  expect_refusal("a: " + std::string(5000, '[') + std::string(5000, ']'), "nested too deeply");
  expect_refusal("a: &a [*a]", "its own anchor");
  std::string doubling = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 30; ++i) {
    const std::string earlier = "*a" + std::to_string(i - 1);
    const std::string name = "a" + std::to_string(i);
    doubling += name + ": &" + name + " [" + earlier + ", " + earlier + "]\n";
  }
  expect_refusal(doubling, "aliases expand");
}

TEST_F(ProjectFile, ErrorsQuoteNoSecret) {
  write(".env", "MS_PW=hunter2\n");
  for (const std::string& text : std::vector<std::string>{
           "sources: postgres://etl:hunter2@db/shop", "sources: {postgres://etl:hunter2@db/shop}",
           "sources: {shop: {url:postgres://etl:hunter2@db/shop}}", "{mask_key:hunter2}",
           "mask_key: [hunter2]", "mask_key: !hunter2", "mask_key: *hunter2", "mask_key: ${hunter2",
           with_orders("keep: ${MS_PW}"), with_orders("keep: postgres://etl:hunter2@db/shop")}) {
    EXPECT_EQ(expect_refusal(text, "martsync.yaml:").find("hunter2"), std::string::npos) << text;
  }
}

TEST(ProjectFromUrls, TheSourceIsNamedAfterItsDatabase) {
  const ProjectSettings project = ProjectSettings::from_urls("data/shop.2024.db", "");
  EXPECT_EQ(project.sources.at(0).name, "shop_2024");
  EXPECT_EQ(project.warehouse.address, std::filesystem::current_path() / "warehouse.duckdb");
  EXPECT_TRUE(ProjectSettings::from_urls("", "dw.duckdb").sources.empty());
  EXPECT_THROW(ProjectSettings::from_urls("martsync.db", ""), Error);
}

}  // namespace
}  // namespace martsync
