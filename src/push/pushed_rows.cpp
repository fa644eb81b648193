#include "push/pushed_rows.h"

#include <fmt/format.h>

#include "connectors/files/pushed_file.h"
#include "connectors/files/rows.h"
#include "connectors/landing.h"
#include "data/sql_text.h"
#include "push/push_table.h"

namespace martsync {
namespace {

/// Folds the rows of one push into the last word on each key.
class Folding {
 public:
  Folding(LoadContext& context, TableLoad& load)
      : context_(context),
        dialect_(context.dialect),
        load_(load),
        plan_(load.plan),
        table_(context, plan_) {}

  void read(const Pushed& pushed) {
    FileSettings settings = plan_.request.settings.files;
    settings.types[delete_flag] = {Kind::Boolean};
    settings.has_masks = !plan_.request.settings.masks.empty();
    files::PushedFile file(pushed.file, pushed.name, settings, context_.cancellation);
    std::vector<CopiedColumn> columns = plan_.shape.columns;
    const auto add = [&](const std::string& from, const std::string& to, Kind kind) {
      columns.push_back({{from, {kind}}, {to, {kind}}});
      added_.push_back(to);
    };
    add(delete_flag, delete_flag, Kind::Boolean);
    add(line_column, line_column, Kind::Int64);
    for (const std::string& field : file.fields()) {
      const std::string name = declared_name(field, pushed.name);
      given_[name] = "1 = 1";
      if (file.is_ragged()) {
        const std::string flag = fmt::format("_martsync_has_{}", columns.size());
        add(files::presence_of(field), flag, Kind::Boolean);
        given_[name] = fmt::format("cast({} as integer) = 1", flag);
      }
    }
    for (CopiedColumn& column : columns) {
      column.source.nullable = column.staged.nullable = true;
    }
    for (;;) {
      try {
        rows_ = load_.staging.load(context_.masker.scan(
            columns, [&](const Columns& wanted) { return file.scan(wanted); }));
        return;
      } catch (const Error& error) {
        if (error.retry != Error::Retry::Now) {
          throw file.named(error);
        }
      }
    }
  }

  void check() {
    for (const std::string& key : table_.copy.key) {
      refuse_rows(quote_name(key) + " is null", "has no " + key + ", which is in the key");
    }
    // Else a value could be left unmasked for want of the other, or stay so once the other changes.
    for (const CopiedColumn& column : plan_.shape.columns) {
      for (const Column& input : column.mask ? column.mask->inputs : Columns{}) {
        const CopiedColumn* read = plan_.shape.from_source(input.name);
        const bool is_key = read != nullptr && read->staged.names_row;
        if (input.name != column.source.name && !is_key) {
          refuse_rows(
              fmt::format(
                  "not {} and case when {} then 1 else 0 end <> case when {} then 1 else 0 end",
                  column.staged.names_row ? "1 = 0" : table_.deletes("p"),
                  is_given(column.source.name), is_given(input.name)),
              fmt::format("has only one of {} and {}, which decides its mask", column.source.name,
                          input.name));
        }
      }
    }
  }

  ChangeSet fold() {
    const Target& copy = table_.copy;
    Differ differ(load_.staging, copy, plan_.state.rows);
    if (differ.cast(rows_).table != rows_.table) {
      const std::string casts = join(copy.fields, ", ", [](const Target::Field& field) {
        return fmt::format("cast({0} as {1}) as {0}", quote_name(field.staged.name),
                           field.stored_type);
      });
      rows_ = load_.staging.compute(
          fmt::format("select {}, {} from {}", casts, join(added_), dialect_.table(rows_.table)));
    }
    const std::string ordered = keep(fmt::format(
        "select p.*, row_number() over (partition by {} order by {}) as _martsync_place from {}",
        table_.key_groups("p"), table_.order("p", false), rows_that_count()));
    const std::vector<const CopiedColumn*> ragged = ragged_columns();
    const auto last = [](const std::string& condition, const std::string& name) {
      return fmt::format(", max(case when {} then _martsync_place end) as {}", condition, name);
    };
    std::string lasts =
        last("1 = 1", "_martsync_last") + last(table_.deletes("p"), "_martsync_deleted");
    for (std::size_t index = 0; index < ragged.size(); ++index) {
      lasts += last(is_given(ragged[index]->source.name), fmt::format("_martsync_last_{}", index));
    }
    const std::string summary =
        keep(fmt::format("select {}{} from {} p group by {}", table_.key_list("p"), lasts, ordered,
                         table_.key_groups("p")));
    const std::string last_rows =
        fmt::format("{} s join {} p on {} and p._martsync_place = s._martsync_last", summary,
                    ordered, table_.same_key("p", "s"));
    const std::string is_stored = both(table_.same_key("t", "s"), copy.live_as_is());

    std::string joins;
    const std::string list = join(plan_.shape.columns, ", ", [&](const CopiedColumn& column) {
      const std::string name = quote_name(column.staged.name);
      std::string value = (given_.contains(column.source.name) ? "p." : "t.") + name;
      if (const auto found = std::ranges::find(ragged, &column); found != ragged.end()) {
        const auto index = found - ragged.begin();
        joins += fmt::format(
            " left join {0} p{1} on {2} and p{1}._martsync_place = case when s._martsync_last_{1} "
            "> "
            "coalesce(s._martsync_deleted, 0) then s._martsync_last_{1} end",
            ordered, index, table_.same_key(fmt::format("p{}", index), "s"));
        value = fmt::format("case when p{0}._martsync_place is null then t.{1} else p{0}.{1} end",
                            index, name);
      }
      return fmt::format("cast({} as {}) as {}", value, copy.field(column.staged.name).stored_type,
                         name);
    });
    // A key that was deleted on the way keeps none of its stored values.
    ChangeSet changes = differ.of_some_rows(load_.staging.compute(fmt::format(
        "select {} from {} left join {} t on {} and case when s._martsync_deleted is null then 1 "
        "else 0 end = 1{} where not {}",
        list, last_rows, table_.table, is_stored, joins, table_.deletes("p"))));

    const Stage last_words = load_.staging.compute(
        fmt::format("select p.* from {}{}", last_rows,
                    where_clause(table_.sequence.empty() ? table_.deletes("p") : "")));
    if (last_words.rows > 0) {
      load_.statements = table_.bury(dialect_.table(last_words.table));
      differ.add_deletes(changes,
                         load_.staging.compute(fmt::format(
                             "select {} from {} s where {} and {}", table_.key_list("s"),
                             dialect_.table(last_words.table), table_.deletes("s"),
                             RowMatch{table_.table + " t", is_stored}.condition())),
                         std::nullopt);
    }
    return changes;
  }

