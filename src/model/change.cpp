#include "model/change.h"

#include <fmt/format.h>

#include "data/sql_text.h"

namespace martsync {

Change::Change(Workspace& space, Target target, const ChangeSet& changes, std::string old_rows,
               const std::vector<const Query*>& readers)
    : space_(space),
      target_(std::move(target)),
      changes_(changes),
      old_rows_(std::move(old_rows)),
      staging_(space.beside(target_)) {
  if (!changes.as_bag) {
    key_ = target_.key;
  }
  std::vector<std::string> all = names_of(target_.columns());
  if (target_.versioned) {
    all.emplace_back(valid_from);
  }
  if (!target_.marker().empty()) {
    all.push_back(target_.marker());
  }
  std::ranges::copy_if(all, std::back_inserter(columns_), [&](const std::string& name) {
    return name == all.front() || std::ranges::contains(target_.key, name) ||
           std::ranges::any_of(readers, [&](const Query* query) { return query->uses(name); });
  });
}

std::string Change::new_rows() const {
  return !target_.marker().empty() || !changes_.upserts
             ? ""
             : fmt::format("(select {} from {})", join(qualified("", columns_)),
                           space_.dialect.table(*changes_.upserts));
}

bool Change::serves(const Query& query, const StoredTable& table) const {
  // Which of a bag's equal rows get marked is not known beforehand.
  const bool marks_bag = changes_.as_bag && changes_.deleted > 0 && !target_.marker().empty();
  return !marks_bag && std::ranges::none_of(table.columns, [&](const StoredTable::StoredColumn& c) {
    return query.uses(c.name) && !std::ranges::contains(columns_, c.name);
  });
}

std::string Change::rows() {
  if (!rows_.empty()) {
    return rows_;
  }
  const Dialect& dialect = space_.dialect;
  const auto has_key_in = [&](const std::string& keys) {
    return RowMatch{keys + " g", target_.same_key(dialect, "g")}.condition();
  };
  std::vector<std::string> parts;
  if (changes_.updated + changes_.revived + changes_.deleted > 0) {
    std::string is_affected = target_.live_as_is();
    if (changes_.revived > 0) {
      is_affected = fmt::format("({} or {})", is_affected,
                                has_key_in(fmt::format("(select * from {} s where {})",
                                                       dialect.table(changes_.upserts.value()),
                                                       changes_.action_is("s", to_revive))));
    }
    const std::string touched =
        changes_.as_bag
            ? changes_.doomed(dialect, target_).condition()
            : both(has_key_in(keys_where(changes_.action_is("s", to_insert, false))), is_affected);
    const std::string old =
        dialect.table(staging_.compute(select(old_rows_, -1, {}) + where_clause(touched)).table);
    parts.push_back("select * from " + old);
    if (target_.versioned || (!target_.marker().empty() && changes_.deleted > 0)) {
      parts.push_back(
          select(old, 1, {{target_.marker(), space_.now()}}) +
          where_clause(target_.versioned ? "" : has_key_in(dialect.table(changes_.gone.value()))));
    }
  }
  if (changes_.inserted + changes_.updated > 0) {
    std::map<std::string, std::string> instead{
        {target_.marker(), space_.cast("null", {"", {Kind::TimestampTz}})}};
    if (target_.versioned) {
      instead[valid_from] = space_.now();
    }
    parts.push_back(select(dialect.table(changes_.upserts.value()), 1, instead));
  }
  // Only a table can stand in for a distributed one in every query.
  const std::string all = join(parts, " union all ");
  return rows_ = target_.distribution.is_local() ? "(" + all + ")"
                                                 : dialect.table(staging_.compute(all).table);
}

std::string Change::rows_that_matter(const Query& query) {
  const Dialect& dialect = space_.dialect;
  std::string matters;
  if (!key_.empty() && !target_.versioned && changes_.updated > 0) {
    Target seen = target_.whole();
    std::erase_if(seen.fields, [&](const Target::Field& field) {
      return !query.uses(field.staged.name) && !std::ranges::contains(key_, field.staged.name);
    });
    matters =
        fmt::format("not exists (select 1 from {0} o where o.{1} <> t.{1} and {2} and {3})", rows(),
                    sign_column, seen.same_key(dialect, "o"), seen.same_row(dialect, "o"));
  }
  const Stage stage = staging_.compute("select * from " + rows() + " t" + where_clause(matters));
  return stage.rows == 0 ? "" : dialect.table(stage.table);
}

std::string Change::keys_where(const std::string& action) const {
  std::vector<std::string> parts;
  const auto add = [&](const TableName& table, const std::string& where) {
    parts.push_back(fmt::format("select {} from {} s{}", join(qualified("", key_)),
                                space_.dialect.table(table), where_clause(where)));
  };
  if (changes_.inserted + changes_.updated > 0) {
    add(changes_.upserts.value(), action);
  }
  if (changes_.deleted > 0) {
    add(changes_.gone.value(), "");
  }
  return "(" + join(parts, " union all ") + ")";
}

std::string Change::select(const std::string& from, int sign,
                           const std::map<std::string, std::string>& instead) const {
  const std::string list = join(columns_, ", ", [&](const std::string& name) {
    const auto other = instead.find(name);
    return (other == instead.end() ? "t." : other->second + " as ") + quote_name(name);
  });
  return fmt::format("select {}, {} as {} from {} t", list, sign, sign_column, from);
}

}  // namespace martsync
