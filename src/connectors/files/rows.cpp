#include "connectors/files/rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "connectors/files/records.h"
#include "connectors/files/survey.h"
#include "data/shared_parts.h"
#include "data/sql_text.h"
#include "engine/carrying.h"

namespace martsync::files {
namespace {

/// One file, to be read as some of its table's columns.
struct Task {
  FileTable& table;
  std::string path;
  LedgerEntry entry;
  Columns columns;

  [[nodiscard]] const Description& description() const { return *entry.description; }
  /// For a column that is not in the file itself.
  [[nodiscard]] std::optional<std::string> constant(const Column& column) const {
    return partition_of(path)[lower_case(column.name)];
  }
};

/// Holds the file open, and proves at its end that it has not changed.
class FileRows final : public Rows {
 public:
  explicit FileRows(std::shared_ptr<const Task> task) : task_(std::move(task)) {}

  bool next(Batch& batch) override {
    FileTable& table = task_->table;
    if (!file_) {
      file_.emplace(table.reader().root / task_->path);
    }
    try {
      if (!rows_) {
        rows_ = open();
      }
      if (rows_->next(batch)) {
        return true;
      }
    } catch (const NeedsWiderTypes&) {
      throw;
    } catch (const Error& error) {
      table.check_unchanged(*file_, task_->entry);
      throw is_parquet() ? parquet_error(error, *file_) : error;
    }
    table.check_unchanged(*file_, task_->entry);
    return false;
  }

 private:
  [[nodiscard]] bool is_parquet() const {
    return task_->description().format == FileFormat::Parquet;
  }

  std::unique_ptr<Rows> open() {
    engine::Database& database = task_->table.reader().database;
    if (!is_parquet()) {
      return std::make_unique<Records>(database, *file_, task_->description(),
                                       task_->table.settings(), false);
    }
    std::size_t index = 0;
    const std::string list = join(task_->columns, ", ", [&](const Column& column) {
      if (const Field* field = task_->description().find(column.name)) {
        return engine::carried(quote_name(field->name), field->native, column.type, index++);
      }
      ++index;
      const std::optional<std::string> value = task_->constant(column);
      return fmt::format("cast({} as {})", value ? quote_text(*value) : "NULL", column.type.text());
    });
    return engine::read_carried(database, "select " + list + " from " + read_parquet(*file_),
                                task_->columns);
  }

  std::shared_ptr<const Task> task_;
  std::optional<OpenFile> file_;
  std::unique_ptr<Rows> rows_;
};

/// Turns the text of records into values, on the thread that takes them.
class ConvertedRows final : public Rows {
 public:
  ConvertedRows(std::shared_ptr<const Task> task, std::unique_ptr<Rows> records)
      : task_(std::move(task)),
        records_(std::move(records)),
        read_(Records::columns(task_->description())) {
    for (const Field& field : task_->description().fields) {
      if (find_column(task_->columns, presence_of(field.name)) != nullptr) {
        present_[presence_of(field.name)] = {};
      }
      places_.emplace(lower_case(field.name), places_.size());
    }
  }

  bool next(Batch& batch) override {
    do {
      read_.clear();
      if (!records_->next(read_)) {
        return false;
      }
      if (task_->description().format == FileFormat::JsonLines) {
        convert_all(members(), batch);
      } else {
        check_headings(task_->description(), read_.columns(), read_.size());
        const std::optional<Batch> kept = without_empty_rows();
        convert_all(kept ? *kept : read_, batch);
      }
    } while (batch.size() == 0);
    return true;
  }

 private:
  /// Nothing if none is empty.
  [[nodiscard]] std::optional<Batch> without_empty_rows() const {
    const std::vector<Vector> fields = read_.columns();
    std::vector<std::uint32_t> rows(read_.size());
    std::iota(rows.begin(), rows.end(), 0);
    if (std::erase_if(rows, [&](std::uint32_t row) { return is_empty_row(fields, row); }) == 0) {
      return std::nullopt;
    }
    Batch kept(Records::columns(task_->description()));
    kept.append(read_, rows);
    return kept;
  }

  [[nodiscard]] Batch members() {
    for (auto& [name, rows] : present_) {
      rows.assign(read_.size(), false);
    }
    Batch batch(Columns(task_->description().fields.size()));
    std::vector<Vector> fields = batch.columns();
    const Vector objects = read_.column(0);
    std::vector<bool> given;
    for (std::size_t row = 0, rows = read_.size(); row < rows; ++row) {
      given.assign(fields.size(), false);
      split_object(
          objects.is_null(row) ? "" : objects.bytes(row),
          [&](std::string_view name, std::string_view value, Syntax syntax) {
            // A member is unknown only in a file that has changed, as its end will show.
            const auto place = places_.find(lower_case(name));
            if (place != places_.end() && !present_.empty()) {
              present_.at(presence_of(task_->description().fields[place->second].name))[row] = true;
            }
            if (place != places_.end() && syntax != Syntax::Silent) {
              fields[place->second].set_bytes(row, value);
              given[place->second] = true;
            }
          });
      for (std::size_t index = 0; index < fields.size(); ++index) {
        if (!given[index]) {
          fields[index].set_null(row);
        }
      }
    }
    batch.set_size(read_.size());
    return batch;
  }

