#include "harness/checks.h"

namespace fg::test {
namespace {

Listing listing_of(const Body& body, const std::vector<InputSpec>& inputs,
                   const std::string& device = "cpu") {
  return compile(body, {.device = test_device(device)}).listing(random_arrays(inputs));
}

TEST(Fusion, CommonPatternsTakeOneKernel) {
  using Code = Tensor (*)(const Tensor&, const Tensor&);
  const std::vector<Code> patterns = {
      [](const Tensor& a, const Tensor& b) { return tanh(a * b + 1) / exp(b); },
      [](const Tensor& a, const Tensor& b) {
        return slice(swap_axes(a, 0, 1), 0, 3) * slice(flip(b, 1), 0, 0, -3);
      },
      [](const Tensor& a, const Tensor& b) { return softmax(a + b); },
      [](const Tensor& a, const Tensor& b) { return layer_norm(a) * b + a; },
      [](const Tensor& a, const Tensor& b) { return gelu(matmul(swap_axes(a, 0, 1), b) + 1) + a; },
      [](const Tensor& a, const Tensor& b) { return sum(a * b, 0); },
  };
  for (const Code pattern : patterns) {
    const Listing listing = listing_of(pattern, {{{32, 32}}, {{32, 32}}});
    EXPECT_EQ(listing.kernels, 1) << listing.plan;
  }
}

TEST(Fusion, WhatNobodyReadsIsNotComputed) {
  const auto body = [](const Tensor& x) {
    capture("unused", matmul(x, x));
    return x + 1;
  };
  const Listing listing = listing_of(body, {{{8, 8}}});
  EXPECT_TRUE(contains(listing.graph, {"matmul"}));
  EXPECT_FALSE(contains(listing.plan, {"matmul"}));
}

TEST(Fusion, TheTinyGptFitsItsBudgetOfLaunchesAndItsLayersShareShaders) {
  const std::vector batch(2, Array({12, 64}, DType::i32));
  for (const std::string name : {"cpu", "portable", "webgpu"}) {
    const Gpt model({.vocab = 65});
    const auto loss = [&](const Tensor& x, const Tensor& y) { return cross_entropy(model(x), y); };
    const Trainer step =
        compile_training(model, AdamW{}, loss, {.clip_norm = 1, .device = test_device(name)});
    keep_shaders(step.function(), batch);
    const Listing listing = step.function().listing(batch);
    EXPECT_LE(listing.kernels, 140) << name;
    EXPECT_LE(listing.sources.size(), 45U) << name;
  }
}

TEST(Planning, MemoryIsReusedAndAttentionStoresNoScores) {
  const Device cpu("cpu", {.threads = 1});
  const auto body = [](const Tensor& input) {
    Tensor x = input;
    for (int layer = 0; layer < 20; ++layer) x = attention(x, x, x, {.causal = true});
    return x;
  };
  const Array input({1, 8, 1024, 32});
  compile(body, {.device = cpu}).listing({input});
  EXPECT_LT(cpu.peak_bytes(),
            6 * std::ssize(input.bytes()));  // one layer's scores would take 32 times as much
}

TEST(Listing, ShowsTheGraphThePlanAndTheSource) {
  const Listing listing =
      listing_of([](const Tensor& x) { return sum(exp(x), 1); }, {{{4, 8}}}, "portable");
  EXPECT_TRUE(contains(listing.graph, {"f32[4, 8] = exp", "reduce_add"}));
  EXPECT_TRUE(contains(listing.plan, {"kernel 0: row 4x8", "arena 0"}));
  EXPECT_TRUE(contains(listing.sources.at(0), {"@compute", "exp("}));
}

}  // namespace
}  // namespace fg::test
