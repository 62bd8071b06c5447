#pragma once

#include <format>

#include "harness/op_case.h"

namespace fg::test {

inline Tensor attend(const Tensors& in, const AttentionOptions& options) {
  return attention(in[0], in[1], in[2], options);
}

/// Each tiling, ragged edges, operands that are not aligned, cut sums, and each rule of attention.
inline std::vector<OpCase> product_cases() {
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
  cases.push_back({"padded", {{{1001, 523}}, {{531, 523}}}, [](const Tensors& in) {
                     return sin(matmul(in[0], swap_axes(in[1], 0, 1)) * 0.02);
                   }});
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

}  // namespace fg::test
