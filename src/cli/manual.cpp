#include "cli/manual.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "data/sql_text.h"
#include "martsync/project.h"
#include "project/text_file.h"

namespace martsync::cli {
namespace {

/// No line of it is taken for a request, and an example can be copied into a shell.
std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char c : trimmed(text)) {
    escaped += c == '\\'   ? "\\e"
               : c == '-'  ? "\\-"
               : c == '\'' ? "\\(aq"
               : c == '\n' ? "\n\\&"
                           : std::string(1, c);
  }
  return escaped;
}

std::string roff_option(const CommandHelp::Option& option) {
  return fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(join(option.names)),
                     roff(option.placeholder), roff(option.description));
}

constexpr const char* completion_script = R"bash(_martsync() {{
  local typed=${{COMP_WORDS[COMP_CWORD]}} word words='{}'
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case $word in
{}      *) continue ;;
    esac
    [[ $typed == -* ]] || words=
    break
  done
  case ${{COMP_WORDS[COMP_CWORD-1]}} in
    --format | --log-format) words='text json' ;;&
    --format) [[ $word != query ]] || words+=' csv' ;;
    -c | --config) words= ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}}
complete -o default -F _martsync martsync
)bash";

std::string long_options(const CommandHelp& command) {
  std::string words;
  for (const CommandHelp::Option& option : command.options) {
    words += option.names.back().starts_with("--") ? " " + option.names.back() : "";
  }
  return words;
}

}  // namespace

std::string manual_page(const std::vector<CommandHelp>& commands) {
  const CommandHelp& program = commands.front();
  std::string page = fmt::format(
      ".TH MARTSYNC 1 \"\" \"martsync {}\"\n"
      ".SH NAME\nmartsync \\- keep a warehouse and its datamarts in step with live databases\n"
      ".SH SYNOPSIS\n.B martsync\n.I COMMAND\n[\\fIOPTIONS\\fR]\n"
      ".SH DESCRIPTION\n{}\n.PP\n.nf\n{}\n.fi\n.SH OPTIONS\n{}.SH COMMANDS\n",
      version(), roff(program.summary), roff(program.more), join(program.options, "", roff_option));
  for (const CommandHelp& command : commands | std::views::drop(1)) {
    page += fmt::format(".SS {}\n{}.\n", command.name, roff(command.summary));
    for (const CommandHelp::Option& option : command.options) {
      if (!std::ranges::contains(program.options, option.names, &CommandHelp::Option::names)) {
        page += roff_option(option);
      }
    }
    page += fmt::format(".PP\n.nf\n{}\n.fi\n", roff(command.more));
  }
  return page +
         ".SH SEE ALSO\nThe whole manual is in share/doc/martsync, where martsync is installed.\n";
}

std::string bash_completion(const std::vector<CommandHelp>& commands) {
  std::string first_words;
  std::string cases;
  for (const CommandHelp& command : commands | std::views::drop(1)) {
    first_words += " " + command.name;
    cases += fmt::format("      {}) words='{}' ;;\n", command.name, long_options(command));
  }
  return fmt::format(completion_script, first_words + long_options(commands.front()), cases);
}

}  // namespace martsync::cli
