#pragma once

#include <filesystem>
#include <mutex>
#include <string>
#include <vector>

#include "connectors/files/folder.h"
#include "connectors/files/ledger.h"
#include "connectors/source.h"
#include "engine/database.h"

namespace martsync::files {

/// What all the tables of one source share.
struct Reader {
  Reader(std::filesystem::path folder, const Cancellation& stop)
      : root(std::move(folder)), cancellation(stop), database(stop) {}
  void use_threads(std::size_t threads);

  std::filesystem::path root;
  const Cancellation& cancellation;
  engine::Database database;
};

/// The files that make one table. Any thread may use it once it has looked at them.
class FileTable {
 public:
  /// `position` spares it the files that have not changed since then.
  FileTable(Reader& reader, TableName name, FileSettings settings, const std::string& position);

  /// Brings the ledger up to these files as they are now.
  SourceTable look_at(const std::vector<std::string>& paths, Workers& workers);

  /// After a file's later rows have belied its first: looks at every row of every file.
  void survey_in_full();

  [[nodiscard]] Ledger ledger() const;
  [[nodiscard]] Reader& reader() const { return reader_; }
  [[nodiscard]] const FileSettings& settings() const { return settings_; }

  /// Throws, with Retry::Later, unless the file is still what `entry` says.
  void check_unchanged(const OpenFile& file, const LedgerEntry& entry) const;

 private:
  LedgerEntry entry_for(const std::string& path);
  [[nodiscard]] Columns unite_columns(const Ledger& ledger) const;
  [[nodiscard]] std::vector<std::string> notes() const;

  Reader& reader_;
  TableName name_;
  FileSettings settings_;
  Columns remembered_;       ///< Its columns at the last run.
  bool keeps_types_ = true;  ///< They were found under the same settings.
  mutable std::mutex mutex_;
  Ledger ledger_;
};

}  // namespace martsync::files
