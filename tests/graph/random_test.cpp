#include <cmath>

#include "harness/checks.h"

namespace fg::test {
namespace {

ON_DEVICES(Draws, "cpu", "portable", "cuda");

TEST_P(Draws, FollowTheirDistributions) {
  constexpr int64_t draws = 200'000;
  const auto body = [](const Tensor& logits) {
    const Tensor u = uniform({draws});
    const Tensor z = normal({draws});
    const Tensor neighbours = slice(z, 0, 1) * slice(z, 0, 0, -1);
    const Tensor shares = mean(one_hot(categorical(broadcast_to(logits, {draws, 4})), 4), 0);
    return std::pair(stack({mean(u), mean(u < 0.1), mean(z), variance(z), mean(z > 1.96),
                            mean(neighbours), mean(u * z)}),
                     shares);
  };
  const std::vector<Array> found =
      run(device(), body, {Array({4}, {0.0F, -INFINITY, std::log(3.0F), std::log(6.0F)})});
  EXPECT_TRUE(is_close(found[0], {0.5, 0.1, 0, 1, 0.025, 0, 0}, 0.004));
  EXPECT_TRUE(is_close(found[1], {0.1, 0, 0.3, 0.6}, 0.002));
  EXPECT_EQ(found[1].floats()[1], 0);
}

TEST(Random, AShuffledOrderHasEachPositionOnce) {
  for (const int64_t count : {1, 2, 7, 64, 1000}) {
    std::vector<int64_t> order(count);
    for (int64_t i = 0; i < count; ++i) order[i] = Random(5).shuffled(i, count);
    EXPECT_EQ(std::ranges::is_sorted(order) && count > 2, false);
    std::ranges::sort(order);
    for (int64_t i = 0; i < count; ++i) EXPECT_EQ(order[i], i);
  }
}

}  // namespace
}  // namespace fg::test
