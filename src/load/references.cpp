#include "load/references.h"

#include <fmt/format.h>

#include <algorithm>

#include "data/digest.h"
#include "data/sql_text.h"

namespace martsync {
namespace {

constexpr std::string_view prefix = "martsync_reference_";

template <typename Test>
const TableState* find_state(const States& states, const Test& test) {
  const TableState* found = nullptr;
  for (const auto& [target, state] : states) {
    if (state.definition && test(state) &&
        (found == nullptr || state.synced_at > found->synced_at)) {
      found = &state;
    }
  }
  return found;
}

const ColumnState* filled_from(const TableState& state, const std::string& source_name) {
  const std::vector<ColumnState>& columns = state.definition.value().columns;
  const auto found = std::ranges::find_if(columns, [&](const ColumnState& column) {
    return !column.retired && column.source.name == source_name;
  });
  return found == columns.end() ? nullptr : &*found;
}

/// Nothing where either end is not copied, or is masked so that the two no longer match.
std::optional<ReferenceState> mirrored(const TablePlan& plan, const SourceReference& source,
                                       const States& states) {
  const TableState* parent = find_state(states, [&](const TableState& state) {
    return state.source == plan.request.source &&
           state.definition.value().source_table == source.parent && !state.definition.value().gone;
  });
  if (parent == nullptr) {
    return std::nullopt;
  }
  ReferenceState reference{{}, parent->target, {}};
  for (std::size_t index = 0; index < source.columns.size(); ++index) {
    const ColumnState* from = filled_from(plan.state, source.columns[index]);
    const ColumnState* to = filled_from(*parent, source.parent_columns[index]);
    if (from == nullptr || to == nullptr || from->mask != to->mask) {
      return std::nullopt;
    }
    reference.columns.push_back(from->stored.name);
    reference.parent_columns.push_back(to->stored.name);
  }
  return reference;
}

}  // namespace

std::vector<ReferenceState> plan_references(TablePlan& plan, const States& states) {
  const ReferenceSettings& settings = plan.request.settings.references;
  std::vector<ReferenceState> references;
  for (const SourceReference& source :
       settings.from_source ? plan.request.table.references : std::vector<SourceReference>{}) {
    if (const auto reference = mirrored(plan, source, states);
        reference && !std::ranges::contains(references, *reference)) {
      references.push_back(*reference);
    }
  }
  for (const ReferenceSettings::Listed& listed : settings.listed) {
    const auto columns = mentioned_columns(plan.request, listed.columns);
    if (!columns) {
      continue;
    }
    const TableState* parent = find_state(states, [&](const TableState& state) {
      const TableName& table = state.definition.value().source_table;
      return state.name == listed.parent.text ||
             state.source + "." + table.text() == listed.parent.text;
    });
    if (parent == nullptr) {
      plan.notes.push_back("its reference to " + listed.parent.text +
                           " is not checked until that has been synced");
      continue;
    }
    const auto staged = plan.shape.staged_names(*columns);
    const std::vector<std::string>& key = parent->definition.value().key;
    if (!staged) {
      throw listed.parent.error("a reference is from a column that is not copied");
    }
    if (staged->size() != key.size()) {
      throw listed.parent.error(fmt::format("({}) cannot refer to {}, whose key is ({})",
                                            join(*staged), listed.parent.text, join(key)));
    }
    references.push_back({*staged, parent->target, key});
  }
  return references;
}

std::string foreign_key_name(const TableState& child, const ReferenceState& reference,
                             const States& states, bool parent_has_key) {
  const TableDefinition& parent = states.at(reference.parent).definition.value();
  // A child that keeps its deleted rows would stop its parent from deleting any.
  if (!parent_has_key || !std::ranges::is_permutation(parent.key, reference.parent_columns) ||
      child.definition.value().soft_deletes) {
    return "";
  }
  return std::string(prefix) +
         digest(fmt::format("{} {} {}", join(qualified("", reference.columns)),
                            reference.parent.text(),
                            join(qualified("", reference.parent_columns))));
}

bool is_our_foreign_key(const std::string& name) { return name.starts_with(prefix); }

void create_foreign_key(Session& session, const Dialect& dialect, const TableName& child,
                        const ReferenceState& reference, const std::string& name) {
  session.execute(
      fmt::format("alter table {} add constraint {} foreign key ({}) references {} ({}) deferrable "
                  "initially deferred",
                  dialect.table(child), quote_name(name), join(qualified("", reference.columns)),
                  dialect.table(reference.parent), join(qualified("", reference.parent_columns))));
}

void drop_foreign_key(Session& session, const Dialect& dialect, const TableName& child,
                      const std::string& name) {
  session.execute(fmt::format("alter table {} drop constraint if exists {}", dialect.table(child),
                              quote_name(name)));
}

std::vector<std::pair<TableName, std::string>> drop_references_around(LoadContext& context,
                                                                      Session& session,
                                                                      const TableName& table) {
  std::vector<std::pair<TableName, std::string>> dropped;
  for (const StoredTable& child : context.stored.with_foreign_keys()) {
    for (const StoredTable::ForeignKey& key : child.foreign_keys) {
      if (is_our_foreign_key(key.name) && (child.name == table || key.parent == table)) {
        drop_foreign_key(session, context.dialect, child.name, key.name);
        dropped.emplace_back(child.name, key.name);
      }
    }
  }
  return dropped;
}

void check_orphans(Session& session, const Dialect& dialect, const TableState& child,
                   const ReferenceState& reference, const std::string& parent) {
  constexpr int most_shown = 5;
  std::vector<std::string> conditions;
  std::vector<std::string> same;
  for (const std::string& column : reference.columns) {
    conditions.push_back("c." + quote_name(column) + " is not null");
    same.push_back(fmt::format("p.{} = c.{}", quote_name(reference.parent_columns[same.size()]),
                               quote_name(column)));
  }
  if (child.definition.value().soft_deletes) {
    conditions.push_back("c." + quote_name(deleted_at) + " is null");
  }
  const std::string orphans = fmt::format(
      "from {} c where {} and not exists (select 1 from {} p where {})",
      dialect.table(child.target), join(conditions, " and "), parent, join(same, " and "));
  const std::int64_t count = session.count("select count(*) " + orphans);
  if (count == 0) {
    return;
  }
  std::vector<std::string> shown = child.definition.value().key;
  std::ranges::copy_if(reference.columns, std::back_inserter(shown), [&](const std::string& name) {
    return !std::ranges::contains(shown, name);
  });
  const TextTable some = session.fetch(
      dialect.first_rows(fmt::format("select {} {} order by 1",
                                     row_name_sql(dialect, shown, qualified("c", shown)), orphans),
                         most_shown));
  Error error(
      fmt::format("{} would have {} {}, with no row in {}: {}", child.target.text(),
                  with_commas(count), count == 1 ? "orphan" : "orphans", reference.parent.text(),
                  join(some, "; ", [](const TextRow& row) { return row[0].value_or(""); })),
      "Mend the source, sync both tables together, or remove the reference.");
  error.code = "orphans";
  throw error;
}

}  // namespace martsync
