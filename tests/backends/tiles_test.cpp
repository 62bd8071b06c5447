// Sizes that reach each tiling, the cut sums, and the edges of tiles.
#include "harness/checks.h"

namespace fg::test {
namespace {

ON_DEVICES(Tiles, "cpu", "portable", "webgpu", "cuda");

testing::AssertionResult matches_with_gradients(const Device& device, const OpCase& op) {
  return matches_oracle(
      device, [&](const Tensors& arguments) { return op.with_gradients(arguments); },
      op.arguments());
}

TEST_P(Tiles, Matmul) {
  for (const auto& [m, k, n] : {std::array<int64_t, 3>{257, 65, 129},
                                {256, 128, 384},
                                {68, 36, 132},
                                {9, 7001, 20},
                                {1, 600, 515},
                                {3100, 8, 12}}) {
    const auto op = [](const Tensors& in) { return tanh(matmul(in[0], in[1]) * 0.01 + in[2]); };
    EXPECT_TRUE(matches_with_gradients(device(), {"", {{{m, k}}, {{k, n}}, {{n}}}, op}))
        << m << "x" << k << "x" << n;
  }
}

TEST_P(Tiles, Attention) {
  for (const Shape& shape :
       {Shape{2, 3, 129, 64}, {1, 2, 64, 32}, {1, 1, 200, 100}, {3, 1, 17, 5}}) {
    const auto op = [](const Tensors& in) {
      return attention(in[0], in[1], in[2], {.causal = true, .dropout = 0.1});
    };
    EXPECT_TRUE(matches_with_gradients(device(), {"", {{shape}, {shape}, {shape}}, op}))
        << to_string(shape);
  }
}

TEST_P(Tiles, LongRowsAndColumns) {
  for (const Shape& shape : {Shape{2, 50'257}, {40'009, 3}, {1200, 132}}) {
    const auto op = [](const Tensors& in) {
      return log_softmax(in[0]) + mean(in[0], 0) + max(in[0]) + mean(in[0]);
    };
    EXPECT_TRUE(matches_with_gradients(device(), {"", {{shape}}, op})) << to_string(shape);
  }
}

TEST_P(Tiles, ScattersAndScans) {
  for (const auto& [rows, width, picks] :
       {std::array<int64_t, 3>{5, 132, 2048}, {3001, 3, 700}, {65, 520, 33}}) {
    const auto op = [](const Tensors& in) { return cumsum(embedding(in[0], in[1]), 0); };
    const InputSpec ids{{picks}, DType::i32, 0, static_cast<double>(rows)};
    EXPECT_TRUE(matches_with_gradients(device(), {"", {{{rows, width}}, ids}, op}))
        << rows << "x" << width;
  }
}

}  // namespace
}  // namespace fg::test
