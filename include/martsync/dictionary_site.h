#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "martsync/error.h"

namespace martsync {

/// The data dictionary, as files to publish.
struct DictionarySite {
  /// Whether the text of a file shows it to be one of these two.
  static bool is_own(std::string_view text);

  std::string html;  ///< One page that needs no other file.
  std::string json;
  std::vector<Error> errors;  ///< Of the sources that did not answer; the page names them.
};

}  // namespace martsync
