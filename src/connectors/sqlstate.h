#pragma once

#include <span>
#include <string_view>

#include "martsync/error.h"

namespace martsync {

struct SqlstateMeaning {
  std::string_view code;  ///< An SQLSTATE, or the start of one.
  bool can_pass;
  std::string_view hint;
};

/// Sets the error's retry and hint from its code: by what the code means in every engine, and then
/// by the last of a connector's `own` meanings that fits.
void explain_sqlstate(Error& error, std::span<const SqlstateMeaning> own);

}  // namespace martsync
