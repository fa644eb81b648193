#pragma once

#include "connectors/source.h"
#include "martsync/text_table.h"

namespace martsync {

/// From rows of a schema, a table, a column (NULL or empty for the table's own) and a comment.
inline Comments comments_from(const TextTable& rows) {
  Comments comments;
  for (const TextRow& row : rows) {
    if (const std::string text = row.at(3).value_or(""); !text.empty()) {
      comments[{row[0].value_or(""), row[1].value_or("")}][row[2].value_or("")] = text;
    }
  }
  return comments;
}

}  // namespace martsync
