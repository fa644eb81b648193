#pragma once

#include <string>
#include <vector>

#include "model/change.h"
#include "model/totals.h"

namespace martsync {

/// What the changes of its inputs have done to a model so far.
struct Affected {
  std::vector<std::string> keys;    ///< SELECTs for a Scope.
  std::vector<std::string> shares;  ///< Tables for Totals::add.
  /// For one of `keys`: all the rows of a query's first table that give those keys.
  std::pair<const ModelQuery*, std::string> new_roots{};
};

/// Finds the rows of one query that one change can alter. Inputs change one at a time, so while
/// one does, every other stands still, and its table shows both its old state and its new.
class Tracing {
 public:
  struct Reader {
    const ModelQuery& query;
    std::vector<std::size_t> places;  ///< Where among its tables it reads the one that changes.
    std::vector<std::string> key;     ///< The model's.
    Columns root_key;                 ///< That of its first table; may be empty.
    std::optional<Totals> totals;
  };

  /// Why the rows cannot be found; empty if they can.
  static std::string why_not(const Reader& reader);

  Tracing(Workspace& space, Reader reader, Affected& affected)
      : space_(space), reader_(std::move(reader)), affected_(affected) {}

  void before(Change& change);
  void after();

 private:
  void note(const Query::Edits& edits, std::size_t place);
  void note_roots(int sign);
  void note_unmatched();
  [[nodiscard]] Query::Edits from_root(std::size_t root, std::size_t place,
                                       const std::string& rows) const;
  [[nodiscard]] std::string joined_to(const std::string& list, const Query::Edits& edits,
                                      std::size_t place, std::size_t last) const;

  Workspace& space_;
  Reader reader_;
  Affected& affected_;
  std::string moved_;  ///< The change's rows, while there is more to do after it.
  std::string roots_;  ///< The keys of the first table's rows that meet them.
};

/// For each column of the query's key, the column of its first table that it is; empty unless all
/// are among `root_key`.
std::vector<std::string> key_from_root(const ModelQuery& of,
                                       const std::vector<std::string>& root_key);

}  // namespace martsync
