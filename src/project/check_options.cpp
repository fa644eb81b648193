#include "project/check_options.h"

#include <cctz/time_zone.h>

#include "project/option.h"
#include "project/table_options.h"

namespace martsync {
namespace {

using Checks = std::vector<Check>;
using Step = ModelTest::Step;

Edit<Checks> append(Checks more) {
  return [kept = std::move(more)](Checks& all) { all.insert(all.end(), kept.begin(), kept.end()); };
}

Checks read_accepted(const Value& value) {
  Checks checks;
  for (const Value& entry : value.entries()) {
    Check& check = checks.emplace_back(Check{Check::Kind::Accepted, {entry.key()}});
    for (const Value& item : entry.items()) {
      check.values.push_back(item.cell().value_or(""));
    }
    if (check.values.empty()) {
      throw entry.error("no value is accepted");
    }
  }
  return checks;
}

Checks read_parents(const Value& value) {
  Checks checks;
  for (const ReferenceSettings::Listed& listed : read_references(value).listed) {
    checks.push_back({Check::Kind::References, listed.columns, {}, listed.parent});
  }
  return checks;
}

const Options<Checks>& check_options() {
  static const Options<Checks> options{
      {"unique", ValueForm::List, "It lists columns in which no two rows are alike.",
       [](const Value& v) { return append({{Check::Kind::Unique, v.one_or_more_mentions()}}); }},
      {"not_null", ValueForm::List, "It lists columns that are never NULL.",
       [](const Value& v) { return append({{Check::Kind::NotNull, v.one_or_more_mentions()}}); }},
      {"accepted",
       {ValueForm::Mapping, ValueForm::List},
       "It lists a column's values, such as {status: [open, paid]}.",
       [](const Value& v) { return append(read_accepted(v)); }},
      {"references", ValueForm::Mapping,
       "It names the table whose key a column holds, such as {customer_id: shop.customers}.",
       [](const Value& v) { return append(read_parents(v)); }},
      {"sql", ValueForm::Text,
       "It is a query for the rows that are wrong; the model is called this.",
       [](const Value& v) { return append({{Check::Kind::Sql, {}, {}, v.mention()}}); }},
  };
  return options;
}

std::vector<ModelTest::Row> read_rows(const Value& list) {
  std::vector<ModelTest::Row> rows;
  for (const Value& item : list.items()) {
    ModelTest::Row& row = rows.emplace_back();
    for (const Value& cell : item.entries()) {
      row[cell.key().text] = cell.cell();
    }
  }
  return rows;
}

Instant read_instant(const Value& value) {
  Instant instant;
  for (const char* form : {"%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d%ET%H:%M:%S",
                           "%Y-%m-%d%ET%H:%M:%S%Ez"}) {
    if (cctz::parse(form, value.text(), cctz::utc_time_zone(), &instant)) {
      return instant;
    }
  }
  throw value.must_be("a time in UTC, such as 2026-03-01 12:00");
}

const Options<Step>& step_options() {
  static const Options<Step> options{
      {"at", ValueForm::Text, "It is the time of the step's run.",
       [](const Value& v) { return set(&Step::at, read_instant(v)); }},
      {"given",
       {ValueForm::Mapping, {ValueForm::List, ValueForm::Mapping}},
       "It gives tables their rows, such as {shop.orders: [{id: 1}]}.",
       [](const Value& v) {
         decltype(Step::given) given;
         for (const Value& entry : v.entries()) {
           given.emplace_back(entry.key(), read_rows(entry));
         }
         return set(&Step::given, given);
       }},
      {"expect",
       {ValueForm::List, ValueForm::Mapping},
       "It lists the model's rows, such as [{id: 1, total: 5}].",
       [](const Value& v) { return set(&Step::expect, read_rows(v)); }},
  };
  return options;
}

/// A test of one step needs no `steps`.
Edit<ModelTest> read_only_step(const Value& value) {
  const auto option = std::ranges::find(step_options(), value.key().text, &Option<Step>::key);
  return [edit = option->read(value)](ModelTest& test) {
    test.steps.resize(std::max<std::size_t>(test.steps.size(), 1));
    edit(test.steps.front());
  };
}

const Options<ModelTest>& test_options() {
  static const Options<ModelTest> options = [] {
    Options<ModelTest> all{{"name", ValueForm::Text, "It says what the test shows.",
                            [](const Value& v) { return set(&ModelTest::name, v.mention()); }},
                           {"steps",
                            {ValueForm::List, keys_of(step_options())},
                            "It lists runs, each with at, given and expect.",
                            [](const Value& v) {
                              std::vector<Step> steps;
                              for (const Value& item : v.items()) {
                                steps.push_back(read_settings(item, step_options()));
                              }
                              return add(&ModelTest::steps, steps);
                            }}};
    for (const Option<Step>& option : step_options()) {
      all.push_back({option.key, option.syntax, option.description, read_only_step});
    }
    return all;
  }();
  return options;
}

}  // namespace

Syntax checks_syntax() { return {ValueForm::List, keys_of(check_options())}; }
Syntax tests_syntax() { return {ValueForm::List, keys_of(test_options())}; }

std::vector<Check> read_checks(const Value& list) {
  Checks checks;
  for (const Value& item : list.items()) {
    read_options(item, check_options())(checks);
  }
  return checks;
}

std::vector<ModelTest> read_tests(const Value& list) {
  std::vector<ModelTest> tests;
  for (const Value& item : list.items()) {
    ModelTest& test = tests.emplace_back(read_settings(item, test_options()));
    if (test.name.text.empty()) {
      test.name = {"test " + std::to_string(tests.size()), item.key().place};
    }
    if (test.steps.empty() || !test.steps.back().expect) {
      throw item.error("this test expects nothing at its end",
                       "Add expect: with the model's rows.");
    }
  }
  return tests;
}

}  // namespace martsync
