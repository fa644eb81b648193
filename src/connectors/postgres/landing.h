#pragma once

#include "connectors/landing.h"

namespace martsync::postgres {

/// A setting that is on in martsync's own sessions, whose writes the triggers leave alone.
inline constexpr const char* own_writes = "martsync.writing";

class Triggered : public TakesWrites {
 public:
  void open_to_writers(Session& session, const Landing& landing) override;
  bool is_open_to_writers(Session& session, const TableName& table) override;
  /// A transaction's start could lie before the write that it waited for.
  [[nodiscard]] std::string clock() const override {
    return "current_setting('martsync.now')::timestamptz";
  }
};

}  // namespace martsync::postgres
