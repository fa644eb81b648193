#pragma once

#include <string>
#include <vector>

#include "load/context.h"
#include "model/graph.h"

namespace martsync {

/// How a model's rows differ from those that a test expects.
struct TestDifference {
  std::size_t step = 0;  ///< From 1; 0 where the test has passed.
  std::vector<std::string> columns{};
  TextTable missing{};
  TextTable unexpected{};
};

/// Builds the model, and those that it needs, from the test's rows. It works in schemas of its own,
/// in a transaction that is rolled back; of the warehouse's tables it reads only the definitions.
TestDifference run_test(LoadContext& context, const ProjectSettings& project, const Graph& graph,
                        const Model& model, const ModelTest& test);

}  // namespace martsync
