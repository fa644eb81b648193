#include "connectors/postgres/source.h"

#include <fmt/format.h>

#include <map>

#include "connectors/comments.h"
#include "connectors/postgres/readers.h"
#include "connectors/postgres/snapshot.h"
#include "data/tuning.h"

namespace martsync::postgres {
namespace {

class PostgresSource final : public Source {
 public:
  explicit PostgresSource(const SourceOptions& options)
      : options_{options.url, options.cancellation, options.timeout},
        connections_(options.connections),
        connection_(std::make_unique<Connection>(options_)),
        description_(connection_->description()) {
    constexpr int oldest_version = 120000;
    if (connection_->version() < oldest_version) {
      throw Error(options.url.shown + " is " + description_ +
                  "; martsync needs version 12 or later");
    }
    identity_ = database_identity(*connection_);
    default_schema_ = connection_->fetch("select current_schema()")[0][0].value_or("public");
  }

  [[nodiscard]] std::string engine() const override { return "postgres"; }
  [[nodiscard]] std::string identity() const override { return identity_; }
  [[nodiscard]] std::string default_schema() const override { return default_schema_; }
  [[nodiscard]] std::string description() const override { return description_; }

  std::vector<SourceTable> tables() override {
    connection_->execute(begin_reading);
    std::vector<SourceTable> tables;
    for (Relation& relation : list_relations(*connection_)) {
      tables.push_back(remember(std::move(relation)));
    }
    connection_->execute("rollback");
    return tables;
  }

  Comments comments() override {
    return comments_from(connection_->fetch(R"(
select nspname, relname, attname, description
from pg_description join pg_class c on c.oid = objoid and classoid = 'pg_class'::regclass
join pg_namespace n on n.oid = relnamespace
left join pg_attribute on attrelid = c.oid and attnum = objsubid)"));
  }

  SourceTable describe_query(const TableName& name, const std::string& sql) override {
    Relation relation{{name, SourceTable::Form::Query, sql}};
    connection_->execute(
        fmt::format("{}; set local lock_timeout = '{}s'", begin_reading, lock_wait().count()));
    try {
      relation = postgres::describe_query(*connection_, name, sql);
    } catch (const Error& error) {
      relation.table.fault = error;
    }
    connection_->execute("rollback");
    return remember(std::move(relation));
  }

  std::unique_ptr<Snapshot> snapshot(const std::vector<SourceTable>& tables) override {
    std::vector<Relation> wanted;
    wanted.reserve(tables.size());
    for (const SourceTable& table : tables) {
      wanted.push_back(relations_.at(table.name));
    }
    return take_snapshot(std::move(connection_), options_, connections_, wanted);
  }

 private:
  const SourceTable& remember(Relation relation) {
    const TableName name = relation.table.name;
    return relations_.insert_or_assign(name, std::move(relation)).first->second.table;
  }

  ConnectionOptions options_;
  std::size_t connections_;
  std::unique_ptr<Connection> connection_;
  std::string description_;
  std::string identity_;
  std::string default_schema_;
  std::map<TableName, Relation> relations_;
};

}  // namespace

std::unique_ptr<Source> open_source(const SourceOptions& options) {
  return std::make_unique<PostgresSource>(options);
}

}  // namespace martsync::postgres
