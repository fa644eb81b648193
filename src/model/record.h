#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "project/model_settings.h"
#include "state/table_state.h"

namespace martsync {

/// A copy's column whose values reach a column of a model.
struct SourceColumn {
  std::string schema;
  std::string table;
  std::string column;
  std::string source_name;
  bool copied = false;  ///< They arrive unchanged.
  std::string mask{};   ///< Stands for the mask that the model's stored values have been under.
};

/// What a model's state holds in the place of a position. These names are the stored format.
struct ModelRecord {
  /// Empty for a copy, and for a model that has never been built.
  static ModelRecord of(const TableState& state);
  [[nodiscard]] std::string text() const;
  /// What stands before the table's count of `writes` in that text.
  static std::string writes_entry(const TableName& table);

  std::string kind;
  std::string fingerprint;  ///< Of the settings that it was built with; empty where it is void.
  /// By schema and name, each input's `changed_at` when the model was last in step with it.
  std::map<std::pair<std::string, std::string>, std::string> inputs;
  /// The same for its count of direct writes, where it has one.
  std::map<std::pair<std::string, std::string>, std::int64_t> writes;
  std::vector<std::string> key;          ///< That of its SQL's rows.
  std::vector<std::string> total_types;  ///< The columns of its table of totals, if it has one.
  std::vector<std::string> looked_up;    ///< The columns that are indexed for other models.
  std::map<std::string, std::vector<SourceColumn>> origins;

  std::int64_t last_key = 0;                     ///< The highest surrogate key ever given out.
  std::map<std::string, std::int64_t> versions;  ///< How many each tracked column has opened.
  std::set<std::string> refilled;  ///< Columns whose next change is no change of the member.
  std::string period;              ///< The first day of the open period.
};

/// The first day of the period that `instant` lies in, as 2027-01-01.
std::string period_of(Instant instant, Period period, const std::string& zone);

/// Why the model is not what its settings and its inputs would give at `instant`; empty if it is.
/// It looks one step back.
std::string why_behind(const ModelSettings& model, const std::string& fingerprint,
                       const std::string& zone, const States& states, Instant instant);

}  // namespace martsync
