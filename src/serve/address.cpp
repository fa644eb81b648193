#include "serve/address.h"

#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include "data/json.h"
#include "report/text_forms.h"

namespace martsync {
namespace {

std::filesystem::path address_path(const ProjectSettings& project) {
  const Url& warehouse = project.warehouse;
  if (warehouse.is_server() || warehouse.is_in_memory()) {
    return local_path(project.file, "serve");
  }
  return std::filesystem::weakly_canonical(warehouse.address).string() + ".serve";
}

}  // namespace

std::optional<ServeAddress> ServeAddress::find(const ProjectSettings& project) {
  const std::filesystem::path path = address_path(project);
  // One that was killed leaves its file, and its port to whoever comes next.
  struct stat facts{};
  if (stat(path.c_str(), &facts) != 0 || (facts.st_mode & 077) != 0 || !LockedFile::is_held(path)) {
    return std::nullopt;
  }
  const nlohmann::json json = read_local(path);
  if (!json.contains("token")) {
    return std::nullopt;
  }
  return ServeAddress{json.at("host"), json.at("port"), json.at("token"),
                      json.at("holds_warehouse")};
}

ServeClaim::ServeClaim(const ProjectSettings& project)
    : path_(address_path(project)), file_(path_, false) {
  if (!file_.held()) {
    throw Error("another martsync serve runs this project or warehouse, as the process " +
                    read_local(path_).value("pid", nlohmann::json("that is starting")).dump(),
                "Stop it first, or send it SIGHUP to have it read the project file again.");
  }
  file_.write(json_text({{"pid", getpid()}}));
}

ServeClaim::~ServeClaim() {
  std::error_code gone;
  std::filesystem::remove(path_, gone);
}

void ServeClaim::publish(const ServeAddress& address) {
  file_.write(json_text({{"pid", getpid()},
                         {"host", address.host},
                         {"port", address.port},
                         {"token", address.token},
                         {"holds_warehouse", address.holds_warehouse}}));
}

std::string serve_token(const ProjectSettings& project) {
  std::string token = project.serve.token;
  if (token.empty() && !(std::ifstream(token_path(project)) >> token)) {
    token = random_hex(24);
    write_local(token_path(project), token + "\n");
  }
  return token;
}

std::filesystem::path token_path(const ProjectSettings& project) {
  return local_path(project.file, "token");
}

}  // namespace martsync
