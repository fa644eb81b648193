#include "load/target.h"

#include <fmt/format.h>

#include <algorithm>

#include "data/sql_text.h"

namespace martsync {

std::string Target::Field::same_key(const Dialect& dialect, const std::string& a,
                                    const std::string& b) const {
  const Dialect::Expressions others = dialect.compared(b, stored_type);
  std::size_t place = 0;
  return join(dialect.compared(a, stored_type), " and ", [&](const std::string& part) {
    return dialect.same_key(part, others[place++], staged.nullable);
  });
}

Columns Target::columns() const {
  Columns staged;
  staged.reserve(fields.size());
  for (const Field& each : fields) {
    staged.push_back(each.staged);
  }
  return staged;
}

const Target::Field& Target::field(const std::string& name) const {
  const auto found =
      std::ranges::find(fields, name, [](const Field& each) { return each.staged.name; });
  if (found == fields.end()) {
    throw Error("there is no column " + name);
  }
  return *found;
}

std::string Target::marker() const {
  if (versioned) {
    return valid_to;
  }
  return deletes == Deletes::Soft ? deleted_at : "";
}

std::string Target::live_as_is() const {
  return marks_as_is && !marker().empty() ? "t." + quote_name(marker()) + " is null" : "";
}

bool Target::hides_row_address(const Dialect& dialect) const {
  const Dialect::Expressions address = dialect.row_address();
  return address.empty() || !distribution.is_local() ||
         std::ranges::any_of(fields, [&](const Field& each) {
           return std::ranges::contains(address, dialect.folded(each.staged.name));
         });
}

Target Target::altered() const {
  Target after = *this;
  after.exists = true;
  after.marks_as_is = true;
  after.alterations.clear();
  for (std::vector<Field>* some : {&after.fields, &after.unfilled}) {
    for (Field& each : *some) {
      each.as_is = "t." + quote_name(each.staged.name);
    }
  }
  return after;
}

Target Target::whole() const {
  Target all = *this;
  all.fields.insert(all.fields.end(), unfilled.begin(), unfilled.end());
  all.unfilled.clear();
  all.marks_as_is = false;
  all.deletes = Deletes::Hard;
  return all;
}

std::string Target::definition(const Dialect& dialect) const {
  std::string sql = join(fields, ", ", [](const Field& each) {
    return quote_name(each.staged.name) + " " + each.stored_type;
  });
  const std::string time = dialect.type({"", {Kind::TimestampTz}});
  if (versioned) {
    sql += fmt::format(", {} {}", quote_name(valid_from), time);
  }
  return marker().empty() ? sql : fmt::format("{}, {} {}", sql, quote_name(marker()), time);
}

std::string Target::same_key(const Dialect& dialect, const std::string& other) const {
  return join(key, " and ", [&](const std::string& name) {
    return field(name).same_key(dialect, field(name).as_is, other + "." + quote_name(name));
  });
}

std::string Target::same_row(const Dialect& dialect, const std::string& other) const {
  Dialect::Expressions theirs;
  Dialect::Expressions ours;
  for (const Field& each : fields) {
    std::ranges::move(
        dialect.compared(other + "." + quote_name(each.staged.name), each.stored_type),
        std::back_inserter(theirs));
    std::ranges::move(dialect.compared(each.as_is, each.stored_type), std::back_inserter(ours));
  }
  return dialect.same_row(theirs, ours);
}

std::string Target::row_hash(const Dialect& dialect, const std::string& other) const {
  Dialect::Expressions row;
  for (const Field& each : fields) {
    row.push_back(dialect.hashed(
        other.empty() ? each.as_is : other + "." + quote_name(each.staged.name), each.stored_type));
  }
  return distribution.is_local() || !other.empty() ? dialect.row_hash(row)
                                                   : dialect.row_hash_on_shards(row);
}

TableRead Target::read(const Dialect& dialect, const std::vector<std::string>& names) const {
  TableRead reading{table, {}, {}, live_as_is()};
  for (const std::string& name : names) {
    const Field& each = field(name);
    const std::string type = dialect.type(each.staged);
    reading.columns.push_back(each.staged);
    reading.expressions.push_back(
        type == each.stored_type ? each.as_is : fmt::format("cast({} as {})", each.as_is, type));
  }
  return reading;
}

TableRead Target::read_scratch(const Dialect& dialect, const TableName& scratch,
                               const std::vector<std::string>& names) const {
  TableRead reading = altered().read(dialect, names);
  reading.table = scratch;
  reading.where.clear();
  return reading;
}

Dialect::Expressions qualified(const std::string& alias, const std::vector<std::string>& names) {
  Dialect::Expressions expressions;
  for (const std::string& name : names) {
    expressions.push_back(alias.empty() ? quote_name(name) : alias + "." + quote_name(name));
  }
  return expressions;
}

std::string instant_sql(const Dialect& dialect, Instant instant) {
  return fmt::format("cast({} as {})", dialect.literal(to_text(instant)),
                     dialect.type({"", {Kind::TimestampTz}}));
}

std::string row_name_sql(const Dialect& dialect, const std::vector<std::string>& names,
                         const Dialect::Expressions& values) {
  constexpr std::size_t most_columns = 8;
  constexpr int longest_value = 60;
  std::vector<std::string> parts;
  for (std::size_t index = 0; index < std::min(names.size(), most_columns); ++index) {
    parts.push_back(fmt::format("{}, coalesce(left(cast({} as {}), {}), 'NULL')",
                                dialect.literal((index == 0 ? "" : ", ") + names[index] + " = "),
                                values[index], dialect.type({}), longest_value));
  }
  return "concat(" + join(parts) + ")";
}

void alter(Session& session, const TableName& table, const std::vector<Alteration>& alterations) {
  for (const Alteration& step : alterations) {
    if (step.retype) {
      session.retype(table, step.retype->from, step.retype->to);
    } else {
      session.alter(table, step.sql);
    }
  }
}

}  // namespace martsync
