#include "model/query.h"

#include <algorithm>

#include "engine/sql_tree.h"

namespace martsync {
namespace {

using Json = nlohmann::json;

bool among(std::string_view words, const std::string& word) {
  return words.contains(" " + word + " ");
}

constexpr std::string_view aggregates =
    " any_value arg_max arg_min array_agg avg bit_and bit_or bool_and bool_or corr count count_big "
    "count_star every first json_agg jsonb_agg last list max median min mode quantile_cont "
    "quantile_disc stddev stddev_pop stddev_samp stdev string_agg sum var_pop var_samp variance ";
/// To ask the warehouse of each would cost more than a small change does.
constexpr std::string_view plain_functions =
    " abs ceil ceiling concat concat_ws date date_part date_trunc day exp floor greatest ifnull "
    "least left length like_escape list_value ln lower lpad ltrim make_date md5 mod month nullif "
    "position power regexp_replace replace right round rpad rtrim sign split_part sqrt strftime "
    "strpos substr substring timezone to_char to_days to_hours to_minutes to_months to_years trim "
    "trunc upper year ";
constexpr std::string_view clock_words =
    " current_date current_time current_timestamp localtime localtimestamp current_user "
    "session_user ";
constexpr std::string_view row_makers = " generate_series range unnest ";

/// Reads the name that starts at a token, as `a`, `a.b` or `a.b.c`.
std::optional<TableMention> name_at(const Query& query, std::size_t first) {
  const std::vector<Token>& tokens = query.tokens;
  if (first >= tokens.size() || !tokens[first].is_name()) {
    return std::nullopt;
  }
  TableMention mention{.span = tokens[first].span};
  for (std::size_t at = first;; at += 2) {
    const Token& token = tokens[at];
    const auto push = [](TableName& name, std::string part) {
      name = {name.name, std::move(part), name.schema};
    };
    mention.alias = query.part(token.span);
    mention.span.end = token.span.end;
    push(mention.name, token.text);
    push(mention.written, token.kind == Token::Kind::Word ? mention.alias : token.text);
    if (at + 2 >= tokens.size() || !tokens[at + 1].is(".") || !tokens[at + 2].is_name()) {
      return mention;
    }
  }
}

class Reader {
 public:
  explicit Reader(Query& query) : query_(query) {}

  /// False where the tree and the tokens disagree.
  bool read(const Json& tree) {
    engine::walk(tree, [&](const Json& node) {
      if (node.contains("cte_map")) {
        for (const Json& entry : node["cte_map"]["map"]) {
          own_names_.insert(lower_case(entry["key"].get<std::string>()));
        }
      }
      if (node.contains("class")) {
        expression(node);
      } else if (node.contains("type") && node["type"].is_string()) {
        relation(node);
      }
      return true;
    });
    std::ranges::sort(query_.tables, {}, [](const TableMention& t) { return t.span.begin; });
    // A table's bare name stands for its whole row.
    query_.uses_all |= std::ranges::any_of(
        aliases_, [&](const std::string& alias) { return bare_names_.contains(alias); });
    return agrees_;
  }

 private:
  void unsteady(const std::string& why) {
    if (query_.why_unsteady.empty()) {
      query_.why_unsteady = why;
    }
  }

  void expression(const Json& node) {
    const std::string kind = node["class"];
    if (kind == "COLUMN_REF") {
      const std::string name = lower_case(node["column_names"].back().get<std::string>());
      query_.columns.insert(name);
      if (node["column_names"].size() == 1) {
        bare_names_.insert(name);
        if (among(clock_words, name)) {
          unsteady("it uses " + name);
        }
      } else {
        query_.columns.insert(lower_case(node["column_names"].end()[-2].get<std::string>()));
      }
    } else if (kind == "STAR" || kind == "POSITIONAL_REFERENCE") {
      query_.uses_all = true;
    } else if (kind == "FUNCTION") {
      const std::string name = lower_case(node["function_name"].get<std::string>());
      if (among(clock_words, name)) {
        unsteady("it uses " + name);
      }
      const std::string schema = node["schema"];
      const bool qualified = !schema.empty() && schema != "main";
      if (qualified ||
          !(node["is_operator"] || is_aggregate(node) || among(plain_functions, name))) {
        query_.rare_functions.insert(qualified ? schema + "." + name : name);
      }
    } else if (kind == "CONSTANT") {
      // Beside a date or a time, PostgreSQL takes such a text for one even with no cast.
      const std::string text = lower_case(node["literal"].value("text", ""));
      if (among(" now today tomorrow yesterday ", text.substr(0, text.find(' ')))) {
        unsteady("it reads the clock");
      }
    }
  }

