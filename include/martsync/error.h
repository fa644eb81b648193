#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <utility>

namespace martsync {

/// Every failure that martsync reports. No field may hold a password or a value under a mask.
struct Error : std::exception {
  enum class Cause : std::uint8_t {
    Failure,    ///< The run started and something failed or was refused: exit status 1.
    Usage,      ///< The command line or the project file is wrong: exit status 2.
    Cancelled,  ///< The user stopped the run.
  };
  enum class Retry : std::uint8_t {
    Never,
    Later,  ///< The fault can pass: a lost connection, a deadlock, a server that is starting.
    Now,    ///< The cause has been mended already.
  };

  explicit Error(std::string what_failed, std::string what_to_do = {})
      : message(std::move(what_failed)), hint(std::move(what_to_do)) {}

  static Error usage(std::string what_failed, std::string what_to_do = {}) {
    Error error(std::move(what_failed), std::move(what_to_do));
    error.cause = Cause::Usage;
    return error;
  }

  /// The same error, its message led by what it concerns: `shop.orders: ...`.
  [[nodiscard]] Error about(const std::string& subject) const {
    Error error = *this;
    error.message = subject + ": " + message;
    return error;
  }

  /// The message and the hint, as one line for people.
  [[nodiscard]] std::string text() const {
    if (hint.empty()) {
      return message;
    }
    return message + (message.ends_with('.') || message.ends_with('?') ? " " : ". ") + hint;
  }

  [[nodiscard]] const char* what() const noexcept override { return message.c_str(); }

  std::string message;  ///< What failed; names the table, column and key where there are any.
  std::string hint;     ///< What the user can do, as a sentence; may be empty.
  std::string code;     ///< The engine's own code, such as an SQLSTATE; may be empty.
  std::string step;     ///< What the run was doing, for the run log; may be empty.
  Cause cause = Cause::Failure;
  Retry retry = Retry::Never;
  /// The engine's message may quote a row's values, so it must not be shown for a table with masks.
  bool quotes_values = false;
  /// It would befall every other table too, as a lost connection or a full disk would.
  bool spreads = false;
};

}  // namespace martsync
