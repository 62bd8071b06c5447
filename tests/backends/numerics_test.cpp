// Values that overflow, cancel or are not there.
#include <cmath>

#include "harness/checks.h"

namespace fg::test {
namespace {

ON_DEVICES(Numerics, "cpu", "portable", "cuda");

TEST_P(Numerics, ActivationsSaturateWithFiniteGradients) {
  const std::vector<float> far = {20, 44, 100, 200, 1000, -20, -44, -100, -200, -1000};
  const auto check = [&](Tensor (*activation)(const Operand&), double (*limit)(double),
                         double high_slope) {
    const auto body = [&](const Tensor& x) {
      return std::pair(activation(x), grad(sum(activation(x)), {x})[0]);
    };
    const std::vector<Array> outputs = run(device(), body, {Array({10}, far)});
    for (size_t i = 0; i < far.size(); ++i) {
      EXPECT_NEAR(outputs[0].floats()[i], limit(far[i]), 1e-6) << far[i];
      EXPECT_NEAR(outputs[1].floats()[i], far[i] > 0 ? high_slope : 0, 1e-6) << far[i];
    }
  };
  check(tanh, [](double x) { return x > 0 ? 1.0 : -1.0; }, 0);
  check(sigmoid, [](double x) { return x > 0 ? 1.0 : 0.0; }, 0);
  check(gelu, [](double x) { return std::max(x, 0.0); }, 1);
  check(gelu_tanh, [](double x) { return std::max(x, 0.0); }, 1);
  check(silu, [](double x) { return std::max(x, 0.0); }, 1);
  check(softplus, [](double x) { return std::max(x, 0.0); }, 1);
}

TEST(NumericsOnTheCpu, OverflowAndNanPassThrough) {
  const auto body = [](const Tensor& x) {
    return Tensors{exp(x), log(x), tanh(x), relu(x), max(x)};
  };
  const std::vector<Array> outputs =
      run(test_device("cpu"), body, {Array({4}, {200.0F, NAN, -200.0F, 0.0F})});
  EXPECT_TRUE(is_close(outputs[0], {INFINITY, NAN, 0, 1}));
  EXPECT_TRUE(is_close(outputs[1], {std::log(200.0), NAN, NAN, -INFINITY}));
  EXPECT_TRUE(is_close(outputs[2], {1, NAN, -1, 0}));
  EXPECT_TRUE(is_close(outputs[3], {200, NAN, 0, 0}));
  EXPECT_TRUE(is_close(outputs[4], {NAN}));
}

TEST_P(Numerics, AQueryThatSeesNoKeyGivesZeros) {
  const auto body = [](const Tensor& q, const Tensor& k, const Tensor& v) {
    const Tensor mixed = attention(q, k, v, {.mask = reshape(arange(3) != 1, {3, 1})});
    Tensors outputs = grad(sum(sin(mixed)), {q, k, v});
    outputs.insert(outputs.end(), {mixed, attention(q, k, v)});
    return outputs;
  };
  const std::vector<Array> inputs = random_arrays({{{1, 1, 3, 4}}, {{1, 1, 5, 4}}, {{1, 1, 5, 4}}});
  EXPECT_TRUE(matches_oracle(device(), body, inputs));
  const std::vector<Array> outputs = run(device(), body, inputs);
  for (size_t i = 0; i < 12; ++i) {
    EXPECT_FLOAT_EQ(outputs[3].floats()[i], i / 4 == 1 ? 0 : outputs[4].floats()[i]);
    EXPECT_EQ(outputs[0].floats()[i] == 0, i / 4 == 1);
  }
}

// An f32 near 5000 is exact to 2e-4, and so is the mean. The deviation is 0.46.
TEST_P(Numerics, LayerNormFarFromZero) {
  Array x({16});
  for (float step = 0; float& value : x.floats()) value = 5000 + 0.1F * step++;
  EXPECT_TRUE(matches_oracle(device(), [](const Tensor& a) { return layer_norm(a); }, {x}, 5e-4));
}

TEST_P(Numerics, GradientsOfBroadcastsKeepTheirShapes) {
  const auto body = [](const Tensor& a, const Tensor& b) { return grad(sum(a + b), {a, b}); };
  const std::vector<Array> grads = run(device(), body, random_arrays({{{4, 1}}, {{1, 5}}}));
  EXPECT_TRUE(have_same_bits(grads[0], Array({4, 1}, std::vector<float>(4, 5))));
  EXPECT_TRUE(have_same_bits(grads[1], Array({1, 5}, std::vector<float>(5, 4))));
}

TEST_P(Numerics, RepeatedRowsAddTheirGradients) {
  const auto body = [](const Tensor& table, const Tensor& ids) {
    return grad(sum(embedding(table, ids)), {table});
  };
  EXPECT_TRUE(is_close(run(device(), body, {Array({3, 2}), Array({4}, {2, 2, 2, 0})})[0],
                       {1, 1, 0, 0, 3, 3}, 0));
}

TEST_P(Numerics, ATieInMaxPoolingGoesToTheFirst) {
  const auto body = [](const Tensor& x) { return grad(sum(max_pool2d(x, 2)), {x}); };
  const Array image({1, 1, 2, 4}, {1.0F, 5.0F, 2.0F, 2.0F, 5.0F, 5.0F, 2.0F, 2.0F});
  EXPECT_TRUE(is_close(run(device(), body, {image})[0], {0, 1, 1, 0, 0, 0, 0, 0}, 0));
}

TEST_P(Numerics, TopKTakesEqualsInOrderAndReachesMinusInfinity) {
  const Array row({5}, {-INFINITY, 0.0F, -0.0F, 3.0F, -INFINITY});
  const auto body = [](const Tensor& x) {
    return std::pair(top_k(x, 4).indices, top_k(x, 5).indices);
  };
  const std::vector<Array> found = run(device(), body, {row});
  EXPECT_TRUE(is_close(found[0], {3, 1, 2, 0}, 0));
  EXPECT_TRUE(is_close(found[1], {3, 1, 2, 0, 4}, 0));
}

TEST_P(Numerics, AnIndexOutsideItsTableIsNamed) {
  const std::vector inputs{Array({2, 3}), Array({2}, {1, 77})};
  const auto fails = [&](const Body& body, std::string_view problem) {
    return throws<InputError>([&] { run(device(), body, inputs); }, {"numerics_test.cpp", problem});
  };
  EXPECT_TRUE(fails([](const Tensor& x, const Tensor& ids) { return embedding(x, ids); },
                    "id 77 is outside the range 0 to 1"));
  EXPECT_TRUE(
      fails([](const Tensor& x, const Tensor& ids) { return embedding(x, 1 - ids); }, "id -76"));
  EXPECT_TRUE(
      fails([](const Tensor& x, const Tensor& ids) { return cross_entropy(x, ids); }, "class 77"));
}

TEST_P(Numerics, DropoutDiffersByStepRepeatsBySeedAndMatchesBackward) {
  const auto make = [](uint64_t seed) {
    manual_seed(seed);
    const auto body = [](const Tensor& x) {
      const Tensor dropped = dropout(x, 0.25);
      return std::pair(dropped, grad(sum(dropped), {x})[0]);
    };
    return compile(body, {.device = device()});
  };
  const Array ones({4000}, std::vector<float>(4000, 1));
  const Function step = make(1);
  const Result first = step(ones);
  const Result second = step(ones);
  EXPECT_FALSE(have_same_bits(first.array(0), second.array(0)));
  EXPECT_TRUE(have_same_bits(second.array(0), second.array(1)));
  EXPECT_TRUE(have_same_bits(first.array(0), make(1)(ones).array(0)));
  EXPECT_FALSE(have_same_bits(first.array(0), make(2)(ones).array(0)));
  const Array kept = first.array(0);
  EXPECT_NEAR(static_cast<double>(std::ranges::count(kept.floats(), 0.0F)), 1000, 100);
}

}  // namespace
}  // namespace fg::test
