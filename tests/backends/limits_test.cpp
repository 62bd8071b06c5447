// Sizes and constants at the edges of what devices take.
#include <cmath>

#include "backends/backend.h"
#include "harness/checks.h"

namespace fg::test {
namespace {

ON_DEVICES(Limits, "cpu", "portable", "cuda");

TEST_P(Limits, AGridOfMoreThan65535Workgroups) {
  Array x({17'000'001});
  for (size_t i = 0; float& value : x.floats()) value = static_cast<float>(i++ % 1000);
  const Array y = run(device(), [](const Tensor& a) { return a + 1; }, {x})[0];
  EXPECT_TRUE(
      std::ranges::equal(x.floats(), y.floats(), [](float a, float b) { return a + 1 == b; }));
}

TEST_P(Limits, SoftmaxOverManyRows) {
  EXPECT_TRUE(matches_oracle(
      device(), [](const Tensor& a) { return softmax(a); }, random_arrays({{{70'000, 9}}})));
}

TEST_P(Limits, ATensorLargerThanABindingIsRightOrRefused) {
  const auto work = [] {
    return run(device(), [] { return cast(arange(34'000'000) > 5, DType::f32); })[0];
  };
  if (kind() != "webgpu") {
    EXPECT_EQ(std::ranges::count(work().floats(), 1.0F), 34'000'000 - 6);
  } else {
    EXPECT_TRUE(throws<LimitError>(work, {"[34000000]", "limits_test.cpp", "128.0 MiB"}));
  }
}

TEST_P(Limits, HugeLogitsAreRefusedBeforeAnythingIsAllocated) {
  const Gpt model({.layers = 1, .context = 1024, .vocab = 50257});
  const int64_t before = device().peak_bytes();
  const Function forward =
      compile([&](const Tensor& ids) { return model(ids); }, {.device = device()});
  EXPECT_TRUE(throws<LimitError>([&] { forward(Array({48, 1024}, DType::i32)); },
                                 {"50257", "smaller batch"}));
  EXPECT_EQ(device().peak_bytes(), before);
}

TEST_P(Limits, MoreOperandsThanBindings) {
  const std::vector<Array> inputs = random_arrays(std::vector<InputSpec>(12, {{5, 4}}));
  const std::vector<Variable> apart(inputs.begin(),
                                    inputs.end());  // each with an allocation of its own
  const auto body = [&](const Tensors& terms) {
    Tensor total = terms[0];
    for (size_t i = 1; i < terms.size(); ++i) total = total + terms[i] + apart[i];
    return total;
  };
  EXPECT_TRUE(matches_oracle(device(), body, inputs));
}

TEST_P(Limits, OneOperandTwiceAndUpdatesInPlace) {
  EXPECT_TRUE(matches_oracle(
      device(), [](const Tensor& x) { return sum(x * x, -1); }, random_arrays({{{9, 40}}})));

  const Variable a(Array({2, 2}, {1.0F, 2.0F, 3.0F, 4.0F}));
  const Variable b(Array({2, 2}, {5.0F, 6.0F, 7.0F, 8.0F}));
  run(device(), [&] {
    const Tensor old_a = a;
    a.assign(swap_axes(a, 0, 1) + b);
    b.assign(old_a);
  });
  EXPECT_TRUE(is_close(a.read().array(), {6, 9, 9, 12}, 0));
  EXPECT_TRUE(is_close(b.read().array(), {1, 2, 3, 4}, 0));
}

TEST_P(Limits, ExtremeConstantsKeepTheirValue) {
  using Floats = std::numeric_limits<float>;
  const auto body = [](const Tensor& i) {
    const Tensor overflows = full({}, 1e30) * 1e30;
    return where(i == 0, -Floats::infinity(),
                 where(i == 1, Floats::max(), where(i == 2, Floats::min(), overflows)));
  };
  EXPECT_TRUE(is_close(run(device(), body, {Array({4}, {0, 1, 2, 3})})[0],
                       {-INFINITY, Floats::max(), Floats::min(), INFINITY}, 0));
}

TEST_P(Limits, EmptyTensors) {
  const auto body = [](const Tensor& none, const Tensor& x) {
    const Tensor product = matmul(swap_axes(none, 0, 1), none);
    return Tensors{exp(none),     sum(none, 0),
                   product + x,   concat({none, x}, 0),
                   softmax(none), grad(sum(product * x), {none})[0]};
  };
  EXPECT_TRUE(matches_oracle(device(), body, random_arrays({{{0, 3}}, {{3, 3}}})));
}

TEST_P(Limits, NothingIsWrittenOutsideAnOutput) {
  for (const int64_t size : {1, 7, 33, 129}) {
    const Variable whole(Array({size * size + 64}, std::vector<float>(size * size + 64, 7)));
    const Variable middle = whole.part(32, {size, size}, "middle");
    run(device(), [&](const Tensor& x) { middle.assign(exp(matmul(x, x))); },
        {Array({size, size})});
    const Array after = whole.read().array();
    EXPECT_EQ(std::ranges::count(after.floats(), 7.0F), 64);
    EXPECT_EQ(std::ranges::count(after.floats().subspan(32, size * size), 1.0F), size * size);
  }
}

TEST_P(Limits, ADeviceCanBeOpenedAgain) {
  for (int round = 0; round < 3; ++round) {
    const Device fresh(kind());
    EXPECT_TRUE(
        is_close(run(fresh, [](const Tensor& x) { return x * 2; }, {Array({1}, {4.0F})})[0], {8}));
  }
}

ON_DEVICES(LostDevice, "webgpu", "cuda");

TEST_P(LostDevice, ThrowsATypedError) {
  const Device gpu(kind());
  const Variable count(Shape{1});
  const Function step = compile(
      [&] {
        count.assign(count + 1);
        return Tensor(count);
      },
      {.device = gpu});
  const Result unread = step();
  gpu.backend()->destroy();
  EXPECT_THROW(step(), DeviceLost);
  EXPECT_THROW(unread.item(), DeviceLost);
  EXPECT_THROW(count.read(), DeviceLost);
}

}  // namespace
}  // namespace fg::test
