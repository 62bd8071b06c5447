// The list of op cases, through every check.
#include <hwy/targets.h>

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <numeric>

#include "harness/checks.h"

namespace fg::test {
namespace {

class EachOp : public testing::TestWithParam<std::string> {
 protected:
  static void at_each_size(
      const std::function<void(const OpCase&, const Body&, const Sizes&)>& check) {
    for (const Sizes& sizes : checked_sizes) {
      SCOPED_TRACE(to_string(sizes));
      const std::vector<OpCase> cases = op_cases(sizes);
      const OpCase& op = *std::ranges::find(cases, GetParam(), &OpCase::name);
      check(op, [&](const Tensors& arguments) { return op.with_gradients(arguments); }, sizes);
    }
  }

  static void check_on(const Device& device) {
    at_each_size([&](const OpCase& op, const Body& body, const Sizes&) {
      EXPECT_TRUE(matches_oracle(device, body, op.arguments()));
    });
  }
};

std::vector<std::string> op_names() {
  std::vector<std::string> names;
  for (const OpCase& op : op_cases(checked_sizes[0])) names.push_back(op.name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(All, EachOp, testing::ValuesIn(op_names()),
                         [](const auto& test) { return test.param; });

double dot_product(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

TEST_P(EachOp, OnEachInstructionSet) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if ((target & (HWY_AVX3 | HWY_AVX2 | HWY_STATIC_TARGET)) == 0) continue;
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target | HWY_STATIC_TARGET);
    check_on(Device("cpu", {.threads = 3}));
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_P(EachOp, OnWebGpu) { check_on(test_device("portable")); }

TEST_P(EachOp, OnCuda) {
  if (!has_cuda()) GTEST_SKIP();
  check_on(test_device("cuda"));
}

// The file holds each output's shape and its dot product with cos(0), cos(1) ..., in float64.
TEST_P(EachOp, AgreesWithPyTorch) {
  static const auto references = nlohmann::json::parse(std::ifstream("tests/references/ops.json"));
  at_each_size([&](const OpCase& op, const Body& body, const Sizes& sizes) {
    if (op.is_random) return;
    const std::vector<Array> arguments = op.arguments();
    const std::vector<Exact> outputs = Oracle(body, arguments)(to_exact(arguments));
    const nlohmann::json& expected = references.at(op.name + " " + to_string(sizes));
    EXPECT_EQ(nlohmann::json(outputs[0].shape), expected.at("shape"));
    ASSERT_EQ(outputs.size(), expected.at("digests").size());
    for (size_t output = 0; output < outputs.size(); ++output) {
      const std::vector<double>& values = outputs[output].values;
      std::vector<double> wave(values.size());
      for (size_t i = 0; i < wave.size(); ++i) wave[i] = std::cos(i);
      EXPECT_NEAR(dot_product(values, wave), expected["digests"][output],
                  1e-9 * (1 + std::sqrt(dot_product(values, values))))
          << "output " << output;
    }
  });
}

TEST_P(EachOp, HasTheGradientOfFiniteDifferences) {
  if (GetParam() == "stop_gradient") return;  // which is wrong on purpose
  at_each_size([&](const OpCase& op, const Body& body, const Sizes&) {
    const std::vector<Array> arguments = op.arguments();
    const std::vector<Exact> outputs = Oracle(body, arguments)(to_exact(arguments));
    const Oracle forward(op.op, {arguments.begin(), arguments.end() - 1});
    Random random(1);
    for (size_t input = 0, output = 1; output < outputs.size(); ++input) {
      if (arguments[input].dtype() != DType::f32) continue;
      const Exact direction(random_array({arguments[input].shape()}, random));
      const auto moved = [&](double distance) {
        std::vector<Exact> inputs = to_exact(arguments);
        for (size_t i = 0; i < direction.values.size(); ++i)
          inputs[input].values[i] += distance * direction.values[i];
        return dot_product(forward(inputs)[0].values, inputs.back().values);
      };
      constexpr double step = 1e-7;
      const std::vector<double>& gradient = outputs[output++].values;
      EXPECT_NEAR(dot_product(gradient, direction.values),
                  (moved(step) - moved(-step)) / (2 * step),
                  1e-5 * (1 + std::sqrt(dot_product(gradient, gradient))))
          << "input " << input;
    }
  });
}

}  // namespace
}  // namespace fg::test
