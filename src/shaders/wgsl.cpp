// The WGSL dialect.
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

/// The functions that a body may call. WGSL leaves overflow undefined, and its own tanh, pow, sin
/// and cos are wrong or loose for arguments that training does meet.
const std::vector<std::pair<std::string, std::string>>& library() {
  static const std::vector<std::pair<std::string, std::string>> functions = {
      {"barrier", "() { workgroupBarrier(); }"},
      {"fg_uniform", R"((thread: u32, value: u32) -> u32 {
  if (thread == 0u) { uniform_word = value; }
  return workgroupUniformLoad(&uniform_word);
}
var<workgroup> uniform_word: u32;)"},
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
      {"fg_pow", R"((base: f32, exponent: f32) -> f32 {
  let zero = launch[0].x;
  let of_zero = select(bitcast<f32>(0x7f800000u | zero), 0.0f, exponent > 0.0f);
  let power = select(exp2(exponent * log2(abs(base))), of_zero, base == 0.0f);
  let of_negative = select(bitcast<f32>(0x7fc00000u | zero), select(-power, power, fract(0.5f * exponent) == 0.0f), fract(exponent) == 0.0f);
  return select(select(power, of_negative, base < 0.0f), 1.0f, exponent == 0.0f);
})"},
      {"fg_hash", std::format(R"((key: i32, index: i32) -> i32 {{
  return i32(mix_bits(mix_bits(u32(index) + u32(key)) ^ u32(key)));
}}
fn mix_bits(bits: u32) -> u32 {{
  let x = (bits ^ (bits >> 16u)) * {};
  let y = (x ^ (x >> 15u)) * {};
  return y ^ (y >> 16u);
}})",
                              u32(hash_factors[0]), u32(hash_factors[1]))},
  };
  return functions;
}

std::string declare_binding(int number, const Binding& binding, std::string_view body) {
  std::string text = std::format("@group(0) @binding({}) var<storage, {}> arena{}: array<{}>;\n",
                                 number + 1, binding.writable ? "read_write" : "read", number,
                                 binding.as_vectors ? "vec4u" : "u32");
  const auto define = [&](std::string_view name, std::string_view head,
                          std::string_view for_vectors, std::string_view for_words) {
    if (body.find(std::format("{}{}(", name, number)) == std::string_view::npos) return;
    text += std::format(
        "fn {}{}{} {{ {} }}\n", name, number, head,
        std::vformat(binding.as_vectors ? for_vectors : for_words, std::make_format_args(number)));
  };
  define("load", "(i: u32) -> u32", "return arena{0}[i >> 2u][i & 3u];", "return arena{0}[i];");
  define("load4_", "(i: u32) -> vec4u", "return arena{0}[i >> 2u];",
         "return vec4u(arena{0}[i], arena{0}[i + 1u], arena{0}[i + 2u], arena{0}[i + 3u]);");
  define("store", "(i: u32, v: u32)", "", "arena{0}[i] = v;");
  define(
      "store4_", "(i: u32, v: vec4u)", "arena{0}[i >> 2u] = v;",
      "arena{0}[i] = v.x; arena{0}[i + 1u] = v.y; arena{0}[i + 2u] = v.z; arena{0}[i + 3u] = v.w;");
  return text;
}

class Wgsl final : public Dialect {
 public:
  std::string_view declaration(bool is_mutable) const override {
    return is_mutable ? "var" : "let";
  }

  std::string assemble(const Frame& frame) const override {
    std::string text = std::format("@group(0) @binding(0) var<uniform> launch: array<vec4u, {}>;\n",
                                   ceil_div(frame.launch_words, 4));
    for (int number = 0; number < count(frame.bindings); ++number)
      text += declare_binding(number, frame.bindings[number], frame.body);
    if (frame.shared_vectors > 0)
      text += std::format("var<workgroup> tile: array<vec4f, {}>;\n", frame.shared_vectors);
    if (frame.shared_words > 0)
      text += std::format("var<workgroup> words: array<u32, {}>;\n", frame.shared_words);
    for (const auto& [name, definition] : library()) {
      if (frame.body.find(name + "(") != std::string_view::npos)
        text += std::format("fn {}{}\n", name, definition);
    }
    // A grid is at most 65,535 wide, so a long one is folded into two dimensions.
    text += std::format(R"(
@compute @workgroup_size({})
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {{
  let workgroup = id.y * {} + id.x;
)",
                        frame.threads, u32(grid_width(frame.workgroups)));
    if (frame.workgroups % grid_width(frame.workgroups) != 0)
      text += std::format("  if (workgroup >= {}) {{ return; }}\n", u32(frame.workgroups));
    for (int word = 0; word < frame.launch_words; ++word) {
      text +=
          std::format("  let launch{} = launch[{}].{};\n", word, word / 4, components.at(word % 4));
    }
    return text.append(frame.body).append("}\n");
  }
};

}  // namespace

int64_t grid_width(int64_t workgroups) { return ceil_div(workgroups, ceil_div(workgroups, 65535)); }

const Dialect& wgsl() {
  static const Wgsl dialect;
  return dialect;
}

}  // namespace fg::shaders
