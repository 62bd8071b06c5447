#include "harness/checks.h"

namespace fg::test {
namespace {

TEST(DeepGraphs, ALongChainOfViewsDoesNotOverflowTheStack) {
  const Array x({2, 2}, {1.0F, 2.0F, 3.0F, 4.0F});
  const auto turned = [](const Tensor& given) {
    Tensor y = given * 2;
    for (int turn = 0; turn < 40'001; ++turn) y = flip(swap_axes(y, 0, 1), 0);
    return y;
  };
  EXPECT_TRUE(is_close(run(test_device("cpu"), turned, {x})[0], {4, 8, 2, 6}, 0));
}

TEST(DeepGraphs, ViewsAreRightWhereTheirChainIsCut) {
  for (const int links : {15, 16, 17, 40}) {
    const auto shuffled = [&](const Tensor& x) {
      Tensor y = sin(x);
      for (int link = 0; link < links; ++link) y = reshape(swap_axes(y, 0, 1), {2, 8});
      return Tensors{y, grad(sum(matmul(y, swap_axes(x, 0, 1))), {x})[0]};
    };
    Random random(1);
    EXPECT_TRUE(matches_oracle(test_device("cpu"), shuffled, {init::normal(1)({2, 8}, random)}));
  }
}

}  // namespace
}  // namespace fg::test
