#include "load/indexes.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "data/digest.h"
#include "data/sql_text.h"
#include "load/downstream.h"

namespace martsync {
namespace {

constexpr const char* our_index = "_martsync_";
constexpr const char* our_key = "_martsync_key_";

bool contains(const std::string& name, const std::string& part) { return name.contains(part); }

bool is_our_key(const std::string& name) { return contains(name, our_key); }

/// Whether the key is on the columns that it was on, under any names.
bool keeps_key(const TablePlan& plan) {
  return plan.before &&
         std::ranges::equal(plan.before->definition.value().key, plan.shape.key,
                            [&](const std::string& before, const std::string& now) {
                              const auto column = std::ranges::find(
                                  plan.definition().columns, now,
                                  [](const ColumnState& each) { return each.stored.name; });
                              return before == now || (!column->former_names.empty() &&
                                                       column->former_names.back() == before);
                            });
}

}  // namespace

Indexes::Indexes(LoadContext& context, const TablePlan& plan, const Target& target)
    : dialect_(context.dialect), plan_(plan), table_(target.table) {
  // A rollback leaves them as they are.
  if (!context.warehouse.abilities().wants_indexes || plan.shape.columns.empty()) {
    return;
  }
  if (const std::optional<StoredTable> stored = context.stored.find(table_);
      stored && target.exists) {
    shard_column_ = stored->distribution.column;
    std::ranges::copy_if(stored->indexes, std::back_inserter(present_),
                         [](const std::string& name) { return contains(name, our_index); });
  }
  for (const Target::Field& field : target.fields) {
    types_[field.staged.name] = field.stored_type;
  }
  if (target.versioned) {
    want(target.key, false);
    return;
  }
  if (plan.definition().made_here) {
    // Rows that stay after the source deleted them may repeat a key that is new to the table.
    const bool unique = target.deletes == Deletes::Hard || !target.exists ||
                        (std::ranges::any_of(present_, is_our_key) && keeps_key(plan));
    // A push table takes a key twice, and its trigger then keeps the newer row.
    const bool pushed = is_pushed(plan.definition());
    want(target.key,
         unique && !pushed &&
             std::ranges::none_of(pick_columns(target.columns(), target.key), &Column::nullable));
  }
  // Never unique: the source sees to that, and two rows that swap values would trip over it here.
  for (const std::vector<std::string>& columns : plan.indexes) {
    want(columns, false);
  }
  // Else each row that a parent loses would cost a scan of this table.
  for (const ReferenceState& reference : plan.references) {
    want(reference.columns, false);
  }
}

bool Indexes::has_key(const StoredTable& table) {
  return std::ranges::any_of(table.indexes, is_our_key);
}

bool Indexes::wants_key() const { return !wanted_.empty() && wanted_.front().primary; }

bool Indexes::drops_key() const {
  return std::ranges::any_of(
      present_, [&](const std::string& name) { return is_our_key(name) && !is_wanted(name); });
}

void Indexes::drop(Session& session, bool for_big_load) {
  const bool keyed = plan_.definition().made_here && !plan_.shape.key.empty();
  std::erase_if(present_, [&](const std::string& name) {
    const bool is_key = keyed && contains(name, wanted_.front().mark);
    if (is_wanted(name) && (is_key || !for_big_load)) {
      return false;
    }
    if (!is_our_key(name)) {
      session.execute(dialect_.drop_index(table_, name));
      return true;
    }
    std::vector<std::string> freed = plan_.before.value().definition.value().key;
    std::erase(freed, shard_column_);
    for (const std::string& statement : dialect_.drop_key(table_, name, freed)) {
      session.execute(statement);
    }
    return true;
  });
}

bool Indexes::create(Session& session, const TableName& table) const {
  const std::vector<std::string> missing = statements(table);
  for (const std::string& statement : missing) {
    session.execute(statement);
  }
  return !missing.empty();
}

std::vector<std::string> Indexes::statements(const TableName& table) const {
  std::vector<std::string> missing;
  constexpr std::size_t room_for_table = 30;
  for (const Wanted& index : wanted_) {
    if (exists(index)) {
      continue;
    }
    // Names are shared by a whole schema, and stay with a table that the user renames.
    Dialect::Index made{fmt::format("{}{}_{:06x}", shortened(table_.name, room_for_table),
                                    index.mark, std::random_device()() & 0xffffff),
                        index.primary, index.columns};
    for (const std::string& column : index.columns) {
      made.types.push_back(types_.contains(column) ? types_.at(column) : dialect_.type({}));
    }
    if (const std::string statement = dialect_.create_index(table, made); !statement.empty()) {
      missing.push_back(statement);
    }
  }
  return missing;
}

void Indexes::want(const std::vector<std::string>& columns, bool primary) {
  const auto covers = [&](const Wanted& other) {
    return other.columns.size() >= columns.size() &&
           std::equal(columns.begin(), columns.end(), other.columns.begin());
  };
  if (!columns.empty() && std::ranges::none_of(wanted_, covers)) {
    constexpr std::size_t digits = 8;
    wanted_.push_back(
        {columns, primary,
         (primary ? our_key : our_index) + digest(join(qualified("", columns))).substr(0, digits)});
  }
}

bool Indexes::is_wanted(const std::string& name) const {
  // After a rename, an index may no longer be on the columns that its name says.
  return !plan_.renames_columns && std::ranges::any_of(wanted_, [&](const Wanted& index) {
    return contains(name, index.mark);
  });
}

bool Indexes::exists(const Wanted& index) const {
  return std::ranges::any_of(present_,
                             [&](const std::string& name) { return contains(name, index.mark); });
}

bool is_our_index(const std::string& name) { return name.contains(our_index); }

void add_lookup_indexes(const LoadContext& context, TablePlan& plan) {
  if (context.downstream == nullptr) {
    return;
  }
  const std::vector<std::string> wanted = context.downstream->looked_up(plan.request.target);
  for (const CopiedColumn& column : plan.shape.columns) {
    // An index refuses long values, and so would fail the table.
    const Type& type = column.staged.type;
    if (type.depth == 0 && type.width() > 0 &&
        std::ranges::contains(wanted, lower_case(column.staged.name))) {
      plan.indexes.push_back({column.staged.name});
    }
  }
}

}  // namespace martsync
