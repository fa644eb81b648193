#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace martsync {

/// Values as the engine prints them; NULL is an empty optional.
using TextRow = std::vector<std::optional<std::string>>;
using TextTable = std::vector<TextRow>;

/// Receives a query's result as it arrives, so that a result of any size can be printed.
class TextSink {
 public:
  enum class Form : std::uint8_t {
    Text,
    Number,   ///< May also be NaN or an infinity, in the engine's spelling.
    Boolean,  ///< "true" or "false".
    Json,
  };
  struct Heading {
    std::string name;
    Form form = Form::Text;
  };

  virtual ~TextSink() = default;
  /// Called once, before any row.
  virtual void start(const std::vector<Heading>& headings) = 0;
  virtual void add(const TextRow& row) = 0;
};

}  // namespace martsync
