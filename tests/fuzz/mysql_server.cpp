// Stands in for mysql/connection.cpp and the client library's socket, with a server that sends the
// script.

#include <mysql.h>

#include "connectors/mysql/connection.h"
#include "judge.h"

namespace {

MYSQL* scripted_handle() {
  static st_mariadb_methods methods{.db_command = [](auto...) { return 0; }};
  static MYSQL handle{.methods = &methods};
  return &handle;
}

}  // namespace

extern "C" unsigned long mysql_net_read_packet(MYSQL* handle) {
  using martsync::fuzz::script;
  static std::vector<unsigned char> packet;  // Of just the size, so that no byte lies behind it.
  const std::string bytes = script.empty() ? "\376" : '\0' + script.front();
  if (!script.empty()) {
    script.pop_front();
  }
  packet = std::vector<unsigned char>(bytes.begin(), bytes.end());
  handle->net.read_pos = packet.data();
  return packet.size();
}

namespace martsync::mysql {

Connection::Connection(const ConnectionOptions& options)
    : options_(options), handle_(scripted_handle(), [](MYSQL*) {}) {}
Connection::~Connection() = default;

TextTable Connection::fetch(const std::string&) { return {}; }
bool Connection::is_mariadb() const { return true; }
unsigned long Connection::version() const { return 0; }
MYSQL* Connection::handle() { return handle_.get(); }
void Connection::expect_to_wait() {}
void Connection::fail(unsigned, const char*) { fuzz::no_server(); }
void Connection::abandon() noexcept {}

}  // namespace martsync::mysql
