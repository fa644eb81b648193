#include "run/source_view.h"

#include "run/selection.h"

namespace martsync {
namespace {

class SourceView final : public ProjectView {
 public:
  SourceView(const ProjectSettings& project, const SourceSettings& source,
             std::function<States()> read_states)
      : project_(project), source_(source), read_states_(std::move(read_states)) {}

  [[nodiscard]] std::vector<TableName> named_tables(
      const std::string& default_schema) const override {
    std::vector<TableName> names;
    for (const TableEntry& entry : project_.tables) {
      if (const auto name = named_table(entry, source_, default_schema)) {
        names.push_back(*name);
      }
    }
    return names;
  }

  [[nodiscard]] bool wants(const TableName& table,
                           const std::string& default_schema) const override {
    return is_selected(project_, source_, request(table, default_schema));
  }

  [[nodiscard]] FileSettings file_settings(const TableName& table,
                                           const std::string& default_schema) const override {
    const TableSettings settings = request(table, default_schema).settings;
    FileSettings files = settings.files;
    files.has_masks = !settings.masks.empty();
    std::vector<Mention> mentions = settings.key;
    mentions.insert(mentions.end(), settings.columns.begin(), settings.columns.end());
    for (const Rename& rename : settings.rename) {
      mentions.push_back(rename.from);
    }
    if (settings.cursor) {
      mentions.push_back(*settings.cursor);
    }
    for (const Mention& mention : mentions) {
      files.column_names.push_back(mention.text);
    }
    return files;
  }

  std::string last_position(const TableName& table) override {
    if (!positions_) {
      const States states = read_states_();
      positions_.emplace();
      for (const auto& [target, state] : states) {
        if (state.source == source_.name && state.definition) {
          (*positions_)[state.definition->source_table] = state.position;
        }
      }
    }
    return (*positions_)[table];
  }

 private:
  [[nodiscard]] TableRequest request(const TableName& table,
                                     const std::string& default_schema) const {
    return make_request(project_, source_, SourceTable{table}, table.schema == default_schema);
  }

  const ProjectSettings& project_;
  const SourceSettings& source_;
  std::function<States()> read_states_;
  std::optional<std::map<TableName, std::string>> positions_;
};

}  // namespace

std::shared_ptr<ProjectView> view_for(const ProjectSettings& project, const SourceSettings& source,
                                      std::function<States()> read_states) {
  return std::make_shared<SourceView>(project, source, std::move(read_states));
}

}  // namespace martsync
