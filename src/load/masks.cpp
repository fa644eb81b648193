#include "load/masks.h"

#include <fmt/format.h>

#include <algorithm>

#include "data/digest.h"
#include "data/sql_text.h"
#include "engine/connection.h"
#include "engine/transform.h"
#include "load/keyed_hash.h"
#include "load/table_transform.h"

namespace martsync {
namespace {

/// In the order of Mask::Method.
constexpr std::array<const char*, 5> method_names{"hash", "redact", "nullify", "partial", "email"};

}  // namespace

Mask::Method mask_method_named(const std::string& name) {
  return static_cast<Mask::Method>(std::ranges::find(method_names, name) - method_names.begin());
}

engine::Database& Masker::engine() {
  std::call_once(started_, [&] {
    engine_ = std::make_unique<engine::Database>(cancellation_);
    engine_->add_function("martsync_keyed_hash", DUCKDB_TYPE_VARCHAR,
                          [hash = KeyedHash(key_)](const Batch& arguments, Vector& result) {
                            const Vector texts = arguments.column(0);
                            if (arguments.columns().size() != 1 || !texts.type().is(Kind::Text)) {
                              throw Error("martsync_keyed_hash takes one text");
                            }
                            for (std::size_t row = 0, rows = arguments.size(); row < rows; ++row) {
                              if (texts.is_null(row)) {
                                result.set_null(row);
                              } else {
                                const KeyedHash::Hex hex = hash(texts.bytes(row));
                                result.set_bytes(row, {hex.data(), hex.size()});
                              }
                            }
                          });
  });
  return *engine_;
}

ColumnMask Masker::understand(const Mask& mask, const Columns& source) {
  ColumnMask understood{mask.with};
  understood.record.method = method_names.at(static_cast<std::size_t>(mask.with));
  if (mask.with == Mask::Method::Hash) {
    const KeyedHash::Hex hex = KeyedHash(key_)("martsync mask_key");
    understood.record.key_digest = digest({hex.data(), hex.size()});
  }
  const std::optional<Mention>& condition = mask.when ? mask.when : mask.unless;
  if (!condition) {
    return understood;
  }
  // A condition that is NULL masks.
  understood.applies = enclose(condition->text) + (mask.when ? " is not false" : " is not true");
  understood.record.condition_digest = digest(understood.applies);
  try {
    const engine::Dependencies needs = engine::dependencies_of(engine(), condition->text);
    understood.repeatable = needs.repeatable;
    std::string row = "1 as martsync_row";
    for (const Column& column : source) {
      if (needs.names.contains(lower_case(column.name))) {
        understood.inputs.push_back(column.decoded());
        row += fmt::format(", null::{} as {}", column.type.text(), quote_name(column.name));
      }
    }
    const TextTable result = engine::Connection(engine()).describe(
        fmt::format("select {} from (select {})", enclose(condition->text), row));
    if (result.at(0).at(1) != "BOOLEAN") {
      throw Error("it is not true or false");
    }
  } catch (const Error& error) {
    throw condition->error(
        "the condition of the mask on " + mask.column.text + " is wrong: " + error.message,
        "It is DuckDB's SQL, on the columns as the source names them.");
  }
  return understood;
}

std::string Masker::masked(Mask::Method with, const std::string& value) {
  const std::string text = "cast(" + value + " as varchar)";
  switch (with) {
    case Mask::Method::Hash:
      return "martsync_keyed_hash(" + text + ")";
    case Mask::Method::Redact:
      return "case when " + value + " is not null then '[redacted]' end";
    case Mask::Method::Partial:
      return fmt::format(
          "case when length({0}) >= 8 then repeat('*', length({0}) - 4) || right({0}, 4) "
          "else repeat('*', length({0})) end",
          text);
    case Mask::Method::Email:
      return fmt::format(
          "case when regexp_full_match({0}, '[^@\\s]+@[\\pL\\pN.-]+') "
          "then case when strpos({0}, '@') > 3 then left({0}, 1) else '' end || '***@' || "
          "split_part({0}, '@', 2) when {0} is not null then '***' end",
          text);
    case Mask::Method::Nullify:
      break;
  }
  return "null";
}

Scan Masker::scan(const std::vector<CopiedColumn>& columns,
                  const std::function<Scan(const Columns&)>& read_source) {
  const auto read = [&](const Columns& wanted) {
    const TableTransform* transform = columns.empty() ? nullptr : columns.front().transform.get();
    return transform == nullptr ? read_source(wanted)
                                : transform->scan(engine(), wanted, read_source);
  };
  Columns inputs;
  Columns staged;
  for (const CopiedColumn& column : columns) {
    inputs.push_back(column.source);
    staged.push_back(column.staged);
  }
  if (std::ranges::none_of(columns,
                           [](const CopiedColumn& column) { return column.mask.has_value(); })) {
    Scan scan = read(inputs);
    scan.columns = staged;
    return scan;
  }

  // What conditions read comes again under its own name, since a copied column may be relayed.
  Columns tested;
  std::vector<std::string> list;
  for (const CopiedColumn& column : columns) {
    const std::string value = fmt::format("martsync_{}", list.size());
    const std::string type = column.staged.carried().text();
    std::string& expression = list.emplace_back(value);
    if (!column.mask) {
      continue;
    }
    expression = fmt::format("cast({} as {})", masked(column.mask->with, value), type);
    if (!column.mask->applies.empty()) {
      expression = fmt::format("case when {} then {} else cast({} as {}) end", column.mask->applies,
                               expression, value, type);
    }
    std::ranges::copy_if(column.mask->inputs, std::back_inserter(tested), [&](const Column& input) {
      return find_column(tested, input.name) == nullptr;
    });
  }
  inputs.insert(inputs.end(), tested.begin(), tested.end());
  Scan scan = read(inputs);
  for (std::size_t index = 0; index < columns.size(); ++index) {
    scan.columns[index].name = fmt::format("martsync_{}", index);
  }
  return engine::transform(engine(), scan, join(list), staged);
}

}  // namespace martsync
