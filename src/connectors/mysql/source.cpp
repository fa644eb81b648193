#include "connectors/mysql/source.h"

#include <map>

#include "connectors/comments.h"
#include "connectors/mysql/snapshot.h"

namespace martsync::mysql {
namespace {

class MysqlSource final : public Source {
 public:
  explicit MysqlSource(const SourceOptions& options)
      : options_{Settings(options.url), options.cancellation, options.timeout},
        readers_(options.connections),
        connections_(options.connections + (options.may_open_one_more ? 1 : 0)),
        connection_(std::make_unique<Connection>(options_)),
        description_(connection_->description()) {}

  [[nodiscard]] std::string engine() const override { return "mysql"; }
  [[nodiscard]] std::string identity() const override { return options_.settings.shown; }
  [[nodiscard]] std::string default_schema() const override { return options_.settings.database; }
  [[nodiscard]] std::string description() const override { return description_; }

  std::vector<SourceTable> tables() override {
    std::vector<SourceTable> tables;
    for (Relation& relation : list_relations(*connection_, options_.settings)) {
      tables.push_back(remember(std::move(relation)));
    }
    return tables;
  }

  Comments comments() override {
    return comments_from(connection_->fetch(R"(
select table_schema, table_name, null, table_comment from information_schema.tables
where table_schema = database() and table_type <> 'VIEW'
union all
select table_schema, table_name, column_name, column_comment from information_schema.columns
where table_schema = database() and column_comment <> '')"));
  }

  SourceTable describe_query(const TableName& name, const std::string& sql) override {
    return remember(mysql::describe_query(*connection_, options_.settings, name, sql));
  }

  std::unique_ptr<Snapshot> snapshot(const std::vector<SourceTable>& tables) override {
    std::vector<Relation> wanted;
    wanted.reserve(tables.size());
    for (const SourceTable& table : tables) {
      wanted.push_back(relations_.at(table.name));
    }
    return take_snapshot(std::move(connection_), options_, connections_, readers_,
                         std::move(wanted));
  }

 private:
  const SourceTable& remember(Relation relation) {
    const TableName name = relation.table.name;
    return relations_.insert_or_assign(name, std::move(relation)).first->second.table;
  }

  ConnectionOptions options_;
  std::size_t readers_;
  std::size_t connections_;
  std::unique_ptr<Connection> connection_;
  std::string description_;
  std::map<TableName, Relation> relations_;
};

}  // namespace

std::unique_ptr<Source> open_source(const SourceOptions& options) {
  return std::make_unique<MysqlSource>(options);
}

}  // namespace martsync::mysql
