#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

/// Numbers as people write them. Each function returns nothing for text that is not such a number.
namespace martsync {

/// Digits alone.
std::optional<std::int64_t> parse_count(std::string_view text);

/// `30s`, `1.5 hours` or `1h30m`, up to 100 years. Only 0 may go without a unit.
std::optional<std::chrono::milliseconds> parse_duration(std::string_view text);

/// `500MB` or `1.5 GB` in bytes, each unit 1,024 of the one before.
std::optional<std::int64_t> parse_size(std::string_view text);

/// `20%` or `20 %` as 0.2, up to 100%. Only 0 may go without the sign, since 1 could be 1% or all.
std::optional<double> parse_share(std::string_view text);

}  // namespace martsync
