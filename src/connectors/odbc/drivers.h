#pragma once

#include <string_view>

#include "connectors/odbc/connection.h"

namespace martsync::odbc {

/// What ODBC leaves to each engine and its driver. In an expression, `{}` is a column.
struct Driver {
  std::string_view engine;  ///< The start of SQL_DBMS_NAME, in lower case.
  /// Added to a connection string that lacks them: they make the driver stream, and alter no value.
  std::string_view settings{};
  std::string_view session{};         ///< Run on connecting.
  std::string_view default_schema{};  ///< A SELECT; without one, it is the user's name.
  std::string_view system_schemas{};  ///< In lower case, with spaces between them.
  /// Whether a transaction at this level sees one instant, and blocks no writer.
  bool has_snapshots = false;
  SQLUINTEGER isolation = SQL_TXN_READ_COMMITTED;
  std::string_view first_read{};  ///< Starts that snapshot, where the transaction's start does not.
  /// A SELECT of the primary key of the table `{}`, where the driver gets that wrong.
  std::string_view primary_key{};
  /// A SELECT of the names of indexes that cover only some rows, which the driver does not tell.
  std::string_view partial_indexes{};
  /// Reads a date or a time as text, where the driver would bend it to fit ODBC's structures.
  std::string_view time_as_text{};
  /// Reads any value as exact text, where a column's type does not bind its cells.
  std::string_view cell_as_text{};
  /// There, a SELECT of the type of the first value of the column `{0}` in `{1}`.
  std::string_view first_cell_type{};
  std::string_view time_literal = "{{ts '{}'}}";
};

/// The entry for an engine or a driver of this name, or one that assumes only what ODBC promises.
const Driver& driver_for(std::string_view name);

/// Whether the driver has only ODBC's narrow functions, which the driver manager would feed
/// Latin-1.
bool is_narrow(const Connection& connection);

}  // namespace martsync::odbc
