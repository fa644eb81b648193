#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "martsync/table_name.h"

namespace martsync {

/// Whether `pattern` has a `*`, the only character that is special in one.
bool is_glob(std::string_view pattern);

/// Whether `pattern` covers all of `name`. `*` stands for any text, dots included.
bool matches(std::string_view pattern, std::string_view name);

/// "Did you mean NAME?" for the one of `known` that is nearest to `name`; empty if there is none.
std::string did_you_mean(std::string_view name, const std::vector<std::string>& known);

/// `text` with its ASCII letters in lower case.
std::string lower_case(std::string_view text);

/// `InvoiceLineID` and `Invoice Line-ID` both give `invoice_line_id`.
std::string snake_case(std::string_view name);

/// The start of `name`, cut between characters to at most `bytes` bytes.
std::string shortened(const std::string& name, std::size_t bytes);

/// 1234567 as "1,234,567".
std::string with_commas(long long number);

}  // namespace martsync
