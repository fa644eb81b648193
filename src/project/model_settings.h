#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/instant.h"
#include "data/names.h"
#include "project/settings.h"

namespace martsync {

enum class ModelKind : std::uint8_t { Table, View, Dimension, Fact, Periodic, Entity, Calendar };
enum class Period : std::uint8_t { Day, Week, Month, Quarter, Year };

/// A column of a fact that holds a dimension's surrogate key.
struct Lookup {
  Mention column;
  Mention dimension;
  std::vector<Mention> by;  ///< The fact's columns, in the order of the dimension's key.
};

/// One table that an entity takes columns from.
struct Contribution {
  Mention table;
  std::vector<std::pair<std::string, Mention>> columns;  ///< Each with its expression.
};

struct Check {
  enum class Kind : std::uint8_t { Unique, NotNull, Accepted, References, Sql };

  Kind kind = Kind::Sql;
  std::vector<Mention> columns{};
  std::vector<std::string> values{};  ///< Those that are accepted.
  Mention subject{};                  ///< The SQL, or the table that is referred to.
};

/// Given rows, and the rows that a model must then have.
struct ModelTest {
  using Row = std::map<std::string, std::optional<std::string>>;
  struct Step {
    std::optional<Instant> at;
    std::vector<std::pair<Mention, std::vector<Row>>> given;  ///< Each replaces a table's rows.
    std::optional<std::vector<Row>> expect;
  };

  Mention name;
  std::vector<Step> steps;
};

/// One entry under `models:`.
struct ModelSettings {
  Mention name;
  TableName target;
  ModelKind kind = ModelKind::Table;
  std::optional<Mention> sql;  ///< From `sql` or `file`.
  std::vector<Mention> needs;
  TableSettings table;  ///< The key, and the other options that it shares with copies.
  std::vector<Check> checks;
  std::vector<ModelTest> tests;

  std::optional<Mention> time;
  std::vector<Mention> track;
  std::string surrogate_key;
  std::vector<Lookup> dimensions;
  Period period = Period::Day;
  std::string start;  ///< A calendar's first day, as 2020-01-01.
  std::string end;
  std::vector<Contribution> from;
  bool deleted_by_any = false;

  /// It holds rows that cannot be made again from its inputs.
  [[nodiscard]] bool keeps_past() const {
    return kind == ModelKind::Dimension || kind == ModelKind::Periodic;
  }
};

/// As the project file spells it.
std::string kind_name(ModelKind kind);

}  // namespace martsync
