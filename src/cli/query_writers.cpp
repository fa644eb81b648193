#include "cli/query_writers.h"

#include <algorithm>
#include <set>

#include "cli/display_text.h"
#include "cli/grid.h"
#include "report/json_report.h"

namespace martsync::cli {
namespace {

constexpr std::size_t none = std::string_view::npos;

bool skip_one_of(std::string_view& text, std::string_view characters) {
  const bool found = !text.empty() && characters.find(text.front()) != none;
  text.remove_prefix(found ? 1 : 0);
  return found;
}

bool skip_digits(std::string_view& text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  text.remove_prefix(digits);
  return digits > 0;
}

/// Digits with an optional sign, fraction and exponent.
bool is_plain_number(std::string_view text) {
  skip_one_of(text, "+-");
  bool valid = skip_digits(text);
  if (skip_one_of(text, ".")) {
    valid = skip_digits(text);
  }
  if (valid && skip_one_of(text, "eE")) {
    skip_one_of(text, "+-");
    valid = skip_digits(text);
  }
  return valid && text.empty();
}

class TextWriter final : public QueryWriter {
 public:
  explicit TextWriter(Output& output) : output_(output) {}

  void start(const std::vector<Heading>& headings) override {
    std::vector<Grid::Column> columns;
    columns.reserve(headings.size());
    for (const Heading& heading : headings) {
      columns.push_back(
          {heading.name, heading.form == Form::Number ? Grid::Align::Right : Grid::Align::Left});
    }
    grid_.emplace(output_, columns);
  }

  void add(const TextRow& row) override {
    constexpr std::int64_t rows_aligned_together = 1000;
    Grid::Row cells;
    for (const std::optional<std::string>& value : row) {
      cells.push_back(value ? Grid::Cell{*value} : Grid::Cell{"NULL", Style::Dim});
    }
    grid_->add(std::move(cells));
    if (++rows_ % rows_aligned_together == 0) {
      grid_->print();
    }
  }

  void finish() override {
    if (grid_) {
      grid_->print();
    }
    if (output_.is_terminal()) {
      output_.line(output_.paint(Style::Dim, "(" + counted(rows_, "row") + ")"));
    }
  }

 private:
  Output& output_;
  std::optional<Grid> grid_;
  std::int64_t rows_ = 0;
};

class CsvWriter final : public QueryWriter {
 public:
  CsvWriter(Output& output, bool verbatim) : output_(output), verbatim_(verbatim) {}

  void start(const std::vector<Heading>& headings) override {
    for (const Heading& heading : headings) {
      output_.write(forms_.empty() ? "" : ",");
      write_field(heading.name, Form::Text);
      forms_.push_back(heading.form);
    }
    output_.line();
  }

  void add(const TextRow& row) override {
    for (std::size_t i = 0; i < row.size(); ++i) {
      output_.write(i == 0 ? "" : ",");
      if (row[i]) {
        write_field(*row[i], forms_[i]);
      }
    }
    output_.line();
  }

 private:
  static bool is_formula(std::string_view text) {
    const std::size_t first = text.find_first_not_of(" \n");
    return first != none && std::string_view("=+-@\t\r").find(text[first]) != none &&
           !is_plain_number(text);
  }

  void write_field(const std::string& value, Form form) {
    std::string text = output_.is_terminal() ? printable(value) : value;
    if (!verbatim_ && form != Form::Number && is_formula(value)) {
      text.insert(0, "'");
    }
    // Spreadsheets in many countries split at semicolons or tabs, and `\.` ends PostgreSQL's COPY.
    if (!text.empty() && text.find_first_of(",\"\n\r;\t") == none && text != "\\.") {
      output_.write(text);
      return;
    }
    std::string quoted = "\"";
    for (const char c : text) {
      quoted.append(c == '"' ? 2 : 1, c);
    }
    output_.write(quoted += '"');
  }

  Output& output_;
  bool verbatim_;
  std::vector<Form> forms_;
};

class JsonWriter final : public QueryWriter {
 public:
  explicit JsonWriter(Output& output) : output_(output) {}

  void start(const std::vector<Heading>& headings) override {
    std::set<std::string> taken;
    for (const Heading& heading : headings) {
      taken.insert(heading.name);
    }
    // Most readers keep only one of two members that have the same name.
    std::set<std::string> seen;
    for (const Heading& heading : headings) {
      std::string name = heading.name;
      if (!seen.insert(name).second) {
        for (int number = 2; !taken.insert(name).second; ++number) {
          name = heading.name + "_" + std::to_string(number);
        }
      }
      members_.push_back({(members_.empty() ? "" : ", ") + json_string(name) + ": ", heading.form});
    }
  }

  void add(const TextRow& row) override {
    output_.write(has_rows_ ? ",\n  {" : "[\n  {");
    has_rows_ = true;
    for (std::size_t i = 0; i < row.size(); ++i) {
      output_.write(members_[i].lead);
      output_.write(row[i] ? json_value(*row[i], members_[i].form) : "null");
    }
    output_.write("}");
  }

  void finish() override { output_.line(has_rows_ ? "\n]" : "[]"); }

 private:
  struct Member {
    std::string lead;
    Form form;
  };

  static std::string json_value(std::string text, Form form) {
    if (form == Form::Number && is_plain_number(text)) {
      // DuckDB prints a decimal that has no room for a whole part as .5, which JSON forbids.
      const std::size_t first = text.starts_with('-') ? 1 : 0;
      return text[first] == '.' ? text.insert(first, "0") : text;
    }
    if (form == Form::Boolean) {
      return text;
    }
    const auto document = form == Form::Json ? json_document(text) : std::nullopt;
    return document ? *document : json_string(text);
  }

  Output& output_;
  std::vector<Member> members_;
  bool has_rows_ = false;
};

}  // namespace

std::unique_ptr<QueryWriter> text_writer(Output& output) {
  return std::make_unique<TextWriter>(output);
}

std::unique_ptr<QueryWriter> csv_writer(Output& output, bool verbatim) {
  return std::make_unique<CsvWriter>(output, verbatim);
}

std::unique_ptr<QueryWriter> json_writer(Output& output) {
  return std::make_unique<JsonWriter>(output);
}

}  // namespace martsync::cli
