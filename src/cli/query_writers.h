#pragma once

#include <memory>

#include "cli/output.h"
#include "martsync/text_table.h"

namespace martsync::cli {

/// Writes a query's result as it arrives.
class QueryWriter : public TextSink {
 public:
  /// Called once, after the last row of a query that succeeded.
  virtual void finish() {}
};

/// Aligned columns, for people.
std::unique_ptr<QueryWriter> text_writer(Output& output);

/// NULL is an empty field and empty text is `""`. Unless `verbatim`, an apostrophe goes before
/// text that a spreadsheet would run as a formula.
std::unique_ptr<QueryWriter> csv_writer(Output& output, bool verbatim);

/// An array of objects. Numbers keep their digits; NaN and the infinities are strings.
std::unique_ptr<QueryWriter> json_writer(Output& output);

}  // namespace martsync::cli
