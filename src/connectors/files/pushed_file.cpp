#include "connectors/files/pushed_file.h"

#include "connectors/files/rows.h"
#include "connectors/landing.h"
#include "data/file_name.h"
#include "engine/connection.h"

namespace martsync::files {
namespace {

FileSettings with_format(FileSettings settings, const std::filesystem::path& path,
                         const std::string& name) {
  settings.format = settings.format ? settings.format : FileName(name).format;
  if (!settings.format) {
    settings.format = FileFormat::Csv;
    OpenFile(path).read([&](std::string_view start) {
      const std::size_t first = start.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
      if (start.starts_with("PAR1")) {
        settings.format = FileFormat::Parquet;
      } else if (first != std::string_view::npos && (start[first] == '{' || start[first] == '[')) {
        settings.format = FileFormat::JsonLines;
      }
      return false;
    });
  }
  return settings;
}

/// The parts of a scan, one after another, with each row's number.
class NumberedRows final : public Rows {
 public:
  explicit NumberedRows(Scan scan) : scan_(std::move(scan)) {}

  bool next(Batch& batch) override {
    while (!rows_ || !rows_->next(batch)) {
      if (parts_read_ == scan_.parts.size()) {
        return false;
      }
      rows_ = scan_.parts[parts_read_++]();
    }
    const Batch numbers(Columns{{line_column, {Kind::Int64}}});
    Vector lines = numbers.column(0);
    for (std::size_t row = 0; row < batch.size(); ++row) {
      lines.set(row, ++line_);
    }
    const std::size_t place = find_column(scan_.columns, line_column) - scan_.columns.data();
    duckdb_vector_reference_vector(batch.column(place).handle(), lines.handle());
    return true;
  }

 private:
  Scan scan_;
  std::unique_ptr<Rows> rows_;
  std::size_t parts_read_ = 0;
  std::int64_t line_ = 0;
};

}  // namespace

PushedFile::PushedFile(const std::filesystem::path& path, std::string name, FileSettings settings,
                       const Cancellation& cancellation)
    : path_(path.filename()),
      name_(std::move(name)),
      reader_(path.parent_path(), cancellation),
      table_(reader_, {}, with_format(std::move(settings), path, name_), "") {
  reader_.use_threads(1);
  engine::Connection(reader_.database).execute("set global preserve_insertion_order = true");
  Workers this_thread(1);
  const SourceTable table = table_.look_at({path_}, this_thread);
  if (table.fault && !table_.ledger().files.contains(path_)) {
    throw named(*table.fault);
  }
}

Description PushedFile::description() const { return *table_.ledger().files.at(path_).description; }

std::vector<std::string> PushedFile::fields() const {
  std::vector<std::string> names;
  for (const Field& field : description().fields) {
    if (!field.name.empty()) {
      names.push_back(field.name);
    }
  }
  return names;
}

bool PushedFile::is_ragged() const { return description().format == FileFormat::JsonLines; }

Scan PushedFile::scan(const Columns& columns) {
  return {columns, {[rows = scan_files(table_, table_.ledger().files, columns)] {
            return std::make_unique<NumberedRows>(rows);
          }}};
}

Error PushedFile::named(Error error) const {
  if (error.message.starts_with(path_ + ":")) {
    error.message.replace(0, path_.size(), name_);
  }
  return error;
}

}  // namespace martsync::files
