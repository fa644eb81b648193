#include "state/table_state.h"

#include <nlohmann/json.hpp>

#include "martsync/error.h"

// These names are the stored format: see docs/state.md before changing one.
namespace martsync {

void to_json(nlohmann::json& json, const Type& type) { json = type.text(); }

void from_json(const nlohmann::json& json, Type& type) {
  const std::optional<Type> parsed = Type::parse(json.get<std::string>());
  if (!parsed) {
    throw Error("martsync.tables names an unknown type, " + json.dump());
  }
  type = *parsed;
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableName, schema, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Column, name, type, native, relayed, nullable, names_row, id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MaskRecord, method, key_digest, condition_digest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ColumnState, source, stored, arriving, mask, retired,
                                   former_names)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ReferenceState, columns, parent, parent_columns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KeptCopy, table, synced_at)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableDefinition, source_table, in_default_schema, is_view,
                                   is_query, identity, fingerprint, gone, made_here, columns,
                                   left_out, held_back, widened, key, rekeyed, soft_deletes,
                                   references, has_history, history_in_step, kept, lakes,
                                   lake_in_step, lake_commit, must_erase)

std::string to_json(const TableDefinition& definition) {
  try {
    nlohmann::json json = definition;
    json["changed_at"] = definition.changed_at;
    return json.dump();
  } catch (const nlohmann::json::exception&) {
    throw Error("its name, or a column's, is not valid UTF-8");
  }
}

TableDefinition parse_definition(const std::string& json) {
  try {
    const nlohmann::json fields = nlohmann::json::parse(json);
    auto definition = fields.get<TableDefinition>();
    definition.changed_at = fields.value("changed_at", "");
    return definition;
  } catch (const nlohmann::json::exception& error) {
    throw Error(std::string("a definition in martsync.tables is damaged: ") + error.what());
  }
}

}  // namespace martsync
