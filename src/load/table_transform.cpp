#include "load/table_transform.h"

#include <fmt/format.h>

#include <algorithm>

#include "connectors/custom/cells.h"
#include "data/sql_text.h"
#include "engine/transform.h"

namespace martsync {

/// Its input has the wanted columns, and then what the transform sees, as cells.
class TableTransform::RewrittenRows final : public Rows {
 public:
  RewrittenRows(TableTransform fitted, const Columns& wanted, const Columns& arriving,
                std::unique_ptr<Rows> input)
      : fitted_(std::move(fitted)), wanted_(wanted), input_(std::move(input)), arrived_(arriving) {}

  bool next(Batch& batch) override {
    arrived_.clear();
    if (!input_->next(arrived_)) {
      return false;
    }
    const std::vector<custom::Row> rows = rewritten();
    for (std::size_t index = 0; index < wanted_.size(); ++index) {
      const Column& column = wanted_[index];
      if (!fitted_.writes(column.name)) {
        duckdb_vector_reference_vector(batch.column(index).handle(),
                                       arrived_.column(index).handle());
        continue;
      }
      const Columns& seen = fitted_.seen_;
      const auto place = static_cast<std::size_t>(find_column(seen, column.name) - seen.data());
      if (write_cells(rows, place, column.type, batch.column(index))) {
        throw Error(fmt::format("{} gave column {} a value that is no {}", fitted_.name_,
                                column.name, column.type.text()));
      }
    }
    batch.set_size(rows.size());
    return true;
  }

 private:
  std::vector<custom::Row> rewritten() {
    const Columns& seen = fitted_.seen_;
    std::vector<custom::Row> rows(arrived_.size(), custom::Row(seen.size()));
    for (std::size_t place = 0; place < seen.size(); ++place) {
      const Vector values = arrived_.column(wanted_.size() + place);
      const Type type = cell_type(seen[place].type);
      for (std::size_t row = 0; row < rows.size(); ++row) {
        rows[row][place] = read_cell(values, type, row);
      }
    }
    try {
      fitted_.transform_->apply(rows);
    } catch (...) {
      throw foreign_failure(fitted_.name_);
    }
    if (rows.size() != arrived_.size() || std::ranges::any_of(rows, [&](const custom::Row& row) {
          return row.size() != seen.size();
        })) {
      throw Error(fitted_.name_ + " added or removed rows or cells",
                  "To leave rows out, use where.");
    }
    return rows;
  }

  TableTransform fitted_;
  Columns wanted_;
  std::unique_ptr<Rows> input_;
  Batch arrived_;
};

std::shared_ptr<const TableTransform> TableTransform::of(const TableRequest& request,
                                                         const Columns& source) {
  const TableSettings& settings = request.settings;
  if (!settings.transform) {
    return nullptr;
  }
  TableTransform fitted;
  fitted.name_ = "the transform " + settings.transform->text;
  fitted.transform_ = settings.provided_transform;
  if (!fitted.transform_) {
    throw Error("this program has not provided " + fitted.name_,
                "Sync the table from the program that does.");
  }
  std::vector<std::string> names = fitted.transform_->writes();
  fitted.written_ = names.size();
  names.append_range(fitted.transform_->reads());
  for (const std::string& name : names) {
    const Column* column = find_column(source, name);
    if (column == nullptr) {
      throw Error(fmt::format("{} needs a column {}", fitted.name_, name),
                  did_you_mean(name, names_of(source)));
    }
    if (fitted.seen_.size() < fitted.written_ && !takes_cells(column->type)) {
      throw Error(fmt::format("{} cannot write column {}, which is {}", fitted.name_, name,
                              column->type.text()));
    }
    fitted.seen_.push_back(column->decoded());
  }
  return std::make_shared<const TableTransform>(std::move(fitted));
}

bool TableTransform::writes(const std::string& column) const {
  return std::ranges::contains(std::span(seen_).first(written_), column, &Column::name);
}

std::string TableTransform::fingerprint() const {
  return fmt::format("|{} {} {} {}", name_, transform_->version(), written_,
                     join(names_of(seen_), " ", quote_name));
}

Scan TableTransform::scan(engine::Database& engine, const Columns& wanted,
                          const std::function<Scan(const Columns&)>& read) const {
  if (std::ranges::none_of(wanted, [&](const Column& column) { return writes(column.name); })) {
    return read(wanted);
  }
  Columns arriving = wanted;
  arriving.append_range(seen_);
  Scan raw = read(arriving);
  std::vector<std::string> list;
  for (std::size_t index = 0; index < arriving.size(); ++index) {
    Column& column = arriving[index];
    column.type = index < wanted.size() ? column.type : cell_type(column.type);
    raw.columns[index].name = fmt::format("martsync_{}", index);
    list.push_back(fmt::format("cast(martsync_{} as {})", index, column.carried().text()));
  }
  Scan rewritten{wanted, {}};
  for (const Scan::Part& open : engine::transform(engine, raw, join(list), arriving).parts) {
    rewritten.parts.emplace_back([fitted = *this, wanted, arriving, open] {
      return std::make_unique<RewrittenRows>(fitted, wanted, arriving, open());
    });
  }
  return rewritten;
}

}  // namespace martsync
