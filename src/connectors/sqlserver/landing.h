#pragma once

#include "connectors/landing.h"
#include "connectors/sqlserver/session.h"

namespace martsync::sqlserver {

class Triggered : public TakesWrites {
 public:
  void open_to_writers(Session& session, const Landing& landing) override;
  bool is_open_to_writers(Session& session, const TableName& table) override;
  [[nodiscard]] std::string clock() const override { return "@martsync_now"; }

 private:
  [[nodiscard]] virtual const Shared& shared() const = 0;
};

}  // namespace martsync::sqlserver
