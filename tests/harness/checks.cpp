#include "harness/checks.h"

#include <cmath>
#include <format>
#include <fstream>

#include "backends/cuda/cuda_backend.h"

namespace fg::test {

std::string kind_of(const std::string& name) {
  return name == "portable" || name == "f16" ? "webgpu" : name == "bf16" ? "cuda" : name;
}

Device test_device(const std::string& name) {
  static auto& opened = *new std::map<std::string, Device>;  // outlives the driver's own statics
  if (!opened.contains(name)) {
    // Three threads, so that work divides unevenly and is stolen.
    const Precision precision = name == "bf16"  ? Precision::bf16
                                : name == "f16" ? Precision::f16
                                                : Precision::f32;
    opened.emplace(name,
                   Device(kind_of(name), {.threads = 3,
                                          .portable_limits = name == "portable" || name == "f16",
                                          .precision = precision}));
  }
  return opened.at(name);
}

bool has_cuda() {
  static const bool is_there = cuda::probe().available;
  return is_there;
}

void keep_shaders(const Function& function, const Inputs& inputs) {
  const char* root = std::getenv("FUSEGRAD_SHADER_FOLDER");
  if (!root || function.device().info().name != "webgpu") return;
  const bool is_portable = function.device().backend()->target().kernel_arenas == 8;
  const std::filesystem::path folder =
      std::filesystem::path(root) / (is_portable ? "portable" : "native");
  create_directories(folder);
  for (const std::string& source : function.listing(inputs).sources) {
    std::ofstream(folder / std::format("{:016x}.wgsl", std::hash<std::string>()(source))) << source;
  }
}

std::vector<Array> run(const Device& device, const Body& body, const std::vector<Array>& inputs,
                       bool fused) {
  const Function function = compile(body, {.device = device, .fused = fused});
  function.random_state().front().second.set(Array({}, {oracle_seed}));
  keep_shaders(function, inputs);
  const Result result = function.call(inputs);
  std::vector<Array> outputs;
  outputs.reserve(result.size());
  for (int output = 0; output < result.size(); ++output) outputs.push_back(result.array(output));
  return outputs;
}

testing::AssertionResult is_close(const Exact& actual, const Exact& expected, double tolerance) {
  if (actual.shape != expected.shape) {
    return testing::AssertionFailure()
           << "the shape is " << to_string(actual.shape) << ", not " << to_string(expected.shape);
  }
  double largest = 0;
  for (const double value : expected.values)
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  for (size_t i = 0; i < actual.values.size(); ++i) {
    const auto [got, wanted] = std::array{actual.values[i], expected.values[i]};
    const bool fits = std::isfinite(wanted)
                          ? std::abs(got - wanted) <= tolerance * (std::abs(wanted) + largest + 1)
                          : got == wanted || (std::isnan(got) && std::isnan(wanted));
    if (!fits)
      return testing::AssertionFailure() << std::format("element {} of {} is {}, not {}", i,
                                                        to_string(actual.shape), got, wanted);
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult is_close(const Array& actual, const std::vector<double>& expected,
                                  double tolerance) {
  Exact flat(actual);
  flat.shape = {actual.size()};
  Exact wanted(Shape{std::ssize(expected)});
  wanted.values = expected;
  return is_close(flat, wanted, tolerance);
}

testing::AssertionResult are_close(const std::vector<Array>& actual,
                                   const std::vector<Exact>& expected, double tolerance) {
  if (actual.size() != expected.size())
    return testing::AssertionFailure() << "there are " << actual.size() << " outputs";
  for (size_t output = 0; output < actual.size(); ++output) {
    if (auto result = is_close(Exact(actual[output]), expected[output], tolerance); !result)
      return result << ", in output " << output;
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult matches_oracle(const Device& device, const Body& body,
                                        const std::vector<Array>& inputs, double tolerance) {
  const std::vector<Exact> expected = Oracle(body, inputs)(to_exact(inputs));
  return are_close(run(device, body, inputs), expected, tolerance);
}

bool have_same_bits(const Array& a, const Array& b) {
  return a.shape() == b.shape() && std::ranges::equal(a.bytes(), b.bytes());
}

testing::AssertionResult contains(std::string_view text,
                                  std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    if (text.find(part) == std::string_view::npos)
      return testing::AssertionFailure() << "'" << part << "' is not in: " << text;
  }
  return testing::AssertionSuccess();
}

}  // namespace fg::test
