#include "run/small_tables.h"

#include <fmt/format.h>

#include <span>

#include "capture/small_table.h"
#include "run/retry.h"

namespace martsync {
namespace {

void count_copies(LoadContext& context, std::span<Job* const> jobs) {
  std::size_t place = 0;
  const std::string counts = join(jobs, " union all ", [&](const Job* job) {
    const Target& copy = job->load->plan.copy;
    return fmt::format("select {} as place, count(*) as live from {} t{}", place++,
                       context.dialect.table(copy.table), where_clause(copy.live_as_is()));
  });
  for (const TextRow& row : context.warehouse.session()->fetch(counts)) {
    jobs[std::stoul(row[0].value_or(""))]->load->counted_rows = std::stoll(row[1].value_or(""));
  }
}

void foresee_changes(Snapshot& snapshot, std::span<Job* const> jobs) {
  std::map<TableName, std::string> positions;
  for (const Job* job : jobs) {
    const TablePlan& plan = job->load->plan;
    if (job->method.way == Method::Way::Auto && plan.filter().empty()) {
      positions.emplace(plan.request.table.name, plan.before.value().position);
    }
  }
  snapshot.foresee(positions);
}

}  // namespace

void look_ahead(LoadContext& context, Snapshot& snapshot, const std::vector<Job*>& jobs) {
  // A statement holds a lock for each table, and takes ever longer to plan.
  constexpr std::size_t at_once = 50;
  std::vector<Job*> small;
  std::ranges::copy_if(jobs, std::back_inserter(small),
                       [](const Job* job) { return !job->feeding && is_small(job->load->plan); });
  if (small.size() < 2) {
    return;
  }
  const std::size_t groups = (small.size() + at_once - 1) / at_once;
  context.workers.for_each(2 * groups, [&](std::size_t task) {
    const std::size_t first = task / 2 * at_once;
    const auto some = std::span(small).subspan(first, std::min(at_once, small.size() - first));
    const std::optional<Error> failure = failure_of(
        [&] { task % 2 == 0 ? foresee_changes(snapshot, some) : count_copies(context, some); });
    if (failure && failure->spreads) {
      throw Error(*failure);
    }
  });
}

}  // namespace martsync
