#include "cli/arguments.h"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <array>
#include <ranges>

#include "data/names.h"
#include "data/server_url.h"
#include "martsync/error.h"
#include "martsync/project.h"
#include "project/quantities.h"

namespace martsync::cli {
namespace {

constexpr const char* overview = R"(Getting started:
  martsync demo                              see it work on a sample shop
  martsync sync --from shop.db               copy a database, with no project file
  martsync init postgres://etl@host/shop     start a project, then: martsync sync

Results go to standard output, progress and errors to standard error.
Exit status: 0 all done, 1 something failed or was refused, 2 could not start.
For a command's options and examples: martsync COMMAND --help)";

bool is_url(const std::string& word) { return word.contains("://"); }

Format read_format(const std::string& name) {
  if (name == "text") {
    return Format::Text;
  }
  if (name == "json") {
    return Format::Json;
  }
  if (name == "csv") {
    return Format::Csv;
  }
  throw Error::usage(
      "there is no format " + name + ": --format is text or json, and for query also csv",
      name == "parquet" ? "For Parquet, use query --output FILE.parquet." : "");
}

double read_tolerance(const std::string& text) {
  if (const auto share = parse_share(text)) {
    return *share;
  }
  throw Error::usage("--tolerance must be a percentage from 0% to 100%, such as 0.001%");
}

/// The commands and their options, bound to one Arguments.
class Grammar {
 public:
  Grammar() {
    app_.get_formatter()->column_width(24);
    app_.get_formatter()->label("SUBCOMMAND", "COMMAND");
    app_.get_formatter()->label("Positionals", "Arguments");
    // CLI11's own complaint about extra words would quote them, and one may be a URL.
    app_.allow_extras()->require_subcommand(0, 1)->group("Commands")->footer(overview);
    app_.set_help_flag("-h,--help", "Show this help");
    app_.set_version_flag("--version", "martsync " + std::string(version()), "Show the version");
    add_shared_options(app_);
    add_first_steps();
    add_syncs();
    add_push();
    add_detach();
    add_readers();
    add_unattended();
    add_descriptions();
    for (CLI::App* command : app_.get_subcommands({})) {
      add_shared_options(*command);
    }
  }

  [[nodiscard]] const CLI::App& app() const { return app_; }

  Arguments parse(std::vector<std::string> words) {
    std::ranges::reverse(words);
    try {
      app_.parse(words);
    } catch (const CLI::CallForHelp&) {
      refuse_extras();
      return {.help = app_.help()};
    } catch (const CLI::CallForVersion& version) {
      return {.help = version.what() + std::string("\n")};
    } catch (const CLI::ParseError& fault) {
      refuse_extras();
      throw Error::usage(is_url(fault.what()) ? "a URL is out of place" : fault.what(), see_help());
    }
    refuse_extras();
    if (arguments_.command == Command::Help) {
      throw Error::usage("no command was given", "Try martsync demo, or see martsync --help.");
    }
    return arguments_;
  }

 private:
  CLI::App& add_command(Command command, const char* name, const char* summary, const char* more) {
    return *app_.add_subcommand(name, summary)
                ->footer(more)
                ->preparse_callback([this, command](std::size_t) { arguments_.command = command; });
  }

  /// An empty value is refused, since it is most often a shell variable that was not set.
  static CLI::Option* add_text(CLI::App& app, const std::string& name, std::string& target,
                               const char* placeholder, const char* description) {
    const auto store = [&target, name](const std::string& text) {
      if (text.empty()) {
        throw Error::usage(name + " is empty");
      }
      target = text;
    };
    return app.add_option_function<std::string>(name, store, description)->option_text(placeholder);
  }

  void add_shared_options(CLI::App& app) {
    add_text(app, "-c,--config", arguments_.config, "FILE",
             "The project file (default: martsync.yaml)");
    app.add_option_function<std::string>(
           "--format", [this](const std::string& name) { arguments_.format = read_format(name); },
           app.get_name() == "query" ? "text (default), json or csv" : "text (default) or json")
        ->option_text("FORMAT");
    // The console reads this one by itself, so that a mistake here is logged in that form too.
    app.add_option_function<std::string>(
           "--log-format",
           [](const std::string& name) {
             if (name != "text" && name != "json") {
               throw Error::usage("--log-format is text or json");
             }
           },
           "For standard error: text (default) or json")
        ->option_text("FORMAT");
  }

