#include <cmath>

#include "harness/checks.h"
#include "harness/product_cases.h"

namespace fg::test {
namespace {

double relative_error(const Array& actual, const Exact& expected) {
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < expected.values.size(); ++i) {
    error += std::pow(actual.floats()[i] - expected.values[i], 2);
    size += std::pow(expected.values[i], 2);
  }
  return std::sqrt(error / size);
}

ON_DEVICES(MixedPrecision, "bf16", "f16");

// Rounding to 8 bits errs by 0.2% on average, and a result has met up to five such roundings. f16
// has three bits more.
TEST_P(MixedPrecision, IsAsCloseAsItsBitsAllow) {
  const bool is_slow = !device().info().automatic;
  for (const OpCase& op : product_cases()) {
    const std::vector<Array> inputs = op.arguments();
    if (is_slow && inputs[0].size() > 20'000) continue;
    const Body body = [&](const Tensors& arguments) { return op.with_gradients(arguments); };
    const std::vector<Exact> expected = Oracle(body, inputs)(to_exact(inputs));
    const std::vector<Array> outputs = run(device(), body, inputs);
    const std::vector<Array> again = run(device(), body, inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      EXPECT_LT(relative_error(outputs[i], expected[i]), GetParam() == "f16" ? 0.01 / 8 : 0.01)
          << op.name << ", output " << i;
      EXPECT_TRUE(have_same_bits(outputs[i], again[i])) << op.name << ", output " << i;
    }
  }
}

TEST_P(MixedPrecision, ANormWithOneLargeValueIsRight) {
  std::vector inputs = random_arrays({{{16, 64}}});
  inputs[0].floats()[5] = 1000;
  const auto body = [](const Tensor& x) {
    return layer_norm(matmul(x, cast(arange(64) == unsqueeze(arange(64), 1), DType::f32)));
  };
  EXPECT_TRUE(matches_oracle(device(), body, inputs, 0x1p-9));
}

/// The weights after 30 steps on a loss so small that its gradients are zero in f16.
Exact trained_weights(const Device& device, const Optimizer& optimizer) {
  manual_seed(3);
  struct Net : Module {
    nn::Linear hidden{this, "hidden", 16, 32, {.bias = false}},
        out{this, "out", 32, 12, {.bias = false}};
  } net;
  const std::vector data = random_arrays({{{24, 16}}, {{24, 12}}});
  const Trainer train =
      compile_training(net, optimizer,
                       [&](const Tensor& x, const Tensor& y) {
                         return 1e-6 * mean(square(net.out(tanh(net.hidden(x))) - y));
                       },
                       {.device = device});
  for (int step = 0; step < 30; ++step) train.call(data);
  return Exact(net.hidden.weight.read().array());
}

TEST_P(MixedPrecision, TinyGradientsSurvive) {
  for (const Optimizer& optimizer :
       std::vector<Optimizer>{Adam{.lr = 1e-2, .epsilon = 1e-20}, Muon{.lr = 2e-2, .quick = true}})
    EXPECT_TRUE(is_close(trained_weights(device(), optimizer),
                         trained_weights(test_device("cpu"), optimizer), 0.03));
}

TEST(LossScale, StepsThatOverflowChangeNoWeight) {
  const nn::Linear layer(nullptr, "", 16, 16, {.bias = false});
  layer.weight.set(Array({16, 16}));
  // Each output has the gradient 100, and 100 * 2^9 is the most that f16 holds.
  const Trainer train = compile_training(layer, SGD{.lr = 1},
                                         [&](const Tensor& x) { return sum(layer(x) * (x * 100)); },
                                         {.device = test_device("f16")});
  Array ones({16, 16});
  std::ranges::fill(ones.floats(), 1);
  for (int exponent = 14; exponent >= 9; --exponent) {
    train(ones);
    EXPECT_TRUE(is_close(layer.weight.read().array(),
                         std::vector<double>(256, exponent > 9 ? 0 : -1600), 0))
        << exponent;
  }
}

}  // namespace
}  // namespace fg::test
