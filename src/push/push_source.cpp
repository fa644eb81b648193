#include "push/push_source.h"

#include "connectors/landing.h"
#include "state/table_state.h"

namespace martsync {
namespace {

SourceTable declared_table(const Mention& entry, const TableName& name,
                           const TableSettings& settings) {
  if (settings.typed_columns.empty() || settings.key.empty()) {
    throw entry.error(entry.text + " is a push table, so it needs types and key",
                      "Give it, say, types: {id: integer, colour: text} and key: [id].");
  }
  if (settings.where || settings.sql || settings.transform || !settings.files.files.empty() ||
      (settings.changes != Changes::Auto && !entry.under_glob)) {
    throw entry.error(entry.text +
                      " is a push table, so it takes no where, sql, files, transform or changes");
  }
  SourceTable table{.name = name, .identity = pushed_identity + name.text()};
  for (const Mention& column : settings.typed_columns) {
    if (lower_case(column.text) == delete_flag) {
      throw column.error("every push table takes _delete, so it is not listed");
    }
    if (find_column(table.columns, column.text) == nullptr) {
      const bool is_key = std::ranges::contains(settings.key, column.text, &Mention::text);
      table.columns.push_back({.name = column.text,
                               .type = settings.files.types.at(lower_case(column.text)),
                               .nullable = !is_key});
    }
  }
  if (settings.sequence && find_column(table.columns, settings.sequence->text) == nullptr) {
    throw settings.sequence->error(entry.text + " has no column " + settings.sequence->text,
                                   did_you_mean(settings.sequence->text, names_of(table.columns)));
  }
  return table;
}

class PushSource final : public Source {
 public:
  PushSource(const ProjectSettings& project, const SourceSettings& source)
      : project_(project), source_(source) {}

  [[nodiscard]] std::string engine() const override { return "push"; }
  [[nodiscard]] std::string identity() const override { return "push " + source_.name; }
  [[nodiscard]] std::string default_schema() const override { return "main"; }
  [[nodiscard]] std::string description() const override { return "it writes to the warehouse"; }

  std::vector<SourceTable> tables() override {
    std::vector<SourceTable> tables;
    for (const TableEntry& entry : project_.tables) {
      const std::string& name = entry.pattern.text;
      if (is_glob(name) || !name.starts_with(source_.name + ".")) {
        continue;
      }
      const TableName table{default_schema(), name.substr(source_.name.size() + 1)};
      if (table.name.contains('.')) {
        throw entry.pattern.error("a push table is named SOURCE.TABLE");
      }
      tables.push_back(declared_table(entry.pattern, table, project_.settings_for({name})));
    }
    return tables;
  }
  SourceTable describe_query(const TableName& /*name*/, const std::string& /*sql*/) override {
    refuse();
  }
  std::unique_ptr<Snapshot> snapshot(const std::vector<SourceTable>& /*tables*/) override {
    refuse();
  }

 private:
  [[noreturn]] void refuse() const {
    throw Error(source_.name + " writes to us, and cannot be read");
  }

  const ProjectSettings& project_;
  const SourceSettings& source_;
};

}  // namespace

std::unique_ptr<Source> open_push_source(const ProjectSettings& project,
                                         const SourceSettings& source) {
  return std::make_unique<PushSource>(project, source);
}

}  // namespace martsync
