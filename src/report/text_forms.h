#pragma once

#include <string>
#include <string_view>

namespace martsync {

std::string to_base64(std::string_view bytes);

/// With `&`, `<` and `>` as entities, and quotes too unless only `bare`.
std::string html_escaped(std::string_view text, bool bare = false);

/// That many unguessable bytes, as hex digits.
std::string random_hex(std::size_t bytes);

}  // namespace martsync
