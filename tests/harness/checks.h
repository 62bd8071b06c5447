// The devices under test, and the comparisons that many tests share.
#pragma once

#include <gtest/gtest.h>

#include "harness/op_case.h"
#include "harness/oracle.h"

namespace fg::test {

/// "cpu", "webgpu", "portable" for WebGPU within its default limits, "cuda", or in mixed precision
/// "bf16" for CUDA and "f16" for WebGPU. Each is opened once.
Device test_device(const std::string& name);
std::string kind_of(const std::string& name);
bool has_cuda();

/// For tests that run on each device.
class OnDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (kind() == "cuda" && !has_cuda()) GTEST_SKIP();
  }
  static Device device() { return test_device(GetParam()); }
  /// For opening another of the same kind.
  static std::string kind() { return kind_of(GetParam()); }
  static bool is_cpu() { return GetParam() == "cpu"; }
};

#define ON_DEVICES(Suite, ...)                                      \
  class Suite : public OnDevice {};                                 \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::Values(__VA_ARGS__), \
                           [](const auto& test) { return test.param; })

/// Leaves the function's shaders for Dawn to validate.
void keep_shaders(const Function& function, const Inputs& inputs);
/// Compiles and calls once, with the oracle's random numbers.
std::vector<Array> run(const Device& device, const Body& body,
                       const std::vector<Array>& inputs = {}, bool fused = true);

/// Some fifty roundings of an f32.
inline constexpr double usual_tolerance = 3e-6;

/// Each error may be `tolerance` times the sum of the element's size, the largest one's and 1.
/// NaN and the infinities must be the same.
testing::AssertionResult is_close(const Exact& actual, const Exact& expected,
                                  double tolerance = usual_tolerance);
testing::AssertionResult is_close(const Array& actual, const std::vector<double>& expected,
                                  double tolerance = usual_tolerance);
testing::AssertionResult are_close(const std::vector<Array>& actual,
                                   const std::vector<Exact>& expected,
                                   double tolerance = usual_tolerance);
testing::AssertionResult matches_oracle(const Device& device, const Body& body,
                                        const std::vector<Array>& inputs,
                                        double tolerance = usual_tolerance);
bool have_same_bits(const Array& a, const Array& b);

testing::AssertionResult contains(std::string_view text,
                                  std::initializer_list<std::string_view> parts);

/// Whether `action` throws a `Thrown` whose message has all these parts.
template <class Thrown>
testing::AssertionResult throws(const std::function<void()>& action,
                                std::initializer_list<std::string_view> parts) {
  try {
    action();
  } catch (const Thrown& error) {
    return contains(error.what(), parts);
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace fg::test
