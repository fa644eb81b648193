#include "connectors/mysql/binlog_statement.h"

#include <algorithm>

#include "connectors/mysql/binlog_bytes.h"
#include "data/digest.h"

namespace martsync::mysql {
namespace {

bool is_among(const Word& word, std::initializer_list<std::string_view> keywords) {
  return std::ranges::any_of(keywords, [&](std::string_view keyword) { return word.is(keyword); });
}

/// A statement is in its client's character set, so names outside ASCII cannot be told apart.
bool may_be_same(const std::string& a, const std::string& b) {
  const auto is_foreign = [](const std::string& name) {
    return std::ranges::any_of(name, [](char c) { return (c & 0x80) != 0; });
  };
  return lower_case(a) == lower_case(b) || (is_foreign(a) && is_foreign(b));
}

}  // namespace

LoggedStatement::LoggedStatement(const LogEvent& event) {
  constexpr std::size_t about_the_file = 13;
  LogBytes fields(event.body);
  fields.take(8);  // Its thread, and how long it took.
  const std::size_t name_length = fields.little(1);
  fields.take(2);  // Its error.
  fields.take(fields.little(2) + (event.type == EventType::ExecuteLoad ? about_the_file : 0));
  database_ = fields.take(name_length);
  fields.take(1);
  const std::string sql = event.type == EventType::CompressedQuery ? inflated(fields.rest())
                                                                   : std::string(fields.rest());
  words_ = Words(sql);
  effect_ = classify();
  if (words_[0].is("xa")) {
    xid_ = digest(sql.substr(std::min(sql.find('\''), sql.size())));
  }
}

LoggedStatement::Effect LoggedStatement::classify() {
  const std::size_t start =
      words_[0].is("set") && words_[1].is("statement") ? words_.find("for") + 1 : 0;
  const Word& verb = words_[start];
  if (words_.size() == 0 ||
      is_among(verb, {"begin", "commit", "savepoint", "release", "grant", "revoke", "set", "flush",
                      "analyze", "optimize", "install", "uninstall"})) {
    return Effect::None;
  }
  if (verb.is("rollback")) {
    return Effect::Undoes;
  }
  if (verb.is("xa")) {
    const Word& step = words_[start + 1];
    if (step.is("commit") || step.is("rollback")) {
      return step.is("commit") ? Effect::XaCommit : Effect::XaRollback;
    }
    return step.is("end") ? Effect::XaEnd : Effect::XaStart;
  }
  if (verb.is("truncate")) {
    return Effect::Truncates;
  }
  if (is_among(verb, {"create", "alter", "drop", "rename", "repair"})) {
    return classify_definition(start);
  }
  // Managed services keep their heartbeats there, by statement.
  const std::size_t target = start + (verb.is("update") ? 1 : 2);
  const bool is_upkeep = words_[target].text == "mysql" && words_[target + 1].is(".");
  return is_upkeep && !verb.is("select") ? Effect::Redefines : Effect::Writes;
}

LoggedStatement::Effect LoggedStatement::classify_definition(std::size_t start) {
  std::size_t at = start + 1;
  while (is_among(words_[at], {"or", "replace", "online", "ignore"})) {
    ++at;
  }
  if (is_among(words_[at], {"database", "schema"})) {
    is_on_database_ = true;
    return words_[start].is("drop") || at > start + 1 ? Effect::Redefines : Effect::None;
  }
  if (!is_among(words_[at], {"table", "tables"})) {
    return Effect::None;
  }
  if (words_[start].is("create")) {
    at += words_[at + 1].is("if") ? 4 : 1;
    end_of_names_ = at + (words_[at + 1].is(".") ? 3 : 1);
    // With IF NOT EXISTS it is logged even where the table is there, and a DROP came before if not.
    return words_[at - 1].is("exists") ? Effect::None : Effect::Redefines;
  }
  return Effect::Redefines;
}

bool LoggedStatement::names(const TableName& table) const {
  for (std::size_t at = 1; at < std::min(words_.size(), end_of_names_); ++at) {
    const bool is_qualified = words_[at - 1].is(".");
    if (is_on_database_
            ? may_be_same(words_[at].text, table.schema)
            : may_be_same(words_[at].text, table.name) &&
                  may_be_same(is_qualified ? words_[at - 2].text : database_, table.schema) &&
                  !words_[at - (is_qualified ? 3 : 1)].is("references")) {
      return true;
    }
  }
  return false;
}

}  // namespace martsync::mysql
