#include "harness/checks.h"

namespace fg::test {
namespace {

ON_DEVICES(Functions, "cpu", "portable", "cuda");

TEST_P(Functions, StatePersistsAndOldResultsStayValid) {
  const Variable total(Shape{2});
  const auto body = [&](const Tensor& x) {
    total.assign(total + x);
    return std::pair(Tensor(total), argmax(total, 0));
  };
  const Function add = compile(body, {.device = device()});
  std::vector<Result> results(20);
  for (Result& result : results) result = add(Array({2}, {1.0F, 2.0F}));
  for (double calls = 1; const Result& result : results) {
    EXPECT_TRUE(is_close(result.array(0), {calls, 2 * calls}, 0));
    EXPECT_EQ(result.item(1), 1);
    ++calls;
  }
  total.set(Array({2}, {9.0F, 0.0F}));
  EXPECT_TRUE(is_close(add(Array({2})).array(), {9, 0}, 0));
}

TEST_P(Functions, StateThatIsOnlyWrittenTakesNoCopy) {
  const Variable pair(Shape{2, 4});
  const auto body = [&](const Tensor& x) {
    pair.assign(stack({x + 1, x * 2}));
    return sum(x);
  };
  const Function write = compile(body, {.device = device()});
  const Array x({4}, {1.0F, 2.0F, 3.0F, 4.0F});
  EXPECT_EQ(write(x).item(), 10);
  EXPECT_TRUE(is_close(pair.read().array(), {2, 3, 4, 5, 2, 4, 6, 8}, 0));
  EXPECT_EQ(write.listing({x}).kernels, 1);
}

TEST_P(Functions, EachShapeCompilesOnceWithinABound) {
  const Function total =
      compile([](const Tensor& x) { return sum(x + 1); }, {.device = device(), .cached_shapes = 2});
  for (const auto& [size, compilations] :
       {std::pair(3, 1), {5, 2}, {3, 2}, {7, 3}, {3, 3}, {5, 4}}) {
    EXPECT_EQ(total(Array({size})).item(), size);
    EXPECT_EQ(total.compilations(), compilations);
  }
}

TEST_P(Functions, CapturesAreReturnedByName) {
  const auto body = [](const Tensor& x) {
    return capture("layer.b", capture("layer.a", x * 2) + 1) * 10;
  };
  const Result result =
      compile(body, {.device = device(), .captures = {"layer.*"}})(Array({}, {3.0F}));
  EXPECT_EQ(result.item(), 70);
  EXPECT_EQ(result.item("layer.a"), 6);
  EXPECT_EQ(result.item("layer.b"), 7);
  EXPECT_TRUE(throws<TraceError>(
      [&] { compile(body, {.device = device(), .captures = {"other"}})(Array()); },
      {"'other'", "layer.a, layer.b"}));
}

TEST_P(Functions, GradientsCanBeTakenTwice) {
  const auto body = [](const Tensor& x) { return grad(sum(grad(sum(x * x * x), {x})[0]), {x}); };
  EXPECT_TRUE(is_close(run(device(), body, {Array({2}, {1.0F, -2.0F})})[0], {6, -12}));

  const auto through_attention = [](const Tensor& x) {
    return grad(sum(grad(sum(attention(x, x, x)), {x})[0]), {x});
  };
  EXPECT_TRUE(throws<TraceError>([&] { run(device(), through_attention, {Array({1, 1, 2, 2})}); },
                                 {"attention has no second derivative"}));
}

// A gradient penalty: its gradient goes through the gradient of every layer.
TEST_P(Functions, RecomputingChangesNoSecondGradient) {
  const auto second_gradient = [&](bool recomputes) {
    return run(
        device(),
        [&](const Tensor& x, const Tensor& w) {
          const auto part = [&] { return tanh(conv2d(x, w)); };
          return grad(sum(square(grad(sum(recomputes ? recompute(part) : part()), {x})[0])), {w});
        },
        random_arrays({{{1, 2, 4, 5}}, {{3, 2, 3, 3}, DType::f32, -0.5, 0.5}}));
  };
  EXPECT_TRUE(are_close(second_gradient(true), to_exact(second_gradient(false))));
}

TEST_P(Functions, TwoGradientsGoThroughOneAttentionUnfused) {
  const auto gradients = [](const Tensor& x) {
    const Tensor y = attention(x, x, x);
    return std::pair(grad(sum(y), {x})[0], grad(sum(square(y)), {x})[0]);
  };
  const std::vector<Array> inputs = random_arrays({{{1, 2, 5, 4}}});
  EXPECT_TRUE(are_close(run(device(), gradients, inputs, false),
                        Oracle(gradients, inputs)(to_exact(inputs))));
}

TEST_P(Functions, SecondGradientsMatchFiniteDifferences) {
  const auto penalty = [](const Tensor& x, const Tensor& w) {
    return sum(
        square(grad(sum(square(max_pool2d(gelu(conv2d(x, w, {.padding = 1})), 2))), {x})[0]));
  };
  const std::vector<Array> inputs =
      random_arrays({{{1, 2, 4, 5}}, {{3, 2, 3, 3}, DType::f32, -0.5, 0.5}});
  const Oracle oracle(penalty, inputs);
  Exact expected(inputs[1].shape());
  for (size_t i = 0; i < expected.values.size(); ++i) {
    for (const double step : {1e-6, -1e-6}) {
      std::vector<Exact> moved = to_exact(inputs);
      moved[1].values[i] += step;
      expected.values[i] += oracle(moved)[0].values[0] / (2 * step);
    }
  }
  EXPECT_TRUE(are_close(
      run(
          device(), [&](const Tensor& x, const Tensor& w) { return grad(penalty(x, w), {w}); },
          inputs),
      {expected}));
}

TEST_P(Functions, AGradientCanBeReplaced) {
  const auto straight_through = [](const Tensor& x) {
    const Tensor rounded = with_gradient(
        floor(x + 0.5), {x}, [](const Tensors&, const Tensor& g) { return Tensors{g}; });
    return grad(sum(square(rounded)), {x});
  };
  EXPECT_TRUE(is_close(run(device(), straight_through, {Array({2}, {1.2F, 2.7F})})[0], {2, 6}));
}

TEST_P(Functions, AProfileTimesEachKernel) {
  const Function function =
      compile([](const Tensor& x) { return sum(matmul(x, x), 1); }, {.device = device()});
  const std::vector<KernelTime> times = function.profile({Array({8, 8})});
  ASSERT_EQ(std::ssize(times), function.listing({Array({8, 8})}).kernels);
  EXPECT_TRUE(contains(times[0].kernel, {"matmul 8x8x8"}));
}

TEST(Devices, MisuseIsExplained) {
  EXPECT_TRUE(throws<InputError>([] { return Device("tpu"); }, {"'tpu'", "cpu"}));
  EXPECT_TRUE(throws<InputError>([] { run(test_device("cpu"), [](const Tensor& x) { return x; }); },
                                 {"takes 1 input, but got 0"}));
  const Variable shared(Shape{1});
  run(test_device("cpu"), [&] { return shared + 1; });
  EXPECT_TRUE(
      throws<InputError>([&] { run(Device("cpu"), [&] { return shared + 1; }); }, {"two devices"}));
}

}  // namespace
}  // namespace fg::test
