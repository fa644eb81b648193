#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "data/figures.h"

/// Text and figures as people see them.
namespace martsync::cli {

/// `text` with control characters, direction overrides and bytes that are not UTF-8 written as
/// escapes, so that data can neither steer a terminal nor break a line.
std::string printable(std::string_view text);

/// `printable`, for text of several lines; those after the first start with `indent`.
std::string printable_lines(std::string_view text, std::string_view indent);

/// How many cells of a terminal a printable text fills.
std::size_t display_width(std::string_view text);

/// Printable text that a shell reads as the one word `word`.
std::string shell_quoted(std::string_view word);

}  // namespace martsync::cli
