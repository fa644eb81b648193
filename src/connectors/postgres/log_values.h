#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "connectors/postgres/connection.h"
#include "data/type.h"

/// The log has each value in its type's binary form, where a snapshot casts it as `as_sent` says.
namespace martsync::postgres {

/// What turns the one into the other.
enum class Conversion : std::uint8_t {
  None,
  DropVersion,  ///< Its first byte says how the text after it is written.
  PrintNumber,
  ByServer,  ///< Only the server can: the row is read again.
};

struct LoggedType {
  std::string send;  ///< Its send function, which a domain shares with its base type.
  bool is_built_in = false;
  std::string element_send;  ///< Of an array.
  Oid array = 0;             ///< The type of an array of it, if there is one.
};

/// Asks the server about each type once.
class LoggedTypes {
 public:
  explicit LoggedTypes(Connection& connection) : connection_(connection) {}
  const LoggedType& of(Oid oid);

 private:
  Connection& connection_;
  std::map<Oid, LoggedType> types_;
};

Conversion conversion(const LoggedType& type, const Column& column);

/// Appends `value`, converted, as a field of binary COPY.
void put_field(std::string& row, std::string_view value, Conversion how);

}  // namespace martsync::postgres
