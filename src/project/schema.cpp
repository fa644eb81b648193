#include "project/schema.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cctype>

#include "data/sql_text.h"
#include "project/syntax.h"

namespace martsync {
namespace {

using Schema = nlohmann::ordered_json;

std::string in_any_case(const std::string& word) {
  std::string pattern;
  for (const char c : word) {
    pattern += std::isalpha(c) != 0 ? fmt::format("[{}{}]", c, static_cast<char>(std::toupper(c)))
                                    : fmt::format("[{}]", c);
  }
  return pattern;
}

/// An editor's YAML turns some texts into numbers and flags, where martsync's does not.
Schema schema_of(const Syntax& syntax) {
  Schema schema{{"type", {"null"}}};
  const auto within = [&] {
    return schema_of(syntax.within.empty() ? Syntax() : syntax.within.front());
  };
  if (syntax.form != ValueForm::Mapping) {
    schema["type"] = {"string", "number", "boolean", "null"};
  }
  if (!syntax.words.empty()) {
    schema["pattern"] = fmt::format(R"(^\s*({})\s*$|\$\{{)", join(syntax.words, "|", in_any_case));
    schema["patternErrorMessage"] = "It must be one of " + join(syntax.words) + ".";
    schema["examples"] = syntax.words;
  }
  if (syntax.form == ValueForm::List) {
    schema["type"].push_back("array");
    schema["items"] = within();
  } else if (syntax.form != ValueForm::Text) {
    schema["type"].push_back("object");
    for (const Syntax::Key& key : syntax.keys) {
      Schema& property = schema["properties"][std::string(key.name)];
      property = {{"description", key.description}};
      property.update(schema_of(key.syntax));
    }
    schema["additionalProperties"] = syntax.keys.empty() ? within() : Schema(false);
  }
  return schema;
}

}  // namespace

std::string project_schema() {
  Schema schema{{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "martsync.yaml"}};
  schema.update(schema_of(project_syntax()));
  return schema.dump(2);
}

}  // namespace martsync
