#include "project/text_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <locale>
#include <memory>

#include "martsync/error.h"

namespace martsync {
namespace {

constexpr std::size_t largest_file = 1 << 20;

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

std::string read_bytes(const std::filesystem::path& file) {
  const std::unique_ptr<std::FILE, FileCloser> stream(std::fopen(file.c_str(), "rb"));
  std::string bytes;
  constexpr std::size_t block = 1 << 14;
  while (stream && bytes.size() <= largest_file && std::feof(stream.get()) == 0 &&
         std::ferror(stream.get()) == 0) {
    const std::size_t size = bytes.size();
    bytes.resize(size + block);
    bytes.resize(size + std::fread(&bytes[size], 1, block, stream.get()));
  }
  if (!stream || std::ferror(stream.get()) != 0) {
    const std::string reason = std::generic_category().message(errno);
    throw Error::usage(fmt::format("cannot read {}: {}", file.string(), reason));
  }
  if (bytes.size() > largest_file) {
    throw Error::usage(file.string() + " is too large: the limit is 1 MiB");
  }
  return bytes;
}

/// How many bytes at the start of `text` are UTF-8 with no NUL.
std::size_t readable_length(const std::string& text) {
  using Utf8 = std::codecvt<char32_t, char8_t, std::mbstate_t>;
  const auto* begin = reinterpret_cast<const char8_t*>(text.data());
  std::mbstate_t state{};
  const std::size_t valid = std::use_facet<Utf8>(std::locale::classic())
                                .length(state, begin, begin + text.size(), text.size());
  return std::min(valid, text.find('\0'));
}

}  // namespace

std::string read_text_file(const std::filesystem::path& file) {
  const std::string bytes = read_bytes(file);
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string text;
  for (std::size_t i = bytes.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
       i < bytes.size(); ++i) {
    if (bytes[i] != '\r') {
      text += bytes[i];
    } else if (bytes[i + 1] != '\n') {
      text += '\n';
    }
  }
  if (const std::size_t length = readable_length(text); length < text.size()) {
    const auto line = std::count(text.data(), text.data() + length, '\n') + 1;
    throw Error::usage(fmt::format("{}:{}: the file is not UTF-8 text", file.string(), line),
                       "Save it as UTF-8.");
  }
  return text;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

}  // namespace martsync
