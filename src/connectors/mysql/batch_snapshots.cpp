#include "connectors/mysql/batch_snapshots.h"

#include <algorithm>

#include "connectors/feed_faults.h"
#include "connectors/mysql/definition.h"

namespace martsync::mysql {

std::unique_ptr<FeedSnapshot> BatchSnapshots::take(const std::vector<SourceTable>& tables) {
  std::unique_ptr<Connection> connection =
      connection_ ? std::move(connection_) : std::make_unique<Connection>(options_);
  connection->execute("start transaction with consistent snapshot");
  std::vector<Relation> listed;
  const auto describe = [&](const TableName& name) {
    if (listed.empty()) {
      listed = list_relations(*connection, options_.settings);
    }
    const auto found =
        std::ranges::find(listed, name, [](const Relation& each) { return each.table.name; });
    if (found == listed.end()) {
      throw Error("the source no longer has it");
    }
    Relation relation = *found;
    relation.splits = false;
    open_relation(*connection, options_.settings, relation);
    if (options_.settings.zero_dates == Settings::ZeroDates::Null) {
      replace_zero_dates(*connection, relation);
    }
    return relation;
  };

  std::vector<Relation> relations;
  relations.reserve(tables.size());
  for (const SourceTable& table : tables) {
    relations.push_back({table});
    relations.back().table.fault = fault_of([&] {
      // From here on nobody can alter it.
      connection->execute("select 1 from " + qualified(table.name) + " limit 0");
      const std::string creation = creation_of(*connection, table.name);
      Known& known = known_[table.name];
      if (known.creation != creation) {
        known = {creation, describe(table.name)};
      }
      relations.back() = known.relation;
    });
  }
  return borrow_snapshot(std::move(connection), std::move(relations), connection_);
}

}  // namespace martsync::mysql
