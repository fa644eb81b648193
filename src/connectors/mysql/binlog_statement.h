#pragma once

#include <cstdint>
#include <string>

#include "connectors/mysql/binlog_stream.h"
#include "connectors/mysql/words.h"
#include "data/names.h"

namespace martsync::mysql {

/// A statement that the log has as text. That may hold values under a mask, so it is never shown.
class LoggedStatement {
 public:
  enum class Effect : std::uint8_t {
    None,
    Undoes,  ///< Rows that were logged before it in its transaction.
    XaStart,
    XaEnd,
    XaCommit,
    XaRollback,
    Truncates,  ///< A table that it names.
    Redefines,  ///< The tables that it names.
    Writes,     ///< Rows, in any table; so may any statement that is not known.
  };

  explicit LoggedStatement(const LogEvent& event);

  [[nodiscard]] Effect effect() const { return effect_; }
  /// In doubt, it does.
  [[nodiscard]] bool names(const TableName& table) const;
  /// One word for the transaction of an XA statement.
  [[nodiscard]] const std::string& xid() const { return xid_; }

 private:
  Effect classify();
  Effect classify_definition(std::size_t start);

  std::string database_;  ///< That of a name with none.
  Words words_{""};
  Effect effect_;
  std::size_t end_of_names_ = SIZE_MAX;
  bool is_on_database_ = false;
  std::string xid_;
};

}  // namespace martsync::mysql
