#pragma once

#include <string>
#include <vector>

#include "connectors/mysql/binlog_rows.h"
#include "connectors/mysql/definition.h"
#include "connectors/mysql/types.h"
#include "data/batch.h"

namespace martsync::mysql {

/// Makes of one column's logged values just what a snapshot would give for them.
class ValueDecoder {
 public:
  /// `wanted` is the field's own column, or that widened. Throws if the log has another type for
  /// it.
  ValueDecoder(Field field, const Column& wanted, const Definition::Attribute& attribute,
               const LoggedColumn& logged);

  /// False where only the server can say what the value is, or what is wrong with it.
  bool decode(std::string_view bytes, Vector& vector, std::size_t row);

 private:
  enum class Text : std::uint8_t { AsItIs, Padded, Latin1, Uuid };

  bool decode_text(std::string_view bytes, Vector& vector, std::size_t row);
  bool decode_labels(std::uint64_t number, Vector& vector, std::size_t row);

  Field field_;
  LoggedColumn logged_;
  bool is_possible_ = true;
  bool is_unsigned_;
  Text text_ = Text::AsItIs;
  std::vector<std::string> labels_;
  std::string buffer_;
};

}  // namespace martsync::mysql