  void convert_all(const Batch& texts, Batch& batch) const {
    const Description& description = task_->description();
    std::size_t index = 0;
    for (const Column& column : task_->columns) {
      Vector values = batch.column(index++);
      if (const Field* field = description.find(column.name)) {
        convert_one(texts.column(static_cast<std::size_t>(field - description.fields.data())),
                    texts.size(), column, field->spelling, values);
        continue;
      }
      if (const auto flags = present_.find(column.name); flags != present_.end()) {
        for (std::size_t row = 0, rows = texts.size(); row < rows; ++row) {
          values.set<bool>(row, flags->second[row]);
        }
        continue;
      }
      const Batch constants(Columns(1));
      Vector cells = constants.column(0);
      const std::optional<std::string> value = task_->constant(column);
      for (std::size_t row = 0, rows = texts.size(); row < rows; ++row) {
        value ? cells.set_bytes(row, *value) : cells.set_null(row);
      }
      convert_one(cells, texts.size(), column, {'.'}, values);
    }
    batch.set_size(texts.size());
  }

  void convert_one(const Vector& cells, std::size_t rows, const Column& column,
                   const Spelling& spelling, Vector& values) const {
    if (column.type.is(Kind::Text)) {
      duckdb_vector_reference_vector(values.handle(), cells.handle());
      return;
    }
    const FileSettings& settings = task_->table.settings();
    const bool declared = declared_type(settings, column.name).has_value();
    const std::optional<std::size_t> unfit =
        convert(cells, rows, column.type, spelling, declared, values);
    if (unfit && (declared || task_->description().sampled)) {
      const Doubt doubt{Doubt::About::DeclaredType, 0, std::string(cells.bytes(*unfit))};
      throw doubt_error({.name = column.name, .type = column.type, .doubt = doubt}, settings);
    }
    if (unfit) {
      throw NeedsWiderTypes({{column.name, Type{Kind::Text}}});
    }
  }

  std::shared_ptr<const Task> task_;
  std::unique_ptr<Rows> records_;
  Batch read_;
  std::map<std::string, std::size_t> places_;         ///< Of a JSON file's fields, in lower case.
  std::map<std::string, std::vector<bool>> present_;  ///< By `presence_of`; for all fields or none.
};

/// Where a file's rows do not read as was expected, has the table learn better and start again.
class LearningRows final : public Rows {
 public:
  LearningRows(std::shared_ptr<const Task> task, std::unique_ptr<Rows> rows)
      : task_(std::move(task)), rows_(std::move(rows)) {}

  bool next(Batch& batch) override {
    try {
      return rows_->next(batch);
    } catch (const NeedsWiderTypes& needed) {
      const std::string& name = needed.types.begin()->first;
      if (const std::optional<Type> type = declared_type(task_->table.settings(), name)) {
        const Field field{.name = name, .doubt = {Doubt::About::DeclaredType}};
        throw doubt_error(field, task_->table.settings()).about(task_->path);
      }
      widen_to_the_table();
      throw;
    } catch (const Error& error) {
      if (!task_->description().sampled || error.cause != Error::Cause::Failure ||
          error.retry != Error::Retry::Never) {
        throw error.about(task_->path);
      }
      task_->table.survey_in_full();
      widen_to_the_table();
      Error again("its later rows are not written as its first are");
      again.retry = Error::Retry::Now;
      throw again;  // NOLINT(misc-throw-by-value-catch-by-reference)
    }
  }

 private:
  void widen_to_the_table() const {
    const Columns now = task_->table.ledger().columns;
    std::map<std::string, Type> wider;
    for (const Column& column : task_->columns) {
      const Column* own = find_column(now, column.name);
      if (own != nullptr && wider_type(column.type, own->type) != column.type) {
        wider[column.name] = own->type;
      }
    }
    if (!wider.empty()) {
      throw NeedsWiderTypes(wider);
    }
  }

  std::shared_ptr<const Task> task_;
  std::unique_ptr<Rows> rows_;
};

void check_doubts(const Task& task) {
  for (const Column& column : task.columns) {
    const Field* field = task.description().find(column.name);
    // Text keeps a value as it is written, whatever it means.
    if (field != nullptr && field->doubt.about != Doubt::About::Nothing &&
        (!column.type.is(Kind::Text) || !field->native.empty())) {
      throw doubt_error(*field, task.table.settings()).about(task.path);
    }
  }
}

}  // namespace

Scan scan_files(FileTable& table, const std::map<std::string, LedgerEntry>& files,
                const Columns& columns) {
  Scan scan{columns, {}};
  for (const auto& [path, entry] : files) {
    const auto task = std::make_shared<const Task>(Task{table, path, entry, columns});
    check_doubts(*task);
    if (entry.description->fields.empty()) {
      continue;
    }
    // A file may be compressed to a tenth, and a part too many costs nothing.
    constexpr std::int64_t packing = 8;
    for (Scan::Part& part : shared_parts(entry.stamp.bytes * packing,
                                         [task] { return std::make_unique<FileRows>(task); })) {
      scan.parts.emplace_back([task, open = std::move(part)] {
        std::unique_ptr<Rows> rows = open();
        if (task->description().format != FileFormat::Parquet) {
          rows = std::make_unique<ConvertedRows>(task, std::move(rows));
        }
        return std::make_unique<LearningRows>(task, std::move(rows));
      });
    }
  }
  return scan;
}

}  // namespace martsync::files
