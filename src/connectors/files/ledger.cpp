#include "connectors/files/ledger.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "data/digest.h"

// These names are the stored format. A ledger of another version is ignored, which costs one
// comparison.
namespace martsync::files {

using Json = nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Stamp, bytes, modified, changed, inode)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Layout, delimiter, line_end, skipped_records, has_header,
                                   quotes_names)

namespace {

constexpr int version = 1;

Type type_in(const Json& text) { return Type::parse(text.get<std::string>()).value_or(Type{}); }

Json stored(const Description& description) {
  Json fields = Json::array();
  for (const Field& field : description.fields) {
    fields.push_back({field.name, field.type.text(), field.blank, field.native,
                      field.spelling.decimal_mark, field.spelling.date_order, field.doubt.about,
                      field.doubt.row});
  }
  return {{"format", description.format},   {"layout", description.layout},
          {"fields", std::move(fields)},    {"untidy", description.untidy},
          {"sampled", description.sampled}, {"notes", description.notes}};
}

Description description_in(const Json& stored) {
  Description description{stored.at("format"), stored.at("layout"),  {},
                          stored.at("untidy"), stored.at("sampled"), stored.at("notes")};
  for (const Json& field : stored.at("fields")) {
    description.fields.push_back({field.at(0),
                                  type_in(field.at(1)),
                                  field.at(2),
                                  field.at(3),
                                  {field.at(4).get<char>(), field.at(5)},
                                  {field.at(6), field.at(7)}});
  }
  return description;
}

}  // namespace

std::string Ledger::text() const {
  // The files of one table are mostly alike, so they share their descriptions.
  std::vector<const Description*> distinct;
  Json ledger{{"ledger", version},
              {"settings", settings},
              {"descriptions", Json::array()},
              {"files", Json::object()},
              {"columns", Json::array()}};
  for (const auto& [path, entry] : files) {
    const Description* own = entry.description.get();
    const auto index =
        std::ranges::find_if(distinct, [&](const Description* known) { return *known == *own; }) -
        distinct.begin();
    if (index == std::ssize(distinct)) {
      distinct.push_back(own);
      ledger["descriptions"].push_back(stored(*own));
    }
    ledger["files"][path] = {{"stamp", entry.stamp},
                             {"stamp_tells", entry.stamp_tells},
                             {"digest", entry.digest},
                             {"description", index}};
  }
  for (const Column& column : columns) {
    ledger["columns"].push_back(Json::array({column.name, column.type.text()}));
  }
  return ledger.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Ledger Ledger::parse(const std::string& text) {
  try {
    const Json stored = Json::parse(text);
    if (stored.at("ledger") != version) {
      return {};
    }
    std::vector<std::shared_ptr<const Description>> descriptions;
    for (const Json& description : stored.at("descriptions")) {
      descriptions.push_back(std::make_shared<const Description>(description_in(description)));
    }
    Ledger ledger{stored.at("settings")};
    for (const auto& [path, entry] : stored.at("files").items()) {
      ledger.files[path] = {entry.at("stamp"), entry.at("stamp_tells"), entry.at("digest"),
                            descriptions.at(entry.at("description"))};
    }
    for (const Json& column : stored.at("columns")) {
      ledger.columns.push_back({column.at(0), type_in(column.at(1))});
    }
    return ledger;
  } catch (const Json::exception&) {
    return {};
  }
}

std::string digest_of(const FileSettings& settings) {
  Json all{settings.format ? static_cast<int>(*settings.format) : -1,
           settings.encoding,
           settings.delimiter,
           settings.quote,
           settings.escape,
           settings.header_line.value_or(-1),
           settings.decimal_mark,
           settings.date_order,
           settings.nulls};
  for (const auto& [name, type] : settings.types) {
    all.push_back(name + " " + type.text());
  }
  return digest(all.dump());
}

}  // namespace martsync::files
