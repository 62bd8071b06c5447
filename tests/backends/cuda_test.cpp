// Mixed precision on a card; and, with or without one, that NVRTC takes what is generated.
#include <cmath>

#include "backends/cuda/card_kernels.h"
#include "backends/cuda/cuda_backend.h"
#include "backends/cuda/dependencies.h"
#include "backends/cuda/disk_cache.h"
#include "backends/cuda/transfers.h"
#include "compiler/compile.h"
#include "graph/trace.h"
#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

Tensor attend(const Tensors& in, const AttentionOptions& options) {
  return attention(in[0], in[1], in[2], options);
}

/// Each tiling, ragged edges, operands that are not aligned, cut sums, and each rule of attention.
std::vector<OpCase> unit_cases() {
  std::vector<OpCase> cases;
  for (const auto& [m, k, n] : {std::array<int64_t, 3>{257, 65, 129},
                                {200, 136, 72},
                                {24, 4104, 40},
                                {2100, 72, 1032},
                                {1100, 200, 1032}}) {
    cases.push_back({std::format("matmul {} {} {}", m, k, n),
                     {{{m, k}}, {{k, n}}, {{n}}},
                     [](const Tensors& in) { return sin(matmul(in[0], in[1]) * 0.02 + in[2]); }});
  }
  cases.push_back({"batched", {{{3, 40, 24}}, {{3, 56, 24}}}, [](const Tensors& in) {
                     return matmul(in[0], swap_axes(in[1], 1, 2));
                   }});
  cases.push_back({"conv", {{{2, 16, 9, 9}}, {{24, 16, 3, 3}}}, [](const Tensors& in) {
                     return conv2d(in[0], in[1], {.padding = 1});
                   }});
  for (const Shape& shape :
       {Shape{2, 3, 129, 64}, {1, 2, 64, 32}, {1, 1, 520, 104}, {3, 1, 17, 8}}) {
    cases.push_back(
        {"causal " + to_string(shape), {{shape}, {shape}, {shape}}, [](const Tensors& in) {
           return attend(in, {.causal = true, .dropout = 0.1});
         }});
  }
  const std::vector<InputSpec> grouped{
      {{2, 4, 70, 24}}, {{2, 2, 150, 24}}, {{2, 2, 150, 24}}, {{2}, DType::i32, 60, 150}};
  cases.push_back({"length", grouped, [](const Tensors& in) {
                     return attend(in, {.causal = true, .length = in[3]});
                   }});
  cases.push_back({"mask", grouped, [](const Tensors& in) {
                     return attend(in, {.mask = arange(150) < unsqueeze(arange(70), 1) * 2});
                   }});
  return cases;
}

Body body_of(const OpCase& op) {
  return [&op](const Tensors& arguments) { return op.with_gradients(arguments); };
}

Plan plan_for_card(const Body& body, const std::vector<Array>& inputs, bool mixes_precision) {
  const TraceScope trace;
  trace->random.emplace(0);
  Tensors arguments;
  for (const Array& input : inputs) arguments.push_back(trace->input(input.shape(), input.dtype()));
  for (const Tensor& output : body(arguments)) trace->graph.outputs.push_back(trace->id(output));
  return compile_graph(trace->graph, cuda::card_target(132, mixes_precision), true);
}

double relative_error(const Array& actual, const Exact& expected) {
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < expected.values.size(); ++i) {
    error += std::pow(actual.floats()[i] - expected.values[i], 2);
    size += std::pow(expected.values[i], 2);
  }
  return std::sqrt(error / size);
}

ON_DEVICES(MixedPrecision, "bf16");

// Rounding to 8 bits errs by 0.2% on average, and a result has met up to five such roundings.
TEST_P(MixedPrecision, IsAsCloseAsBf16Allows) {
  for (const OpCase& op : unit_cases()) {
    const std::vector<Array> inputs = op.arguments();
    const std::vector<Exact> expected = Oracle(body_of(op), inputs)(to_exact(inputs));
    const std::vector<Array> outputs = run(device(), body_of(op), inputs);
    const std::vector<Array> again = run(device(), body_of(op), inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      EXPECT_LT(relative_error(outputs[i], expected[i]), 0.01) << op.name << ", output " << i;
      EXPECT_TRUE(have_same_bits(outputs[i], again[i])) << op.name << ", output " << i;
    }
  }
}

