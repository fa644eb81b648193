#include "cli/init.h"

#include <fmt/format.h>

#include <cctype>

#include "cli/display_text.h"
#include "cli/next_steps.h"
#include "cli/output_file.h"
#include "data/connection_string.h"
#include "data/server_url.h"
#include "project/source_options.h"
#include "project/text_file.h"
#include "project/variables.h"

namespace martsync::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* project_template =
    R"(# `martsync sync` copies every table of each source and keeps the copies exact.
# Paths are relative to this file. Variables come from the environment or .env.

sources:
  {name}:
    url: {source}
    # exclude: [audit_*]          # or include: [...]

warehouse: {warehouse}

# Settings only: a table that is not named here is still synced.
# tables:
#   {example}:
#     history: true               # keep every version of every row
#     where: country <> 'XX'      # in the source's SQL
#     exclude_columns: [password_hash]
#     mask: {{phone: partial}}      # or hash, redact, nullify, email
#     max_deletes: 20%            # refuse a run that deletes more; 5% by default
)";

std::string yaml_text(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-./:@%?&=${}").contains(c);
  };
  const bool plain = std::ranges::all_of(text, is_plain) && text.find_first_of("-:@%?&{}") != 0 &&
                     !text.ends_with(':') && lower_case(text) != "null";
  return plain ? text : json_string(text);
}

std::string variable_name(const std::string& words) {
  std::string name;
  for (const unsigned char c : words) {
    name += std::isalnum(c) != 0 ? static_cast<char>(std::toupper(c)) : '_';
  }
  return std::isdigit(static_cast<unsigned char>(name.front())) != 0 ? "_" + name : name;
}

/// Turns URLs from the command line into URLs for a project file in `folder`.
class UrlWriter {
 public:
  explicit UrlWriter(const fs::path& folder) : folder_(folder), variables_(folder) {}

  /// A variable in the place of a password need not be set yet, so only a whole URL is looked up.
  Url read(const std::string& typed, decltype(source_url)* parse) {
    return parse(Variables::is_reference(typed) ? variables_.expand(typed) : typed, {});
  }

  /// The names of its variables start with `owner`.
  std::string write(const std::string& typed, const Url& url, const std::string& owner) {
    if (Variables::is_reference(typed)) {
      return typed;
    }
    if (url.scheme == "odbc") {
      ConnectionString settings = ConnectionString::parse(url.address);
      for (ConnectionString::Setting& setting : settings.settings) {
        if (setting.is_secret()) {
          hide(setting.value, setting.value, owner + "_" + setting.name);
        }
      }
      return "odbc:" + settings.text();
    }
    if (!url.is_server()) {
      const bool as_typed = folder_.empty() || url.address == ":memory:";
      return as_typed ? typed : url.scheme + ":" + url.address;
    }
    ServerUrl server = ServerUrl::parse(trimmed(typed));
    if (server.password) {
      hide(*server.password, url_unescaped(*server.password), owner + "_password");
    }
    for (ServerUrl::Parameter& parameter : server.parameters) {
      if (parameter.is_secret()) {
        hide(parameter.value, url_unescaped(parameter.value), owner + "_" + parameter.name);
      }
    }
    return server.text();
  }

  /// Adds the passwords to `.env`, and returns the names of their variables.
  std::vector<std::string> save_passwords() {
    std::vector<std::string> names;
    if (passwords_.empty()) {
      return names;
    }
    std::string text = fs::exists(env_file()) ? read_text_file(env_file()) : "";
    text += text.empty() || text.ends_with('\n') ? "" : "\n";
    for (const auto& [name, password] : passwords_) {
      const std::string definition = Variables::definition(name, password);
      text += text.ends_with("\n" + definition) || text.starts_with(definition) ? "" : definition;
      names.push_back(name);
    }
    OutputFile file(env_file(), OutputFile::Readers::Owner);
    file.output().write(text);
    file.commit();
    return names;
  }

  [[nodiscard]] const fs::path& env_file() const { return variables_.file(); }

 private:
  /// Puts a variable in the place of `secret`, which stands for `password`.
  void hide(std::string& secret, const std::string& password, const std::string& words) {
    if (secret.empty() || Variables::is_reference(secret)) {
      return;
    }
    std::string name = variable_name(words);
    for (int number = 2;
         passwords_.contains(name) || variables_.find(name).value_or(password) != password;
         ++number) {
      name = fmt::format("{}_{}", variable_name(words), number);
    }
    passwords_[name] = password;
    secret = "${" + name + "}";
  }

  fs::path folder_;
  Variables variables_;
  std::map<std::string, std::string> passwords_;
};

std::string source_name(const Url& source) {
  const std::string name = default_source_name(source);
  const bool reserved =
      lower_case(name) == "martsync" || lower_case(name) == ProjectSettings().staging;
  return reserved ? "source" : name;
}

}  // namespace

void run_init(const Invocation& call) {
  const Arguments& arguments = call.arguments;
  const fs::path path = arguments.project_file();
  if (std::error_code ignored; fs::exists(fs::symlink_status(path, ignored))) {
    throw Error::usage(path.string() + " already exists",
                       "Edit it, or name another file with -c FILE.");
  }
  UrlWriter urls(path.parent_path());
  const Url source = urls.read(arguments.from, source_url);
  const std::string name = source_name(source);
  const std::string source_text = urls.write(arguments.from, source, name);
  const std::string warehouse_text =
      arguments.to.empty()
          ? "warehouse.duckdb"
          : urls.write(arguments.to, urls.read(arguments.to, warehouse_url), "warehouse");

  fs::create_directories(fs::absolute(path).parent_path());
  OutputFile file(path);
  file.output().write(fmt::format(project_template, fmt::arg("name", yaml_text(name)),
                                  fmt::arg("source", yaml_text(source_text)),
                                  fmt::arg("warehouse", yaml_text(warehouse_text)),
                                  fmt::arg("example", yaml_text(name + ".customers"))));
  const std::vector<std::string> variables = urls.save_passwords();
  file.commit();

  Output& out = call.out();
  std::vector<std::string> files{path.string()};
  if (!variables.empty()) {
    files.push_back(urls.env_file().string());
  }
  if (call.wants_json()) {
    out.line(lines_as_json("files", files));
    return;
  }
  out.line("Wrote " + printable(path.string()) + " for the source " + printable(name) + ".");
  if (!variables.empty()) {
    out.line(fmt::format("Saved {} in {}, which only you can read. Keep it out of version control.",
                         fmt::join(variables, " and "), printable(files.back())));
  }
  out.line("\nNext, try the connections and then copy the tables:");
  out.line("  " + out.paint(Style::Cyan, command_line("check", arguments)));
  out.line("  " + out.paint(Style::Cyan, command_line("sync", arguments)));
}

}  // namespace martsync::cli
