#include "cli/display_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <clocale>
#include <cmath>
#include <cwchar>

#include "data/names.h"

namespace martsync::cli {
namespace {

struct Character {
  std::size_t bytes = 1;
  std::uint32_t code = 0;
  std::size_t width = 1;
  bool valid = true;
};

Character first_character(std::string_view text) {
  const auto byte = static_cast<unsigned char>(text.front());
  if (byte < 0x80) {
    return {.code = byte};
  }
  // Databases give UTF-8, whatever the user's locale says.
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t usual = uselocale(utf8);
  std::mbstate_t state{};
  wchar_t code = 0;
  const std::size_t bytes = std::mbrtowc(&code, text.data(), text.size(), &state);
  const int width = wcwidth(code);
  uselocale(usual);
  if (bytes > text.size()) {
    return {.code = byte, .valid = false};
  }
  return {bytes, static_cast<std::uint32_t>(code), static_cast<std::size_t>(width < 0 ? 1 : width)};
}

bool is_control(std::uint32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::string replaced(std::string_view text, char from, std::string_view to) {
  std::string result;
  for (const char c : text) {
    result += c == from ? to : std::string_view(&c, 1);
  }
  return result;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const Character character = first_character(text);
    if (character.valid && !is_control(character.code)) {
      shown += text.substr(0, character.bytes);
    } else if (const std::size_t named = std::string_view("\n\r\t").find(text.front());
               named != std::string_view::npos) {
      shown += {'\\', "nrt"[named]};
    } else if (character.bytes == 1) {
      shown += fmt::format("\\x{:02x}", character.code);
    } else {
      shown += fmt::format("\\u{:04x}", character.code);
    }
    text.remove_prefix(character.bytes);
  }
  return shown;
}

std::string printable_lines(std::string_view text, std::string_view indent) {
  text = text.substr(0, text.find_last_not_of('\n') + 1);
  std::string shown;
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos;
       text.remove_prefix(end + 1)) {
    shown += fmt::format("{}\n{}", printable(text.substr(0, end)), indent);
  }
  return shown + printable(text);
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const Character character = first_character(text);
    width += character.width;
    text.remove_prefix(character.bytes);
  }
  return width;
}

std::string shell_quoted(std::string_view word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-./:@%+,").contains(c);
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) {
    return std::string(word);
  }
  if (printable(word) == word) {
    return "'" + replaced(word, '\'', "'\\''") + "'";
  }
  return "$'" + printable(replaced(replaced(word, '\\', "\\\\"), '\'', "\\'")) + "'";
}

}  // namespace martsync::cli