  void add_urls(CLI::App& command) {
    add_text(command, "--from", arguments_.from, "URL", "Use this source and no project file");
    add_text(command, "--to", arguments_.to, "URL",
             "With --from: the warehouse (default: warehouse.duckdb)");
  }

  void add_names(CLI::App& command) {
    command
        .add_option("NAME", arguments_.names,
                    "Tables and models: a.*, NAME+ or +NAME (default: all)")
        ->option_text("...");
    add_urls(command);
  }

  void add_first_steps() {
    CLI::App& demo =
        add_command(Command::Demo, "demo", "Make a sample shop, sync it, change it and sync again",
                    R"(It needs no server, and replaces no files but those of an earlier demo.

Examples:
  martsync demo
  martsync demo /tmp/shop)");
    add_text(demo, "DIR", arguments_.folder, " ", "Where to put it (default: martsync-demo)");

    CLI::App& init =
        add_command(Command::Init, "init", "Write a project file for a source",
                    R"(A password goes into the file as ${VAR}, and its value into .env.

Examples:
  martsync init shop.db
  martsync init postgres://etl@db/shop --to postgres://etl@dw/dw)");
    add_text(init, "URL", arguments_.from, " ", "The source: a database or a folder")->required();
    add_text(init, "--to", arguments_.to, "URL", "The warehouse (default: warehouse.duckdb)");

    CLI::App& check = add_command(Command::Check, "check", "Try every connection and permission",
                                  R"(Examples:
  martsync check
  martsync check --alerts
  martsync check --from postgres://etl@db/shop)");
    add_urls(check);
    check.add_flag("--alerts", arguments_.alerts, "Also send a trial by email and to each webhook");
  }

  void add_syncs() {
    CLI::App& plan =
        add_command(Command::Plan, "plan", "Show what sync would do, and change nothing",
                    R"(Examples:
  martsync plan
  martsync plan 'shop.order*' --format json)");
    add_names(plan);
    plan.add_flag("--full", arguments_.full, "Plan a sync --full");
    plan.add_flag("--accept-columns", arguments_.accept_columns, "Plan a sync --accept-columns");

    CLI::App& sync =
        add_command(Command::Sync, "sync", "Bring the warehouse up to date",
                    R"(A URL is postgres://USER@HOST/DATABASE, mysql://USER@HOST/DATABASE,
sqlite:PATH, duckdb:PATH, file:FOLDER, or the path of a folder, a data file,
or a .db, .sqlite or .duckdb file.

Examples:
  martsync sync
  martsync sync shop.orders --full
  martsync sync --from shop.db --to shop.duckdb
  martsync sync --from 'postgres://etl:${PASSWORD}@db/shop')");
    add_names(sync);
    sync.add_flag("--full", arguments_.full, "Reload, keeping the earlier copy for rollback");
    sync.add_flag("--allow-deletes", arguments_.allow_deletes,
                  "Delete more than max_deletes allows");
    sync.add_flag("--accept-columns", arguments_.accept_columns,
                  "Copy the new columns that masked tables hold back");

    CLI::App& verify =
        add_command(Command::Verify, "verify", "Compare the warehouse with its sources",
                    R"(The exit status is 1 if a table differs and was not repaired.

Examples:
  martsync verify
  martsync verify --counts --tolerance 0.1%
  martsync verify shop.orders --repair)");
    add_names(verify);
    CLI::Option* counts = verify.add_flag("--counts", arguments_.counts, "Compare row counts only");
    verify
        .add_option_function<std::string>(
            "--tolerance",
            [this](const std::string& text) { arguments_.tolerance = read_tolerance(text); },
            "With --counts: the gap to accept (default: 0.001%)")
        ->option_text("PERCENT")
        ->needs(counts);
    CLI::Option* repair =
        verify.add_flag("--repair", arguments_.repair, "Mend the rows that differ");
    verify
        .add_flag("--allow-deletes", arguments_.allow_deletes,
                  "With --repair: delete more than max_deletes allows")
        ->option_text(" ")
        ->needs(repair);

    CLI::App& rollback = add_command(Command::Rollback, "rollback",
                                     "Put a table back as it was before its last reload",
                                     R"(Example:
  martsync rollback shop.orders)");
    rollback
        .add_option_function<std::string>(
            "NAME", [this](const std::string& name) { arguments_.names = {name}; }, "The table")
        ->option_text(" ")
        ->required();
  }

  void add_push() {
    CLI::App& push = add_command(
        Command::Push, "push", "Write rows to a push table, by their keys",
        R"(The file is CSV, JSON Lines or Parquet. A row whose _delete is true removes its key.

Examples:
  martsync push till.sales sales.csv
  export-sales | martsync push till.sales -)");
    push.add_option_function<std::string>(
            "NAME", [this](const std::string& name) { arguments_.names = {name}; }, "The table")
        ->option_text(" ")
        ->required();
    add_text(push, "FILE", arguments_.pushed, " ", "The rows, or - for standard input")->required();
  }

  void add_detach() {
    CLI::App& detach =
        add_command(Command::Detach, "detach", "Remove all that martsync put in a source",
                    R"(That is the slot and publication of changes: log, and the triggers and tables
of changes: trigger. The copies stay. A sync that needs them makes them again.

Example:
  martsync detach shop)");
    detach
        .add_option_function<std::string>(
            "SOURCE", [this](const std::string& name) { arguments_.names = {name}; },
            "The source's name in the project")
        ->option_text(" ")
        ->required();
    detach.add_flag("--all", arguments_.every_project, "Also what other projects put there");
  }

  void add_readers() {
    add_command(Command::Test, "test", "Run the models' tests on the rows that they give",
                R"(It reads no source, and leaves the warehouse as it is.
Examples:
  martsync test
  martsync test mart.dim_customer)")
        .add_option("NAME", arguments_.names, "Models (default: all)")
        ->option_text("...");

    constexpr const char* warehouse = "Use this warehouse and no project file";
    CLI::App& query =
        add_command(Command::Query, "query", "Read the warehouse with SQL",
                    R"(In CSV, NULL is an empty field and empty text is "". Text that a spreadsheet
would run as a formula gets an apostrophe before it, unless --verbatim is given.

Examples:
  martsync query 'select count(*) from shop.orders'
  martsync query 'select * from shop.orders' --output orders.parquet
  martsync query --to shop.duckdb --format csv 'select * from shop.orders')");
    add_text(query, "SQL", arguments_.sql, " ", "One statement, in the warehouse's SQL")
        ->required();
    add_text(query, "--to", arguments_.to, "URL", warehouse);
    add_text(query, "-o,--output", arguments_.output, "FILE",
             "Write a .csv, .json, .parquet or .txt file");
    query.add_flag("--verbatim", arguments_.verbatim, "In CSV, leave formulas as they are");

    CLI::App& status = add_command(
        Command::Status, "status", "Show each table's last success, rows, lag and last error",
        R"(It reads the warehouse, and asks each source that is followed how much log it holds.

Examples:
  martsync status
  martsync status --to shop.duckdb --format json)");
    add_text(status, "--to", arguments_.to, "URL", warehouse);
  }

  void add_unattended() {
    add_command(Command::Serve, "serve", "Run the schedules, send alerts and serve the dashboard",
                R"(It runs until SIGTERM or Ctrl-C. SIGHUP has it read the project file again.

Examples:
  martsync serve
  martsync serve -c /var/lib/martsync/martsync.yaml --log-format json)");

    CLI::App& docs =
        add_command(Command::Docs, "docs", "Write the data dictionary, with lineage",
                    R"(It writes index.html, which needs no server, and the same as dictionary.json.

Examples:
  martsync docs
  martsync docs /var/www/dictionary)");
    add_text(docs, "DIR", arguments_.docs_folder, " ", "Where to put it (default: martsync-docs)");
    add_urls(docs);
  }

  void add_descriptions() {
    add_command(Command::Schema, "schema", "Print the JSON Schema of the project file, for editors",
                "Example:\n  martsync schema > martsync.schema.json");
    add_command(Command::Manual, "manual", "Print the manual page",
                "Example:\n  martsync manual | man -l -");
    add_command(Command::Completion, "completion",
                "Print the script that completes commands in bash",
                "Example:\n  source <(martsync completion)");
  }

  [[nodiscard]] const CLI::App& chosen() const {
    const std::vector<CLI::App*> commands = app_.get_subcommands();
    return commands.empty() ? app_ : *commands.front();
  }

  [[nodiscard]] std::string see_help() const {
    return "See martsync " + (&chosen() == &app_ ? "" : chosen().get_name() + " ") + "--help.";
  }

  void refuse_extras() const {
    std::vector<std::string> extras = app_.remaining(true);
    std::erase(extras, "--");
    if (extras.empty()) {
      return;
    }
    const std::string& word = extras.front();
    if (word.starts_with('-')) {
      throw unknown_option(word.substr(0, word.find('=')));
    }
    if (&chosen() == &app_) {
      throw unknown_command(word);
    }
    throw Error::usage("too many arguments for " + chosen().get_name(),
                       "Put quotes around one that has spaces in it. " + see_help());
  }

  [[nodiscard]] Error unknown_option(const std::string& word) const {
    std::vector<std::string> known;
    for (const CLI::Option* option : chosen().get_options()) {
      for (const std::string& name : option->get_lnames()) {
        known.push_back("--" + name);
      }
    }
    if (std::ranges::contains(known, word)) {
      return Error::usage(word + " must come after " + chosen().get_name(), see_help());
    }
    return Error::usage("unknown option" + (may_hold_password(word) ? "" : " " + word),
                        did_you_mean(word, known) + " " + see_help());
  }

  [[nodiscard]] Error unknown_command(const std::string& word) const {
    if (may_hold_password(word)) {
      return Error::usage("unknown command", see_help());
    }
    std::vector<std::string> known;
    for (const CLI::App* command : app_.get_subcommands({})) {
      known.push_back(command->get_name());
    }
    return Error::usage("unknown command " + word, did_you_mean(word, known));
  }

  Arguments arguments_;
  CLI::App app_{"martsync keeps a warehouse an exact copy of live databases.\n", "martsync"};
};

CommandHelp help_of(const CLI::App& command) {
  CommandHelp help{command.get_name(), command.get_description(), command.get_footer()};
  for (const CLI::Option* option : command.get_options()) {
    CommandHelp::Option& described = help.options.emplace_back();
    for (const auto part : std::views::split(option->get_name(false, true), ',')) {
      described.names.emplace_back(std::string_view(part));
    }
    if (option->get_positional()) {
      described.names = {option->get_name(true)};
    } else if (option->get_expected_max() > 0 && option->get_items_expected_min() > 0) {
      described.placeholder = option->get_option_text();
    }
    described.description = option->get_description();
  }
  return help;
}

void check_combination(const Arguments& arguments) {
  const Command command = arguments.command;
  if (std::ranges::any_of(arguments.names, is_url) || is_url(arguments.config) ||
      is_url(arguments.output) || is_url(arguments.pushed) || is_url(arguments.folder) ||
      is_url(arguments.docs_folder)) {
    throw Error::usage("a URL is out of place",
                       "A source goes after --from, and a warehouse after --to.");
  }
  if (arguments.format == Format::Csv && command != Command::Query) {
    throw Error::usage("--format csv is for query alone", "Use --format json.");
  }
  if (!arguments.config.empty() && command == Command::Demo) {
    throw Error::usage("demo makes its own project, so it takes no -c", "Name a folder: demo DIR");
  }
  if (arguments.to.empty() && arguments.from.empty()) {
    return;
  }
  if (!arguments.config.empty() && command != Command::Init) {
    throw Error::usage("--from and --to take the place of a project file",
                       "Give them or -c, not both.");
  }
  if (arguments.from.empty() && command != Command::Query && command != Command::Status) {
    throw Error::usage("--to needs --from", "A project names its warehouse in its file.");
  }
}

}  // namespace

Arguments parse_arguments(std::vector<std::string> words) {
  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  // CLI11 would fill an empty `--to=` from the next word.
  for (const std::string& word : words) {
    if (word.starts_with("--") && word.find('=') == word.size() - 1) {
      throw Error::usage(word + " has no value");
    }
  }
  Arguments arguments = Grammar().parse(std::move(words));
  check_combination(arguments);
  return arguments;
}

std::vector<CommandHelp> describe_commands() {
  const Grammar grammar;
  std::vector<CommandHelp> all{help_of(grammar.app())};
  for (const CLI::App* command : grammar.app().get_subcommands({})) {
    all.push_back(help_of(*command));
  }
  return all;
}

bool asks_for_json(const std::vector<std::string>& words, const std::string& option) {
  const std::array<std::string, 2> apart{option, "json"};
  return std::ranges::contains(words, option + "=json") ||
         !std::ranges::search(words, apart).empty();
}

}  // namespace martsync::cli
