#include "shaders/functions.h"

#include <ranges>
#include <span>

#include "shaders/writer.h"

namespace fg::shaders {
namespace {

/// Horner's rule; the coefficients come highest power first.
Expr polynomial(const Expr& x, std::span<const float> coefficients) {
  Expr sum = f32(coefficients[0]);
  for (const float coefficient : coefficients.subspan(1))
    sum = std::format("fma({}, {}, {})", sum, x, f32(coefficient));
  return sum;
}

/// Statements that define `size`, `density` and `ratio` for `x`.
std::string normal_tail() {
  return std::format(R"(
  let size = min(abs(x), {});
  let t = 1.0f / fma(size, {}, 1.0f);
  let density = exp2({});
  let ratio = t * {};)",
                     f32(tail_limit), f32(tail_scale), polynomial("size * size", density_exponent),
                     polynomial("t", tail_ratio));
}

/// A language's own tanh, sin and cos are wrong, loose or slow for arguments that training does
/// meet.
const std::vector<ShaderFunction>& shared_functions() {
  static const std::vector<ShaderFunction> functions = {
      {"fg_erf", std::format(R"((x: f32) -> f32 {{
  let size = min(abs(x), {});
  let square = x * x;
  let far = sign(x) * (1.0f - exp2(size * {}));
  return select(x * {}, far, abs(x) >= {});
}})",
                             f32(erf_limit), polynomial("size", erf_exponent),
                             polynomial("square", erf_series), f32(erf_series_limit))},
      {"fg_tanh", std::format(R"((x: f32) -> f32 {{
  let square = x * x;
  let far = sign(x) * (1.0f - 2.0f / (exp(2.0f * min(abs(x), 20.0f)) + 1.0f));
  return select(x * {}, far, abs(x) >= {});
}})",
                              polynomial("square", tanh_series), f32(tanh_series_limit))},
      {"fg_gelu",
       std::format("(x: f32) -> f32 {{{}\n  return max(x, 0.0f) - size * density * ratio;\n}}",
                   normal_tail())},
      {"fg_gelu_slope", std::format(R"((x: f32) -> f32 {{{}
  let on_the_left = density * (ratio - size);
  return select(1.0f - on_the_left, on_the_left, x < 0.0f);
}})",
                                    normal_tail())},
      {"fg_sigmoid", R"((x: f32) -> f32 {
  let small = exp(-abs(x));
  return select(1.0f, small, x < 0.0f) / (1.0f + small);
})"},
      {"fg_softplus", R"((x: f32) -> f32 {
  // log(1 + e) = 2 atanh(t), whose series keeps the digits of a small e.
  let e = exp(-abs(x));
  let t = e / (2.0f + e);
  let s = t * t;
  let series = 1.0f + s * (1.0f / 3 + s * (0.2f + s * (1.0f / 7 + s * (1.0f / 9 + s * (1.0f / 11 + s / 13)))));
  return max(x, 0.0f) + 2.0f * t * series;
})"},
      {"fg_turn", R"((x: f32) -> f32 {
  // Into [-pi, pi]. 2 pi is split into parts of few bits, whose products with n are exact.
  let n = round(x * 0.15915494f);
  return fma(n, -3.019916e-7f, fma(n, -1.9350052e-3f, fma(n, -6.28125f, x)));
})"},
      {"fg_mix_bits", std::format(R"((bits: u32) -> u32 {{
  let x = (bits ^ (bits >> 16u)) * {};
  let y = (x ^ (x >> 15u)) * {};
  return y ^ (y >> 16u);
}})",
                                  u32(hash_factors[0]), u32(hash_factors[1]))},
      {"fg_hash", R"((key: i32, index: i32) -> i32 {
  return i32(fg_mix_bits(fg_mix_bits(u32(index) + u32(key)) ^ u32(key)));
})"},
  };
  return functions;
}

}  // namespace

std::vector<ShaderFunction> functions_for(std::string_view body,
                                          const std::vector<ShaderFunction>& own) {
  std::vector<ShaderFunction> needed;
  for (const std::vector<ShaderFunction>* offered : {&own, &shared_functions()}) {
    for (const ShaderFunction& function : std::views::reverse(*offered)) {
      const auto calls_it = [&](std::string_view text) {
        return text.find(function.name + "(") != std::string_view::npos;
      };
      if (calls_it(body) || std::ranges::any_of(needed, calls_it, &ShaderFunction::definition))
        needed.insert(needed.begin(), function);
    }
  }
  return needed;
}

}  // namespace fg::shaders
