// The matrix units of a card; and, with or without one, that NVRTC takes what is generated.
#include "backends/cuda/card_kernels.h"
#include "backends/cuda/cuda_backend.h"
#include "backends/cuda/dependencies.h"
#include "backends/cuda/disk_cache.h"
#include "backends/cuda/transfers.h"
#include "compiler/compile.h"
#include "graph/trace.h"
#include "harness/checks.h"
#include "harness/product_cases.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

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

ON_DEVICES(MatrixUnits, "bf16");

TEST_P(MatrixUnits, GeluIsWithinHalfARoundingOfBf16) {
  const std::vector inputs = random_arrays({{{20'000}, DType::f32, -12, 12}});
  const auto body = [](const Tensor& x) {
    return Tensors{gelu(x) / maximum(abs(x), 1), grad(sum(gelu(x)), {x})[0]};
  };
  EXPECT_TRUE(matches_oracle(device(), body, inputs, 0x1p-9));
}

// Small whole numbers, and their sums, are exact.
TEST_P(MatrixUnits, EachTilingIsExactOnWholeNumbers) {
  const std::vector inputs =
      random_arrays({{{1096, 1096}, DType::i32, -3, 4}, {{1096, 1096}, DType::i32, -3, 4}});
  const auto body = [](const Tensor& a, const Tensor& b) {
    const Tensor x = cast(a, DType::f32);
    const Tensor y = cast(b, DType::f32);
    return Tensors{matmul(x, y), matmul(x, swap_axes(y, 0, 1)), matmul(swap_axes(x, 0, 1), y)};
  };
  const std::vector<Exact> expected = to_exact(run(test_device("cpu"), body, inputs));
  for (int variant = 0; variant < cuda::kernel_variants; ++variant) {
    const Device fixed(cuda::open({.precision = Precision::bf16}, variant));
    EXPECT_TRUE(are_close(run(fixed, body, inputs), expected, 0)) << variant;
  }
}

// More tiles than compute units, with ragged edges, and an epilogue that reads and stores bf16.
TEST_P(MatrixUnits, EachTilingGivesTheSameActivations) {
  const std::vector inputs =
      random_arrays({{{4200, 200}}, {{200, 1528}}, {{4200, 1528}}, {{1528, 16}}});
  const auto body = [](const Tensors& in) {
    return matmul(gelu(matmul(in[0], in[1]) * 0.1 + in[2]), in[3]);
  };
  const std::vector<Array> usual = run(device(), body, inputs);
  EXPECT_TRUE(are_close(usual, to_exact(run(test_device("cpu"), body, inputs)), 0x1p-8));
  for (int variant = 0; variant < cuda::kernel_variants; ++variant) {
    const Device fixed(cuda::open({.precision = Precision::bf16}, variant));
    EXPECT_TRUE(have_same_bits(run(fixed, body, inputs)[0], usual[0])) << variant;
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
               [](const Tensors& in) { return matmul(tanh(matmul(in[0], in[1])), in[1]); }},
              90, true);
}

TEST_P(Nvrtc, CompilesEachOp) {
  const std::vector<OpCase> cases = op_cases(checked_sizes.at(1 + GetParam() % 2));
  for (size_t i = GetParam() / 2; i < cases.size(); i += 3) compile_for(cases[i], 90, false);
}

TEST_P(Nvrtc, CompilesForEachKindOfMatrixUnit) {
  const std::vector<OpCase> cases = product_cases();
  for (size_t i = GetParam() / 2; i < cases.size(); i += 3)
    compile_for(cases[i], GetParam() % 2 == 0 ? 90 : 86, true);
}

}  // namespace
}  // namespace fg::test
