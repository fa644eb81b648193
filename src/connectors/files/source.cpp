#include "connectors/files/source.h"

#include <fmt/format.h>

#include <set>

#include "connectors/files/layout.h"
#include "connectors/files/snapshot.h"
#include "data/file_name.h"
#include "data/sql_text.h"
#include "engine/connection.h"

namespace martsync::files {
namespace {

class FilesSource final : public Source {
 public:
  explicit FilesSource(SourceOptions options) : options_(std::move(options)) {
    if (std::error_code ignored; !std::filesystem::exists(options_.url.address, ignored)) {
      throw Error("cannot open " + options_.url.shown + ": there is no such folder or file",
                  is_glob(options_.url.shown)
                      ? "Name the folder, and give a table the glob with files."
                      : "");
    }
    reader_ =
        std::make_unique<Reader>(Folder::root_of(options_.url.address), options_.cancellation);
    reader_->use_threads(options_.connections);
  }

  [[nodiscard]] std::string engine() const override { return "files"; }
  [[nodiscard]] std::string identity() const override { return options_.url.address; }
  [[nodiscard]] std::string default_schema() const override { return top_schema; }
  [[nodiscard]] std::string description() const override {
    return fmt::format("files in {}, read by DuckDB {}", options_.url.shown,
                       duckdb_library_version());
  }

  std::vector<SourceTable> tables() override {
    const Paths paths = list();
    std::vector<TableName> names;
    for (const auto& [name, files] : paths) {
      names.push_back(name);
      if (ProjectView& project = *options_.project; project.wants(name, top_schema)) {
        tables_[name] = std::make_unique<FileTable>(
            *reader_, name, project.file_settings(name, top_schema), project.last_position(name));
      }
    }
    return look_at(names, paths);
  }

  SourceTable describe_query(const TableName& name, const std::string& sql) override {
    SourceTable table{name, SourceTable::Form::Query, sql};
    table.fault = Error("a source of files runs no queries",
                        "Choose files with files, rows with where and columns with columns.");
    return table;
  }

  // The run may have waited for its lock since the files were looked at.
  std::unique_ptr<Snapshot> snapshot(const std::vector<SourceTable>& tables) override {
    std::vector<TableName> names;
    for (const SourceTable& table : tables) {
      if (!table.fault) {
        names.push_back(table.name);
      }
    }
    const std::vector<SourceTable> fresh = look_at(names, list());
    std::vector<SourceTable> wanted = tables;
    auto next = fresh.begin();
    for (SourceTable& table : wanted) {
      table = table.fault ? table : *next++;
    }
    return make_snapshot(std::move(reader_), std::move(tables_), std::move(wanted));
  }

 private:
  using Paths = std::map<TableName, std::vector<std::string>>;

  /// The tables that the project makes of globs, and one for each other file.
  [[nodiscard]] Paths list() const {
    const Folder folder(options_.url.address);
    Paths globs;
    std::set<std::string> claimed;
    for (const TableName& name : options_.project->named_tables(top_schema)) {
      if (const FileSettings settings = options_.project->file_settings(name, top_schema);
          !settings.files.empty()) {
        globs[name] = folder.matching(settings);
        claimed.insert(globs[name].begin(), globs[name].end());
      }
    }
    Paths paths;
    for (const std::string& path : folder.paths()) {
      if (!claimed.contains(path) && (FileName(path).format || reader_->root != identity())) {
        paths[table_of(path)].push_back(path);
      }
    }
    globs.merge(paths);
    return globs;
  }

  std::vector<SourceTable> look_at(const std::vector<TableName>& names, const Paths& paths) {
    std::vector<SourceTable> tables(names.size());
    Workers workers(options_.connections);
    workers.for_each(names.size(), [&](std::size_t index) {
      const TableName& name = names[index];
      const auto table = tables_.find(name);
      const auto files = paths.find(name);
      tables[index].name = name;
      if (table == tables_.end()) {
        tables[index].fault = Error("the project leaves it out");
      } else if (files == paths.end() || files->second.empty()) {
        const std::vector<std::string>& globs = table->second->settings().files;
        tables[index].fault =
            Error(globs.empty() ? "its file is gone" : "no file matches " + join(globs));
      } else if (files->second.size() > 1 && table->second->settings().files.empty()) {
        tables[index].fault = Error(join(files->second, " and ") + " would both be this table",
                                    "Say with files which it is made of.");
      } else {
        tables[index] = table->second->look_at(files->second, workers);
      }
    });
    return tables;
  }

  SourceOptions options_;
  std::unique_ptr<Reader> reader_;
  FileTables tables_;
};

}  // namespace

std::unique_ptr<Source> open_source(const SourceOptions& options) {
  return std::make_unique<FilesSource>(options);
}

}  // namespace martsync::files
