#include "data/dataset_name.h"

#include <map>

#include "data/digest.h"
#include "data/server_url.h"

namespace martsync {

DatasetName::DatasetName(const Url& url, const TableName& table) : name(table.text()) {
  if (!url.is_server()) {
    // A connection string says too much, and in no form that tools agree on.
    space = url.scheme + ":" + (url.scheme == "odbc" ? digest(url.shown) : url.address);
    return;
  }
  static const std::map<std::string, std::pair<std::string, std::string>> schemes_and_ports{
      {"postgres", {"postgres", ":5432"}},
      {"mysql", {"mysql", ":3306"}},
      {"sqlserver", {"mssql", ":1433"}}};
  const auto& [scheme, port] = schemes_and_ports.at(url.scheme);
  const std::string hosts = ServerUrl::parse(url.address).hosts;
  const bool has_port = hosts.contains(':') && !hosts.ends_with(']');
  space = scheme + "://" + (hosts.empty() ? "localhost" : hosts) + (has_port ? "" : port);
  if (url.scheme != "mysql") {
    name = url.database_name() + "." + name;
  }
}

}  // namespace martsync
