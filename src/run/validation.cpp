#include "run/validation.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "run/selection.h"
#include "state/store.h"

namespace martsync {
namespace {

class Validator {
 public:
  Validator(const ProjectSettings& project, const Catalog& catalog,
            const std::function<const States&()>& states)
      : project_(project), catalog_(catalog), states_(states) {}

  void check_table_names() const {
    for (const SourceSettings& source : project_.sources) {
      const auto check = [&](const Mention& pattern, bool may_be_gone) {
        const auto is_it = [&](const TableRequest& table) {
          return table.source == source.name && covers(pattern.text, table, false);
        };
        if (answered(source.name) && !exists(is_it) && !(may_be_gone && existed(is_it))) {
          throw unknown_table(pattern, source.name + "." + pattern.text, source.name.size() + 1);
        }
      };
      for (const Mention& pattern : source.include) {
        check(pattern, true);
      }
      // A table that has been renamed must not slip past its name here.
      for (const Mention& pattern : source.exclude) {
        if (!is_glob(pattern.text)) {
          check(pattern, false);
        }
      }
    }
    for (const TableEntry& entry : project_.tables) {
      TableSettings own;
      entry.apply(own);
      const bool protects =
          !own.masks.empty() || !own.exclude_columns.empty() || !own.columns.empty() || own.where;
      check_exists(entry.pattern, !protects);
      for (const ReferenceSettings::Listed& reference : own.references.listed) {
        check_exists(reference.parent, true);
      }
    }
  }

  void check_columns() const {
    struct Verdict {
      Mention mention;
      bool found = false;
      std::vector<std::string> known{};
    };
    std::map<std::string, Verdict> verdicts;
    // The state is read only if the source lacks a column: it may be one that has been dropped.
    for (const bool with_state : {false, true}) {
      for (const TableRequest* table : catalog_.all) {
        for (const auto& [mention, found] :
             column_mentions(*table, with_state ? definition_of(*table) : nullptr)) {
          const std::string key =
              mention.place + "\n" + mention.text + "\n" + (mention.under_glob ? "" : table->name);
          Verdict& verdict = verdicts.try_emplace(key, Verdict{mention}).first->second;
          verdict.found |= found || (table->table.fault && table->table.columns.empty());
          if (!verdict.found && !with_state) {
            const std::vector<std::string> names = names_of(table->table.columns);
            verdict.known.insert(verdict.known.end(), names.begin(), names.end());
          }
        }
      }
      std::erase_if(verdicts, [&](const auto& entry) {
        return entry.second.found ||
               (entry.second.mention.under_glob && !catalog_.complete && spans_sources());
      });
      if (verdicts.empty()) {
        return;
      }
    }
    const auto& [key, verdict] = *verdicts.begin();
    const Mention& mention = verdict.mention;
    throw mention.error(mention.under_glob
                            ? "no table under this name has a column " + mention.text
                            : key.substr(key.rfind('\n') + 1) + " has no column " + mention.text,
                        did_you_mean(mention.text, verdict.known));
  }

  void check_settings() const {
    for (const TableRequest* table : catalog_.selected) {
      const TableSettings& settings = table->settings;
      if (settings.changes == Changes::Cursor && !settings.cursor) {
        throw entry_of(*table).error(table->name + " has changes: cursor, but no cursor",
                                     "Name the column that grows on each change.");
      }
      if (settings.changes != Changes::Cursor && settings.cursor && !settings.cursor->under_glob) {
        throw settings.cursor->error(table->name + " has a cursor, but does not use it",
                                     "Add changes: cursor.");
      }
      if (settings.lookback && !settings.cursor) {
        throw entry_of(*table).error(table->name + " has a lookback, but no cursor");
      }
    }
  }

 private:
  [[nodiscard]] bool answered(const std::string& source) const {
    return std::ranges::contains(catalog_.sources, source);
  }

  static bool starts_with_glob(const Mention& pattern) {
    return is_glob(pattern.text.substr(0, pattern.text.find('.')));
  }

  [[nodiscard]] bool spans_sources() const {
    return std::ranges::any_of(
        project_.tables, [](const TableEntry& entry) { return starts_with_glob(entry.pattern); });
  }

  template <typename Test>
  [[nodiscard]] bool exists(const Test& test) const {
    return std::ranges::any_of(catalog_.all,
                               [&](const TableRequest* table) { return test(*table); });
  }

