#include "cli/docs.h"

#include <fstream>
#include <sstream>

#include "cli/display_text.h"
#include "cli/output_file.h"

namespace martsync::cli {
namespace {

void refuse_to_replace(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  if (std::filesystem::exists(file) && !DictionarySite::is_own(text.view())) {
    throw Error::usage(file.string() + " is there already, and martsync did not write it",
                       "Name another folder: martsync docs DIR");
  }
}

}  // namespace

bool run_docs(const Invocation& call) {
  const std::filesystem::path folder = call.arguments.docs_folder;
  const std::vector<std::string> files{folder / "index.html", folder / "dictionary.json"};
  std::ranges::for_each(files, refuse_to_replace);
  const DictionarySite site = call.project().docs();
  if (std::error_code fault; !std::filesystem::create_directories(folder, fault) && fault) {
    throw Error::usage("cannot make the folder " + folder.string() + ": " + fault.message());
  }
  for (const std::string& name : files) {
    OutputFile file(name);
    file.output().write(name == files.front() ? site.html : site.json);
    file.commit();
  }
  if (!site.errors.empty()) {
    call.console.log("Wrote " + files.front());
    return call.show(Report<TableStatus>{.errors = site.errors});
  }
  call.out().line(call.wants_json() ? lines_as_json("files", files)
                                    : printable("Wrote " + files.front() + " and " + files.back()));
  return true;
}

}  // namespace martsync::cli