  void relation(const Json& node) {
    if (node.contains("sample") && !node["sample"].is_null()) {
      unsteady("it takes a sample");
    }
    if (node["type"] == "JOIN") {
      query_.uses_all |= node["ref_type"] == "NATURAL";
      for (const Json& column : node["using_columns"]) {
        query_.columns.insert(lower_case(column.get<std::string>()));
      }
    } else if (node["type"] == "TABLE_FUNCTION") {
      if (const std::string name = node["function"].value("function_name", "");
          !among(row_makers, name)) {
        unsteady("it reads from the function " + name);
      }
    } else if (node["type"] == "BASE_TABLE") {
      table(node);
    }
  }

  void table(const Json& node) {
    std::optional<TableMention> mention = name_at(query_, query_.token_at(node["query_location"]));
    const std::string name = lower_case(node["table_name"].get<std::string>());
    if (!mention || lower_case(mention->name.name) != name) {
      agrees_ = false;
      return;
    }
    const std::string alias = lower_case(node["alias"].get<std::string>());
    aliases_.insert(alias.empty() ? name : alias);
    for (const Token& token : query_.tokens) {
      if (!alias.empty() && !mention->has_alias && token.span.begin >= mention->span.end &&
          token.is_name() && lower_case(token.text) == alias) {
        mention->alias = query_.part(token.span);
        mention->has_alias = true;
      }
    }
    if (!mention->name.schema.empty() || !own_names_.contains(name)) {
      query_.tables.push_back(std::move(*mention));
    }
  }

  Query& query_;
  std::set<std::string> own_names_;  ///< From WITH.
  std::set<std::string> aliases_;
  std::set<std::string> bare_names_;
  bool agrees_ = true;
};

Query split(const std::string& sql, bool square_names) {
  Query query;
  std::vector<Token> tokens = tokenize(sql, square_names);
  while (!tokens.empty() && tokens.back().is(";")) {
    tokens.pop_back();
  }
  if (!tokens.empty()) {
    const std::size_t begin = tokens.front().span.begin;
    query.text = sql.substr(begin, tokens.back().span.end - begin);
    query.tokens = tokenize(query.text, square_names);
  }
  const auto select = std::ranges::find_if(
      query.tokens, [](const Token& token) { return token.depth == 0 && token.is("select"); });
  if (select != query.tokens.end() && query.tokens.front().is("with")) {
    query.body = select->span.begin;
  }
  return query;
}

}  // namespace

Query Query::parse(engine::Database& parser, const std::string& sql) {
  for (const bool square_names : {false, true}) {
    Query query = split(sql, square_names);
    std::string standard = query.text;
    for (const Token& token : query.tokens) {
      if (token.kind == Token::Kind::QuotedName && standard[token.span.begin] == '[') {
        standard[token.span.begin] = standard[token.span.end - 1] = '"';
      }
    }
    try {
      query.tree = std::make_shared<const Json>(engine::parse_select(parser, standard));
    } catch (const Error& error) {
      if (error.cause == Error::Cause::Cancelled) {
        throw;
      }
      continue;
    }
    if (Reader(query).read(*query.tree)) {
      return query;
    }
  }
  Query query = split(sql, true);
  query.uses_all = true;
  query.why_unsteady = "martsync's parser cannot read its SQL";
  for (std::size_t at = 0; at < query.tokens.size(); ++at) {
    if (const auto mention = name_at(query, at);
        mention && !mention->name.schema.empty() && (at == 0 || !query.tokens[at - 1].is("."))) {
      query.tables.push_back(*mention);
    } else if (mention && query.tokens[at].is("this") && at > 0 &&
               (query.tokens[at - 1].is("from") || query.tokens[at - 1].is("join"))) {
      query.tables.push_back(*mention);
      query.tables.back().has_alias = true;
    }
  }
  return query;
}

std::string Query::part(Span span, const Edits& edits) const {
  std::string result;
  for (auto edit = edits.lower_bound(span.begin); edit != edits.end() && edit->first < span.end;
       ++edit) {
    const auto& [replaced, replacement] = edit->second;
    result += text.substr(span.begin, replaced.begin - span.begin) + replacement;
    span.begin = replaced.end;
  }
  return result + text.substr(span.begin, span.end - span.begin);
}

Query::Edits::value_type Query::reading(std::size_t index, const std::string& relation) const {
  const TableMention& table = tables.at(index);
  return {table.span.begin,
          {table.span, table.has_alias ? relation : relation + " " + table.alias}};
}

std::size_t Query::token_at(std::size_t byte) const {
  const auto found = std::ranges::lower_bound(tokens, byte, {},
                                              [](const Token& token) { return token.span.begin; });
  return found != tokens.end() && found->span.begin == byte ? found - tokens.begin()
                                                            : tokens.size();
}

bool is_aggregate(const Json& node) {
  return node.value("class", "") == "FUNCTION" &&
         among(aggregates, lower_case(node["function_name"].get<std::string>()));
}

}  // namespace martsync
