#include "model/tracing.h"

#include <fmt/format.h>

#include "data/sql_text.h"

namespace martsync {
namespace {

/// The query's rows are just the sum of those that each changed row gives.
bool is_linear(const Tracing::Reader& reader) {
  const Outline& outline = reader.query.outline.value();
  return reader.places.size() == 1 && outline.has_one_root() &&
         !outline.joins[reader.places.front()].keeps_others;
}

}  // namespace

std::vector<std::string> key_from_root(const ModelQuery& of,
                                       const std::vector<std::string>& root_key) {
  const Outline& outline = of.outline.value();
  const std::string root = of.query.tables.front().alias_name();
  std::vector<std::string> columns;
  for (const int place : outline.key_items) {
    const bool plain_star = of.query.part(outline.list) == "*" && of.query.tables.size() == 1;
    const Outline::Item item =
        place >= 0
            ? outline.items[place]
            : Outline::Item{.column = plain_star ? lower_case(outline.key[columns.size()]) : ""};
    const auto found = std::ranges::find(root_key, item.column, lower_case);
    if (found == root_key.end() || !(item.alias.empty() || item.alias == root)) {
      return {};
    }
    columns.push_back(*found);
  }
  return columns;
}

std::string Tracing::why_not(const Reader& reader) {
  if (!reader.query.outline.value().has_one_root()) {
    return reader.places.size() == 1 ? ""
                                     : "it joins a table to itself, beside a right or full join";
  }
  return is_linear(reader) || !reader.root_key.empty()
             ? ""
             : "its first table has no key, and it has an outer join or a join to itself";
}

void Tracing::before(Change& change) {
  const Query& query = reader_.query.query;
  const std::size_t place = reader_.places.front();
  if (is_linear(reader_) && place == 0) {
    if (const auto key = key_from_root(reader_.query, change.key());
        !key.empty() && !reader_.totals) {
      affected_.keys.push_back(
          fmt::format("select {} from {} g", as_scope_keys(qualified("g", key)), change.keys()));
      if (const std::string rows = change.new_rows();
          !rows.empty() && std::ranges::is_permutation(key, change.key())) {
        affected_.new_roots = {&reader_.query, rows};
      }
    } else {
      note({query.reading(0, change.rows())}, 0);
    }
    return;
  }
  const std::string moved = change.rows_that_matter(query);
  if (moved.empty()) {
    return;
  }
  if (is_linear(reader_)) {
    note({query.reading(place, moved)}, place);
    return;
  }
  moved_ = moved;
  if (!reader_.query.outline->has_one_root()) {
    note_unmatched();
    return;
  }
  // If a row of the first table gives other rows than it did, then at the first join where they
  // differ it meets a changed row, and the joins before that are alike in both states.
  const std::string key = join(qualified(query.tables.front().alias, names_of(reader_.root_key)));
  roots_ = space_.keep(join(reader_.places, " union all ", [&](std::size_t each) {
    return joined_to(key, {query.reading(each, moved)}, each, each);
  }));
  note_roots(-1);
}

void Tracing::after() {
  if (!roots_.empty()) {
    note_roots(1);
  } else if (!moved_.empty()) {
    note_unmatched();
  }
}

/// Notes the query's rows that come from the signed rows which `edits` put at `place`.
void Tracing::note(const Query::Edits& edits, std::size_t place) {
  if (reader_.totals) {
    const std::string& shares =
        affected_.shares.emplace_back(space_.keep(reader_.totals->shares(edits, place)));
    affected_.keys.push_back(reader_.totals->keys_in(shares));
    return;
  }
  const Query& query = reader_.query.query;
  const std::string rows =
      respell(reader_.query, query.part(reader_.query.outline->list), edits,
              fmt::format("{}.{} is not null", query.tables[place].alias, sign_column));
  affected_.keys.push_back(
      "select * from " +
      space_.keep(fmt::format("select distinct {} from ({}) q",
                              as_scope_keys(qualified("q", reader_.key)), rows)));
}

void Tracing::note_roots(int sign) {
  const Query& query = reader_.query.query;
  const std::string same = join(reader_.root_key, " and ", [&](const Column& column) {
    const std::string name = quote_name(column.name);
    return space_.dialect.same_key("g." + name, "t." + name, column.nullable);
  });
  note({query.reading(
           0, fmt::format("(select t.*, {} as {} from {} t where {})", sign, sign_column,
                          query.part(query.tables.front().span),
                          RowMatch{space_.dialect.fetched(roots_, "*") + " g", same}.condition()))},
       0);
}

/// A right or full join adds the rows of its table that have no partner, so that table is a root as
/// the first one is. Each of its rows that may gain or lose a partner is taken to have none.
void Tracing::note_unmatched() {
  const Query& query = reader_.query.query;
  const std::vector<Outline::Join>& joins = reader_.query.outline->joins;
  const std::size_t place = reader_.places.front();
  std::map<std::size_t, std::string> touched;
  for (std::size_t root = 0; root < joins.size(); ++root) {
    if (!joins[root].keeps_own) {
      continue;
    }
    const std::string list = fmt::format("{}.*, 1 as {}", query.tables[root].alias, sign_column);
    std::vector<std::string> selects;
    if (root < place) {
      selects.push_back(joined_to(list, from_root(root, place, moved_), place, place));
    } else if (root > place) {
      for (const auto& [earlier, rows] : touched) {
        selects.push_back(joined_to(list, from_root(earlier, earlier, rows), earlier, root));
      }
    }
    touched[root] = root == place ? moved_ : space_.keep(join(selects, " union all "));
    note(from_root(root, root, touched[root]), root);
  }
}

/// Empties the tables before `root`, and reads `rows` at `place`.
Query::Edits Tracing::from_root(std::size_t root, std::size_t place,
                                const std::string& rows) const {
  const Query& query = reader_.query.query;
  Query::Edits edits{query.reading(place, rows)};
  for (std::size_t index = 0; index < root; ++index) {
    edits.insert(query.reading(index, fmt::format("(select * from {} where 1 = 0)",
                                                  query.part(query.tables[index].span))));
  }
  return edits;
}

/// `list`, for the rows of the joins up to `last` that have one of the signed rows at `place`.
std::string Tracing::joined_to(const std::string& list, const Query::Edits& edits,
                               std::size_t place, std::size_t last) const {
  const Query& query = reader_.query.query;
  const Outline& outline = reader_.query.outline.value();
  return fmt::format("select {} from {} where {}.{} is not null", list,
                     query.part({outline.from.begin, outline.joins[last].end}, edits),
                     query.tables[place].alias, sign_column);
}

}  // namespace martsync
