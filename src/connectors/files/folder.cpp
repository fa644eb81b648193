#include "connectors/files/folder.h"

#include <fnmatch.h>

#include <algorithm>

#include "data/file_name.h"
#include "data/server_url.h"
#include "martsync/error.h"

namespace martsync::files {
namespace {

namespace fs = std::filesystem;

/// `**` stands for any folders, and a folder for all that is in it.
bool fits(fs::path::iterator glob, const fs::path::iterator& glob_end, fs::path::iterator name,
          const fs::path::iterator& name_end) {
  for (; glob != glob_end && !glob->empty(); ++glob, ++name) {
    if (name == name_end) {
      return false;
    }
    if (*glob == "**") {
      return fits(std::next(glob), glob_end, name, name_end) ||
             fits(glob, glob_end, std::next(name), name_end);
    }
    if (*glob != *name && fnmatch(glob->c_str(), name->c_str(), 0) != 0) {
      return false;
    }
  }
  return true;
}

}  // namespace

Folder::Folder(const fs::path& address) {
  try {
    if (fs::is_regular_file(address)) {
      paths_.push_back(address.filename());
      return;
    }
    // A folder that cannot be listed is an error: its files must not seem to be gone.
    for (fs::recursive_directory_iterator entry(address,
                                                fs::directory_options::follow_directory_symlink);
         entry != fs::end(entry); ++entry) {
      const std::string name = entry->path().filename();
      if (name.starts_with('.') || name.starts_with("~$") || name == "lost+found" ||
          name == "__MACOSX" || name == "_temporary" || name == "_delta_log") {
        entry.disable_recursion_pending();
      } else if (entry->is_regular_file() || !entry->exists()) {
        paths_.push_back(entry->path().lexically_relative(address));
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw Error("its files cannot be listed: " + error.code().message());
  }
  std::ranges::sort(paths_);
}

fs::path Folder::root_of(const fs::path& address) {
  return fs::is_regular_file(address) ? address.parent_path() : address;
}

std::vector<std::string> Folder::matching(const FileSettings& settings) const {
  std::vector<std::string> found;
  for (const std::string& path : paths_) {
    const fs::path name = path;
    if (std::ranges::any_of(settings.files, [&](const std::string& text) {
          const fs::path glob = fs::path(text).lexically_normal();
          // `sales/*` does not mean the README there, but `*.txt` means what it says.
          const bool is_data = FileName(path).format || settings.format ||
                               (!text.ends_with('*') &&
                                fnmatch(glob.filename().c_str(), name.filename().c_str(), 0) == 0);
          return is_data && fits(glob.begin(), glob.end(), name.begin(), name.end());
        })) {
      found.push_back(path);
    }
  }
  return found;
}

TableName table_of(const std::string& path) {
  std::string schema = fs::path(path).parent_path();
  std::ranges::replace(schema, '/', '_');
  return {schema.empty() ? top_schema : schema, FileName(path).stem};
}

std::map<std::string, std::optional<std::string>> partition_of(const std::string& path) {
  std::map<std::string, std::optional<std::string>> columns;
  for (const std::string folder : fs::path(path).parent_path()) {
    if (const std::size_t equals = folder.find('='); equals > 0 && equals != std::string::npos) {
      const std::string value = folder.substr(equals + 1);
      columns[lower_case(folder.substr(0, equals))] =
          value == "NULL" || value == "__HIVE_DEFAULT_PARTITION__"
              ? std::nullopt
              : std::optional(url_unescaped(value));
    }
  }
  return columns;
}

}  // namespace martsync::files