 private:
  std::string keep(const std::string& select) {
    return dialect_.table(load_.staging.compute(select).table);
  }

  [[nodiscard]] std::string declared_name(const std::string& field, const std::string& file) const {
    std::vector<std::string> names = names_of(plan_.request.table.columns);
    names.emplace_back(delete_flag);
    const auto found = std::ranges::find(names, lower_case(field), lower_case);
    if (found == names.end()) {
      // A file with no header would have a value here.
      throw Error(fmt::format("{} has a column{} that is not among the table's types", file,
                              plan_.has_masks() ? "" : " " + field),
                  did_you_mean(field, names) + " Nothing was changed.");
    }
    return *found;
  }

  [[nodiscard]] std::string is_given(const std::string& column) const {
    return given_.contains(column) ? given_.at(column) : "1 = 0";
  }

  void refuse_rows(const std::string& wrong, const std::string& fault) {
    const TextRow first = context_.warehouse.session()->fetch(fmt::format(
        "select min({}) from {} p where {}", line_column, dialect_.table(rows_.table), wrong))[0];
    if (first[0]) {
      throw Error(fmt::format("row {} {}", *first[0], fault), "Nothing was changed.");
    }
  }

  /// The columns that some rows have and others leave out.
  std::vector<const CopiedColumn*> ragged_columns() {
    const TextRow lacking = context_.warehouse.session()->fetch(
        fmt::format("select {} from {} p where not {}",
                    join(plan_.shape.columns, ", ",
                         [&](const CopiedColumn& column) {
                           return fmt::format("max(case when {} then 0 else 1 end)",
                                              is_given(column.source.name));
                         }),
                    dialect_.table(rows_.table), table_.deletes("p")))[0];
    std::vector<const CopiedColumn*> ragged;
    auto lacks = lacking.begin();
    for (const CopiedColumn& column : plan_.shape.columns) {
      if (*lacks++ == "1" && given_.contains(column.source.name)) {
        ragged.push_back(&column);
      }
    }
    return ragged;
  }

  /// What follows FROM for the rows `p` that are no older than what the table knows of their keys.
  [[nodiscard]] std::string rows_that_count() const {
    std::vector<std::string> conditions{
        table_.copy.deletes == Deletes::Ignore ? "not " + table_.deletes("p") : "1 = 1"};
    if (!table_.sequence.empty()) {
      const std::string stored =
          fmt::format("select 1 from {} t where {}", table_.table,
                      both(table_.same_key("t", "p"), table_.copy.live_as_is()));
      conditions.push_back(
          fmt::format("not exists ({0} and t.{1} > p.{1})", stored, table_.sequence));
      conditions.push_back(
          fmt::format("not exists (select 1 from {0} d where {1} and d.{2} >= p.{2} and not exists "
                      "(select 1 from {3} t where {4}))",
                      table_.tombstones, table_.same_key("d", "p"), table_.sequence, table_.table,
                      both(table_.same_key("t", "d"), table_.copy.live_as_is())));
    }
    return dialect_.table(rows_.table) + " p where " + join(conditions, " and ");
  }

  LoadContext& context_;
  const Dialect& dialect_;
  TableLoad& load_;
  const TablePlan& plan_;
  PushTable table_;
  Stage rows_;
  std::vector<std::string> added_;  ///< Its columns beside the table's.
  /// For each column that the file has: the condition that a row does.
  std::map<std::string, std::string> given_;
};

}  // namespace

void stage_push(LoadContext& context, TableLoad& load, const Pushed& pushed) {
  constexpr std::uintmax_t usual_row_bytes = 30;
  std::error_code no_size;
  const std::uintmax_t bytes = std::filesystem::file_size(pushed.file, no_size);
  context.warehouse.expect(load.plan.copy.columns(),
                           no_size ? 0 : static_cast<std::int64_t>(bytes / usual_row_bytes));
  Folding folding(context, load);
  folding.read(pushed);
  folding.check();
  load.history_changes = load.changes = folding.fold();
}

}  // namespace martsync
