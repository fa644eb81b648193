#include "connectors/sqlstate.h"

#include <array>

namespace martsync {
namespace {

constexpr std::array<SqlstateMeaning, 5> shared_meanings{{
    {"08", true, ""},     // The connection failed.
    {"40", true, ""},     // A deadlock, or a conflict between snapshots or with recovery.
    {"57P01", true, ""},  // The server is stopping,
    {"57P02", true, ""},  // has crashed,
    {"57P03", true, ""},  // or is starting.
}};

}  // namespace

void explain_sqlstate(Error& error, std::span<const SqlstateMeaning> own) {
  for (const auto& meanings : {std::span<const SqlstateMeaning>(shared_meanings), own}) {
    for (const SqlstateMeaning& meaning : meanings) {
      if (error.code.starts_with(meaning.code)) {
        error.retry = meaning.can_pass ? Error::Retry::Later : Error::Retry::Never;
        error.hint = meaning.hint;
      }
    }
  }
}

}  // namespace martsync
