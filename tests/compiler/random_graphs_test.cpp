#include "harness/checks.h"
#include "harness/random_graph.h"

namespace fg::test {
namespace {

ON_DEVICES(RandomGraphs, "cpu", "portable", "cuda");

/// Up to sixteen ops, and their gradients, each add their roundings.
constexpr double chain_tolerance = 10 * usual_tolerance;

// With --gtest_shuffle --gtest_repeat=N, each round takes other seeds.
TEST_P(RandomGraphs, FusedAndUnfusedMatchTheOracle) {
  const int graphs = is_cpu() ? 600 : 30;
  const int round = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0;
  for (int seed = round * graphs; seed < (round + 1) * graphs; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const RandomGraph graph(seed);
    const std::vector<Exact> expected = Oracle(graph.body, graph.inputs)(to_exact(graph.inputs));
    const std::vector<Array> fused = run(device(), graph.body, graph.inputs);
    EXPECT_TRUE(are_close(fused, expected, chain_tolerance));
    if (!is_cpu() && seed % 5 != 0) continue;  // a software GPU takes long to build so many kernels
    EXPECT_TRUE(
        are_close(run(device(), graph.body, graph.inputs, false), to_exact(fused), chain_tolerance))
        << "unfused";
  }
}

}  // namespace
}  // namespace fg::test
