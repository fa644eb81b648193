#include "data/url.h"

#include <gtest/gtest.h>

#include "martsync/error.h"

namespace martsync {
namespace {

Url parse(const std::string& text) { return Url::parse(text, "/project"); }

std::string refusal(const std::string& text) {
  try {
    return "accepted as " + parse(text).shown;
  } catch (const Error& error) {
    EXPECT_EQ(error.cause, Error::Cause::Usage);
    return error.text();
  }
}

TEST(Url, FilesAreTakenByTheirSchemeOrEnding) {
  EXPECT_EQ(parse("shop.db").scheme, "sqlite");
  EXPECT_EQ(parse("Shop.SQLITE3").scheme, "sqlite");
  EXPECT_EQ(parse("dw.duckdb").scheme, "duckdb");
  EXPECT_EQ(parse("duckdb:dw.db").scheme, "duckdb");
  EXPECT_EQ(parse("duckdb::memory:").address, ":memory:");
}

TEST(Url, RelativePathsStartAtTheFolder) {
  EXPECT_EQ(parse("sqlite:../data/shop").address, "/data/shop");
  EXPECT_EQ(parse("sqlite:../data/shop").shown, "../data/shop");
  EXPECT_EQ(parse("sqlite://shop.db").address, "/project/shop.db");
  EXPECT_EQ(parse("sqlite:///data/shop.db").address, "/data/shop.db");
}

TEST(Url, OrdinaryServerUrlsPassUnchanged) {
  for (const char* text : {"postgres://etl:pw@db:5432/shop?sslmode=require", "postgresql://",
                           "postgres:///shop?host=/run/postgresql", "postgres://a:1,[::1]:2/shop",
                           "postgres://etl:p%40ss@%2Ftmp/shop"}) {
    EXPECT_EQ(parse(text).scheme, "postgres");
    EXPECT_EQ(parse(text).address, text);
  }
}

TEST(Url, RawPasswordsAreEscapedAndNeverShown) {
  const std::vector<std::pair<std::string, std::string>> passwords{
      {"p@ss", "p%40ss"}, {"p/ss", "p%2Fss"},     {"p#ss", "p%23ss"},     {"p?s=s", "p%3Fs%3Ds"},
      {"100%", "100%25"}, {"p:s s", "p%3As%20s"}, {"a/b@c", "a%2Fb%40c"}, {"%00", "%2500"}};
  for (const auto& [typed, escaped] : passwords) {
    const Url url = parse("postgres://etl:" + typed + "@db/shop");
    EXPECT_EQ(url.address, "postgres://etl:" + escaped + "@db/shop");
    EXPECT_EQ(url.shown, "postgres://etl@db/shop");
  }
}

TEST(Url, PasswordParametersAreNeverShown) {
  const Url url = parse("postgres://db:1/shop?password=p@s/s&sslmode=require&sslpassword=k");
  EXPECT_EQ(url.shown, "postgres://db:1/shop?sslmode=require");
  EXPECT_EQ(url.address, "postgres://db:1/shop?password=p%40s/s&sslmode=require&sslpassword=k");
}

TEST(Url, RefusalsQuoteNoPassword) {
  for (const char* text :
       {"postgres://etl:x@secret/secret@db/shop", "postgres://etl:12/secret@db/shop",
        "postgres://etl:x@secret?secret=1@db/shop", "postgres://etl:secret",
        "postgres://etl:secret@[::1/shop", "postgres://db/shop?password=a&secret",
        "postgres://db/shop&password=secret", "postgre://etl:secret@db/shop.db",
        "etl:secret@db/shop.db", "host=db password=secret", "odbc:Server=db;Pwd=secret",
        "mysql://etl:secret@db/shop?dbname=a", "sqlite:a.db?password=secret"}) {
    const std::string message = refusal(text);
    EXPECT_FALSE(message.starts_with("accepted")) << text;
    EXPECT_EQ(message.find("secret"), std::string::npos) << message;
  }
}

TEST(Url, FoldersAndDataFilesAreFiles) {
  for (const char* text : {"file:exports", "file:///project/exports/", "exports/"}) {
    EXPECT_EQ(parse(text).address, "/project/exports");
    EXPECT_EQ(parse(text).database_name(), "exports");
  }
  EXPECT_TRUE(parse("Orders.CSV.gz").is_files());
  EXPECT_EQ(parse("Orders.CSV.gz").database_name(), "Orders");
}

TEST(Url, MariadbIsAnotherSpellingOfMysql) {
  const Url url = parse("mariadb://etl:p@ss@db:3307/shop?sslmode=require");
  EXPECT_EQ(url.scheme, "mysql");
  EXPECT_EQ(url.shown, "mariadb://etl@db:3307/shop?sslmode=require");
  EXPECT_EQ(url.database_name(), "shop");
}

TEST(Url, DatabaseNameIsTheDatabaseOrTheStem) {
  EXPECT_EQ(parse("postgres://etl:a/b@db/my%20shop?sslmode=allow").database_name(), "my shop");
  EXPECT_EQ(parse("postgres://db/a?dbname=shop").database_name(), "shop");
  EXPECT_EQ(parse("data/shop.sqlite").database_name(), "shop");
}

}  // namespace
}  // namespace martsync
