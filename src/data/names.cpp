#include "data/names.h"

#include <algorithm>
#include <numeric>

namespace martsync {
namespace {

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (c == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

bool is_glob(std::string_view pattern) { return pattern.contains('*'); }

// fnmatch(3) would also give a meaning to `?`, `[` and `\`, which real names contain.
bool matches(std::string_view pattern, std::string_view name) {
  std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) {
    return pattern == name;
  }
  if (!name.starts_with(pattern.substr(0, star))) {
    return false;
  }
  name.remove_prefix(star);
  pattern.remove_prefix(star + 1);
  while ((star = pattern.find('*')) != std::string_view::npos) {
    const std::size_t found = name.find(pattern.substr(0, star));
    if (found == std::string_view::npos) {
      return false;
    }
    name.remove_prefix(found + star);
    pattern.remove_prefix(star + 1);
  }
  return name.ends_with(pattern);
}

std::string did_you_mean(std::string_view name, const std::vector<std::string>& known) {
  constexpr std::size_t longest_compared = 200;
  const std::string wanted = lower_case(name.substr(0, longest_compared));
  const auto nearest = std::ranges::min_element(known, {}, [&](const std::string& candidate) {
    return edit_distance(wanted, lower_case(candidate));
  });
  return nearest == known.end() ? "" : "Did you mean " + *nearest + "?";
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    c = is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return lower;
}

std::string snake_case(std::string_view name) {
  std::string snake;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const char c = name[i];
    const char before = i > 0 ? name[i - 1] : '\0';
    const char after = i + 1 < name.size() ? name[i + 1] : '\0';
    const bool in_word = is_upper(c) || is_lower(c) || is_digit(c) || c == '_' || !is_ascii(c);
    const bool starts_word = is_upper(c) && (is_lower(before) || is_digit(before) ||
                                             (is_upper(before) && is_lower(after)));
    if ((!in_word || starts_word) && !snake.ends_with('_')) {
      snake += '_';
    }
    if (in_word) {
      snake += c;
    }
  }
  return lower_case(snake);
}

std::string shortened(const std::string& name, std::size_t bytes) {
  while (bytes > 0 && bytes < name.size() && (name[bytes] & 0xc0) == 0x80) {
    --bytes;
  }
  return name.substr(0, bytes);
}

std::string with_commas(long long number) {
  std::string text = std::to_string(number);
  const std::size_t sign = number < 0 ? 1 : 0;
  for (std::size_t end = text.size(); end > sign + 3; end -= 3) {
    text.insert(end - 3, ",");
  }
  return text;
}

}  // namespace martsync
