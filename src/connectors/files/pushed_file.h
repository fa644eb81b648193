#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "connectors/files/table.h"

namespace martsync::files {

/// One file of any of the formats, read in its own order.
class PushedFile {
 public:
  /// `name` is what errors call it. Where it has no known ending, the first bytes tell the format.
  PushedFile(const std::filesystem::path& path, std::string name, FileSettings settings,
             const Cancellation& cancellation);

  /// The names that its rows have, in any letter case.
  [[nodiscard]] std::vector<std::string> fields() const;
  /// Whether its rows can differ in which fields they have.
  [[nodiscard]] bool is_ragged() const;
  /// A column that it lacks is NULL. `line_column` numbers the rows, and a column that is named by
  /// `presence_of` says whether a row of a ragged file has that field.
  Scan scan(const Columns& columns);
  /// The error, with the file under its name.
  [[nodiscard]] Error named(Error error) const;

 private:
  [[nodiscard]] Description description() const;

  std::string path_;
  std::string name_;
  Reader reader_;
  FileTable table_;
};

}  // namespace martsync::files