  template <typename Test>
  [[nodiscard]] bool existed(const Test& test) const {
    return std::ranges::any_of(states_(), [&](const auto& entry) {
      const TableState& state = entry.second;
      const auto source = std::ranges::find(project_.sources, state.source, &SourceSettings::name);
      return state.definition && source != project_.sources.end() &&
             test(make_request(project_, *source, state));
    });
  }

  void check_exists(const Mention& pattern, bool may_be_gone) const {
    const std::string source = pattern.text.substr(0, pattern.text.find('.'));
    const bool is_project_source =
        std::ranges::contains(project_.sources, source, &SourceSettings::name);
    const bool can_tell = is_project_source ? answered(source) : catalog_.complete;
    const auto is_it = [&](const TableRequest& table) { return covers(pattern.text, table, true); };
    if (can_tell && !exists(is_it) && !(may_be_gone && existed(is_it))) {
      throw unknown_table(pattern, pattern.text, 0);
    }
  }

  /// The hint leaves out the first `skipped` characters of the nearest name.
  [[nodiscard]] Error unknown_table(const Mention& pattern, const std::string& name,
                                    std::size_t skipped) const {
    std::vector<std::string> known;
    for (const TableRequest* table : catalog_.all) {
      if (table->name.starts_with(name.substr(0, skipped))) {
        known.push_back(table->name.substr(skipped));
      }
    }
    return pattern.error((is_glob(name) ? "no table matches " : "there is no table ") + name,
                         did_you_mean(pattern.text, known));
  }

  [[nodiscard]] const TableDefinition* definition_of(const TableRequest& table) const {
    const auto found = states_().find(table.target);
    return found == states_().end() || !found->second.definition ? nullptr
                                                                 : &*found->second.definition;
  }

  /// The narrowest entry that covers the table.
  [[nodiscard]] Mention entry_of(const TableRequest& table) const {
    Mention found;
    for (const TableEntry& entry : project_.tables) {
      if (covers(entry.pattern.text, table, true) && (found.text.empty() || is_glob(found.text))) {
        found = entry.pattern;
      }
    }
    return found;
  }

  const ProjectSettings& project_;
  const Catalog& catalog_;
  const std::function<const States&()>& states_;
};

}  // namespace

void validate(const ProjectSettings& project, const Catalog& catalog,
              const std::function<const States&()>& states) {
  const Validator validator(project, catalog, states);
  validator.check_table_names();
  validator.check_settings();
  validator.check_columns();
}

void check_model_names(const Dialect& dialect, const ProjectSettings& project,
                       const std::vector<TableRequest*>& selected) {
  std::map<TableName, std::string> owners;
  const auto claim = [&](const TableName& name, const std::string& owner) {
    return owners.emplace(TableName{dialect.folded(name.schema), dialect.folded(name.name)}, owner);
  };
  for (const TableRequest* table : selected) {
    claim(table->target, "the copy of " + table->name);
    if (table->settings.history) {
      claim(table->history(), "the history of " + table->name);
    }
  }
  for (const ModelSettings& model : project.models) {
    if (const auto [owner, is_free] = claim(model.target, "the model " + model.name.text);
        !is_free) {
      throw model.name.error(model.name.text + " is the name of " + owner->second,
                             "Give the model another.");
    }
  }
}

void mark_collisions(const Dialect& dialect, const std::string& staging,
                     const std::vector<TableRequest*>& selected) {
  std::map<TableName, TableRequest*> owners;
  const auto claim = [&](TableRequest* table, const TableName& name) {
    const auto [owner, is_free] =
        owners.emplace(TableName{dialect.folded(name.schema), dialect.folded(name.name)}, table);
    if (!is_free) {
      table->table.fault = owner->second->table.fault =
          Error(fmt::format("{} and {} would both be {} in the warehouse", owner->second->name,
                            table->name, name.text()),
                "Give one another name with as, or leave it out with exclude.");
    }
  };
  for (TableRequest* table : selected) {
    claim(table, table->target);
    if (table->settings.history) {
      claim(table, table->history());
    }
    const std::string schema = dialect.folded(table->target.schema);
    if (schema == state_schema || schema == dialect.folded(staging)) {
      table->table.fault = Error("it would land in " + schema + ", which is martsync's own",
                                 "Give it another name with as.");
    }
  }
}

}  // namespace martsync
