#include "connectors/mysql/binlog_position.h"

#include <fmt/format.h>

#include <charconv>
#include <sstream>

#include "data/sql_text.h"

namespace martsync::mysql {

LogPlace LogPlace::in(std::string_view file_name, std::uint64_t offset) {
  LogPlace place{0, offset};
  file_name.remove_prefix(file_name.rfind('.') + 1);
  std::from_chars(file_name.data(), file_name.data() + file_name.size(), place.file);
  return place;
}

LogPosition LogPosition::parse(const std::string& text) {
  LogPosition position;
  std::istringstream stream(text);
  stream >> position.server >> position.birth;
  for (LogPoint* point : {&position.window.start, &position.window.end}) {
    stream >> point->place.file >> point->place.offset >> point->gtids;
    point->gtids.erase(0, 1);
  }
  for (std::string word; stream >> word;) {
    position.bystanders.insert(word);
  }
  return position;
}

std::string LogPosition::text() const {
  const auto spell = [](const LogPoint& point) {
    return fmt::format("{} {} @{}", point.place.file, point.place.offset, point.gtids);
  };
  return fmt::format("{} {} {} {}{}", server, birth, spell(window.start), spell(window.end),
                     join(bystanders, "", [](const std::string& word) { return " " + word; }));
}

}  // namespace martsync::mysql
