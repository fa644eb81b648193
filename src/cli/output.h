#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

#include "martsync/error.h"

namespace martsync::cli {

enum class Style : std::uint8_t { Plain, Bold, Dim, Red, Green, Yellow, Cyan };

/// Thrown when the reader of a pipe has gone, which is no failure to report.
struct OutputClosed : std::exception {};

/// Buffered writing to a file descriptor that someone else owns. A failed write throws an Error.
class Output {
 public:
  /// `name` is what errors call it.
  Output(int descriptor, std::string name);

  void write(std::string_view text);
  void line(std::string_view text = {});
  void flush();

  /// Drops what is still in the buffer. True if that was everything ever written.
  bool take_back();

  [[nodiscard]] bool is_terminal() const { return is_terminal_; }
  /// Whether it is a terminal that obeys escape sequences.
  [[nodiscard]] bool can_redraw() const { return can_redraw_; }
  [[nodiscard]] std::size_t columns() const;

  /// `text` in `style` on a terminal, unless NO_COLOR is set; else as it is.
  [[nodiscard]] std::string paint(Style style, std::string_view text) const;

 private:
  int descriptor_;
  std::string name_;
  bool is_terminal_;
  bool can_redraw_;
  bool has_colour_;
  bool flushed_ = false;
  std::string buffer_;
};

/// The Error for a system call on `name` that has just failed.
Error write_error(const std::string& name);

}  // namespace martsync::cli
