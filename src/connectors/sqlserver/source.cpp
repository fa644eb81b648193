#include "connectors/sqlserver/source.h"

#include "connectors/comments.h"
#include "connectors/sqlserver/readers.h"
#include "connectors/sqlserver/snapshot.h"

namespace martsync::sqlserver {
namespace {

class SqlServerSource final : public Source {
 public:
  explicit SqlServerSource(const SourceOptions& options)
      : server_(options.url, options.cancellation,
                std::chrono::ceil<std::chrono::seconds>(options.timeout)),
        connections_(options.connections),
        connection_(server_.connect()),
        facts_(Facts::ask(*connection_)) {}

  [[nodiscard]] std::string engine() const override { return "sqlserver"; }
  [[nodiscard]] std::string identity() const override { return facts_.identity; }
  [[nodiscard]] std::string default_schema() const override { return facts_.default_schema; }
  [[nodiscard]] std::string description() const override { return facts_.description; }

  std::vector<SourceTable> tables() override {
    std::vector<Relation> relations = list_relations(*connection_, facts_);
    masked_ = masked_columns(relations);
    std::vector<SourceTable> tables;
    tables.reserve(relations.size());
    for (Relation& relation : relations) {
      tables.push_back(remember(std::move(relation)));
    }
    return tables;
  }

  Comments comments() override {
    return comments_from(connection_->fetch(catalog_sql(facts_, R"(
select s.name, {object_name}, {column_name}, cast(p.value as nvarchar(4000))
from sys.extended_properties p join sys.objects o on o.object_id = p.major_id
join sys.schemas s on s.schema_id = o.schema_id
left join sys.columns c on c.object_id = p.major_id and c.column_id = p.minor_id
where p.class = 1 and p.name = 'MS_Description')")));
  }

  SourceTable describe_query(const TableName& name, const std::string& sql) override {
    if (!masked_) {
      tables();
    }
    Relation relation{{name, SourceTable::Form::Query, sql}};
    try {
      relation = sqlserver::describe_query(*connection_, name, sql);
    } catch (const Error& error) {
      relation.table.fault = error;
    }
    return remember(std::move(relation));
  }

  std::unique_ptr<Snapshot> snapshot(const std::vector<SourceTable>& tables) override {
    std::vector<Relation> wanted;
    for (const SourceTable& table : tables) {
      refuse_masked(*connection_, masked_.value_or(Masked{}),
                    wanted.emplace_back(relations_.at(table.name)));
    }
    return take_snapshot(std::move(connection_), server_, facts_, std::move(wanted), connections_);
  }

 private:
  const SourceTable& remember(Relation relation) {
    SourceTable& table = relation.table;
    if (const std::string note = consistency_note(facts_); !note.empty()) {
      table.notes.push_back(note);
    }
    table.fingerprint += server_.login.drops_seventh_digit ? ";fractions=6" : "";
    const TableName name = table.name;
    return relations_.insert_or_assign(name, std::move(relation)).first->second.table;
  }

  Server server_;
  std::size_t connections_;
  std::unique_ptr<odbc::Connection> connection_;
  Facts facts_;
  std::optional<Masked> masked_;
  std::map<TableName, Relation> relations_;
};

}  // namespace

std::unique_ptr<Source> open_source(const SourceOptions& options) {
  return std::make_unique<SqlServerSource>(options);
}

}  // namespace martsync::sqlserver
