#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace martsync::cli {

enum class Command : std::uint8_t {
  Help,
  Demo,
  Init,
  Check,
  Plan,
  Sync,
  Verify,
  Rollback,
  Push,
  Detach,
  Test,
  Query,
  Serve,
  Docs,
  Status,
  Schema,
  Manual,
  Completion
};
enum class Format : std::uint8_t { Text, Json, Csv };

/// A command line that makes sense. No text that the user gave is empty.
struct Arguments {
  Command command = Command::Help;
  std::string help;  ///< For Command::Help: what to print.

  std::string config;  ///< As typed after -c; empty if there was none.
  Format format = Format::Text;
  std::string from;  ///< Also the URL of `init`.
  std::string to;

  std::vector<std::string> names;
  bool full = false;
  bool allow_deletes = false;
  bool accept_columns = false;
  bool counts = false;
  std::optional<double> tolerance;
  bool repair = false;
  bool alerts = false;
  bool every_project = false;

  std::string pushed;  ///< A file, or - for standard input.

  std::string sql;
  std::string output;
  bool verbatim = false;

  std::string folder = "martsync-demo";
  std::string docs_folder = "martsync-docs";

  [[nodiscard]] std::string project_file() const {
    return config.empty() ? "martsync.yaml" : config;
  }
};

/// What `--help` says of the program, or of one command.
struct CommandHelp {
  struct Option {
    std::vector<std::string> names;  ///< With their dashes; or the one name of an argument.
    std::string placeholder;         ///< Empty unless it is an option that takes a value.
    std::string description;
  };
  std::string name;
  std::string summary;
  std::string more;
  std::vector<Option> options{};
};

/// The program first, and then each command.
std::vector<CommandHelp> describe_commands();

/// Reads the words after the program's name. Throws a usage Error that quotes no password.
Arguments parse_arguments(std::vector<std::string> words);

/// Whether the words give `option` the value json, even if they make no sense otherwise.
bool asks_for_json(const std::vector<std::string>& words, const std::string& option);

}  // namespace martsync::cli
