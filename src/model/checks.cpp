#include "model/checks.h"

#include <fmt/format.h>

#include "data/sql_text.h"
#include "load/change_set.h"
#include "load/distribution.h"
#include "load/request.h"
#include "model/build.h"

namespace martsync {
namespace {

class Checker {
 public:
  Checker(Workspace& space, const Model& model, const std::string& written)
      : space_(space),
        dialect_(space.dialect),
        settings_(*model.settings),
        columns_(columns_of(space.states.at(model.target()))),
        table_(dialect_.table(settings_.kind == ModelKind::Periodic ? open_part_of(model.target())
                                                                    : model.target())),
        rows_(written.empty() ? table_ : written),
        distribution_(distribution_of(space.context, model.target())) {}

  void run(const Check& check, const Query& query) {
    const std::vector<std::string> names = names_of(columns_named(columns_, check.columns));
    const Dialect::Expressions values = qualified("t", names);
    switch (check.kind) {
      case Check::Kind::NotNull:
        fail_at("not_null (" + join(names) + ")", names, rows_,
                both(is_real("t"), "(" + join(values, " is null or ") + " is null)"));
        break;
      case Check::Kind::Accepted:
        fail_at("accepted (" + join(names) + ")", names, rows_,
                fmt::format("{} not in ({})", values.front(),
                            join(check.values, ", ",
                                 [&](const std::string& text) { return dialect_.literal(text); })));
        break;
      case Check::Kind::Unique:
        unique(names);
        break;
      case Check::Kind::References:
        references(names, check.subject);
        break;
      case Check::Kind::Sql:
        sql(query, check.subject);
        break;
    }
  }

 private:
  /// The unknown member and placeholders have no values to check.
  [[nodiscard]] std::string is_real(const std::string& alias) const {
    std::string real;
    if (!settings_.surrogate_key.empty()) {
      real = fmt::format("{}.{} <> {}", alias, quote_name(settings_.surrogate_key), unknown_member);
    }
    return settings_.kind != ModelKind::Dimension
               ? real
               : fmt::format("{} and {}.{} = {}", real, alias, is_placeholder, space_.truth(false));
  }

  void unique(const std::vector<std::string>& names) {
    const auto counts = [&](const std::string& alias) {
      return settings_.kind == ModelKind::Dimension
                 ? fmt::format("{} and {}.{} is null", is_real(alias), alias, valid_to)
                 : is_real(alias);
    };
    const std::string alike = join(names, " and ", [](const std::string& name) {
      return fmt::format("o.{0} = t.{0}", quote_name(name));
    });
    const std::string list = join(qualified("o", names));

    const std::string repeated = fmt::format(
        "(select {0} from {1} o{2} group by {0} having count(*) > 1) o", list, table_,
        where_clause(
            both(counts("o"), rows_ == table_
                                  ? ""
                                  : RowMatch{searchable(dialect_, rows_, {distribution_, names},
                                                        {distribution_, names}) +
                                                 " t",
                                             alike}
                                        .condition())));
    if (space_.session.count("select count(*) from " + repeated) > 0) {
      fail_at("unique (" + join(names) + ")", names, table_,
              both(counts("t"), RowMatch{repeated, alike}.condition()));
    }
  }

  void references(const std::vector<std::string>& names, const Mention& parent_name) {
    const TableName name = target_named(space_.project, parent_name.text);
    const TableState* parent = space_.inputs.owner(name, name);
    if (parent == nullptr || parent->definition->key.size() != names.size()) {
      throw parent_name.error(
          parent == nullptr ? "it refers to " + parent_name.text + ", which martsync has not filled"
                            : fmt::format("({}) cannot refer to {}, whose key is ({})", join(names),
                                          parent_name.text, join(parent->definition->key)));
    }
    const std::string parents =
        searchable(dialect_, dialect_.table(parent->target),
                   {distribution_of(space_.context, parent->target), parent->definition->key},
                   {distribution_, names});
    auto key = parent->definition->key.begin();
    const std::string same = join(names, " and ", [&](const std::string& column) {
      return fmt::format("p.{} = t.{}", quote_name(*key++), quote_name(column));
    });
    fail_at(fmt::format("references ({}) to {}", join(names), parent_name.text), names, rows_,
            join(qualified("t", names), " is not null and ") + " is not null and not " +
                RowMatch{parents + " p", same}.condition());
  }

  void sql(const Query& query, const Mention& text) {
    Query::Edits edits;
    for (std::size_t index = 0; index < query.tables.size(); ++index) {
      if (query.tables[index].name.text() == ".this") {
        edits.insert(query.reading(index, dialect_.table(settings_.target)));
      }
    }
    Stage wrong;
    try {
      wrong = space_.staging.compute("select * from " + space_.relation(query, edits) + " q");
    } catch (const Error& error) {
      throw error.about("its check at " + text.place + " does not run");
    }
    if (wrong.rows > 0) {
      fail("at " + text.place, wrong.rows, names_of(space_.session.describe(wrong.table)),
           " from " + dialect_.table(wrong.table) + " t");
    }
  }

  void fail_at(const std::string& check, const std::vector<std::string>& names,
               const std::string& rows, const std::string& wrong) {
    const std::string from = fmt::format(" from {} t where {}", rows, wrong);
    if (const std::int64_t count = space_.session.count("select count(*)" + from); count > 0) {
      std::vector<std::string> shown = ModelRecord::of(space_.states.at(settings_.target)).key;
      std::ranges::copy_if(names, std::back_inserter(shown), [&](const std::string& name) {
        return !std::ranges::contains(shown, name);
      });
      fail(check, count, shown, from);
    }
  }

  [[noreturn]] void fail(const std::string& check, std::int64_t count,
                         const std::vector<std::string>& shown, const std::string& from) {
    constexpr int most_shown = 5;
    const TextTable some = space_.session.fetch(dialect_.first_rows(
        "select " + row_name_sql(dialect_, shown, qualified("t", shown)) + from + " order by 1",
        most_shown));
    Error error(
        fmt::format("{} {} the check {}: {}", with_commas(count),
                    count == 1 ? "row fails" : "rows fail", check,
                    join(some, "; ", [](const TextRow& row) { return row[0].value_or(""); })),
        "The model stays as it was. Mend the rows in the source, or the check.");
    error.code = "check";
    throw error;
  }

  Workspace& space_;
  const Dialect& dialect_;
  const ModelSettings& settings_;
  Columns columns_;
  std::string table_;
  std::string rows_;
  Distribution distribution_;  ///< Of both.
};

}  // namespace

void run_checks(Workspace& space, const Model& model, const std::string& written) {
  const std::vector<Check>& checks = model.settings->checks;
  if (checks.empty()) {
    return;
  }
  Checker checker(space, model, written);
  for (std::size_t index = 0; index < checks.size(); ++index) {
    checker.run(checks[index], model.check_queries[index]);
  }
}

}  // namespace martsync