TEST_P(MixedPrecision, GeluIsWithinHalfARoundingOfBf16) {
  const std::vector inputs = random_arrays({{{20'000}, DType::f32, -12, 12}});
  const auto body = [](const Tensor& x) {
    return Tensors{gelu(x) / maximum(abs(x), 1), grad(sum(gelu(x)), {x})[0]};
  };
  EXPECT_TRUE(matches_oracle(device(), body, inputs, 0x1p-9));
}

// Small whole numbers, and their sums, are exact.
TEST_P(MixedPrecision, EachTilingIsExactOnWholeNumbers) {
  const std::vector inputs =
      random_arrays({{{1096, 1096}, DType::i32, -3, 4}, {{1096, 1096}, DType::i32, -3, 4}});
  const auto body = [](const Tensor& a, const Tensor& b) {
    const Tensor x = cast(a, DType::f32);
    const Tensor y = cast(b, DType::f32);
    return Tensors{matmul(x, y), matmul(x, swap_axes(y, 0, 1)), matmul(swap_axes(x, 0, 1), y)};
  };
  const std::vector<Exact> expected = to_exact(run(test_device("cpu"), body, inputs));
  for (int variant = 0; variant < cuda::kernel_variants; ++variant) {
    const Device fixed(cuda::open({.mixed_precision = true}, variant));
    EXPECT_TRUE(are_close(run(fixed, body, inputs), expected, 0)) << variant;
  }
}

TEST(Cuda, MixedPrecisionLeavesStateAndSumsInF32) {
  const nn::Linear layer(nullptr, "", 64, 4096, {.bias = false});
  const auto step = [&](const Tensor& x) {
    const Tensor loss = mean(square(layer(x)));
    layer.weight.assign(layer.weight - grad(loss, {layer.weight})[0]);
    return loss;
  };
  const Plan plan = plan_for_card(step, {Array({4096, 64})}, true);
  for (const Kernel& kernel : plan.kernels) {
    if (const auto* matmul = std::get_if<MatmulKernel>(&kernel)) {
      EXPECT_TRUE(plan.buffers[matmul->a.buffer].is_half && plan.buffers[matmul->b.buffer].is_half);
    }
  }
  for (const Buffer& buffer : plan.buffers) {
    const bool is_sum = buffer.name.starts_with("reduce") || buffer.name.starts_with("matmul [8,");
    EXPECT_FALSE(buffer.is_half && (buffer.role != Buffer::Temporary || is_sum)) << buffer.name;
  }
}

TEST(Cuda, OnlyKernelsThatShareMemoryWait) {
  const auto body = [](const Tensor& a, const Tensor& b) {
    return matmul(matmul(a, a), matmul(b, b));
  };
  const Plan plan = plan_for_card(body, {Array({32, 32}), Array({32, 32})}, false);
  EXPECT_EQ(cuda::dependencies_of(plan), (std::vector<std::vector<int>>{{}, {}, {1, 0}}));
}

TEST(Cuda, ADamagedKernelCacheIsRebuilt) {
  const Scratch folder;
  setenv("XDG_CACHE_HOME", (folder / "").c_str(), 1);
  int builds = 0;
  const auto fetch = [&] {
    return cuda::cached_on_disk("key", [&] { return ++builds, std::string("a\0b", 3); });
  };
  EXPECT_EQ(fetch() + fetch(), std::string("a\0ba\0b", 6));
  EXPECT_EQ(builds, 1);
  std::filesystem::resize_file(*std::filesystem::directory_iterator(folder / "fusegrad/kernels"),
                               18);
  EXPECT_EQ(fetch() + fetch(), std::string("a\0ba\0b", 6));
  EXPECT_EQ(builds, 2);
  unsetenv("XDG_CACHE_HOME");
}

class Nvrtc : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Part, Nvrtc, testing::Range(0, 6));

void compile_for(const OpCase& op, int architecture, bool mixes_precision) {
  std::vector<std::string> sources;
  const int shared_bytes = architecture == 90 ? 227 << 10 : 99 << 10;
  const Plan plan = plan_for_card(body_of(op), op.arguments(), mixes_precision);
  for (const Kernel& kernel : plan.kernels) {
    for (const shaders::Shader& shader : cuda::variants_of(kernel, plan, 132, shared_bytes)) {
      EXPECT_LE(shader.shared_bytes, shared_bytes) << op.name;
      sources.push_back(shader.source);
    }
  }
  sources.push_back(cuda::Transfers::source());
  EXPECT_NO_THROW(cuda::build_cubins(sources, {architecture, mixes_precision})) << op.name;
}

TEST(Cuda, NvrtcCompilesEachTiling) {
  compile_for({"",
               {{{1096, 1096}}, {{1096, 1096}}},
               [](const Tensors& in) { return matmul(in[0], in[1]); }},
              90, true);
}

TEST_P(Nvrtc, CompilesEachOp) {
  const std::vector<OpCase> cases = op_cases(checked_sizes.at(1 + GetParam() % 2));
  for (size_t i = GetParam() / 2; i < cases.size(); i += 3) compile_for(cases[i], 90, false);
}

TEST_P(Nvrtc, CompilesForEachKindOfMatrixUnit) {
  const std::vector<OpCase> cases = unit_cases();
  for (size_t i = GetParam() / 2; i < cases.size(); i += 3)
    compile_for(cases[i], GetParam() % 2 == 0 ? 90 : 86, true);
}

}  // namespace
}  // namespace fg::test
