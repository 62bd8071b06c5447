// The WGSL dialect.
#include "shaders/functions.h"
#include "shaders/writer.h"

namespace fg::shaders {
namespace {

/// WGSL leaves overflow undefined, and its own pow is wrong for a base that is not positive.
const std::vector<ShaderFunction>& own_functions() {
  static const std::vector<ShaderFunction> functions = {
      {"barrier", "() { workgroupBarrier(); }"},
      {"fg_uniform", R"((thread: u32, value: u32) -> u32 {
  if (thread == 0u) { uniform_word = value; }
  return workgroupUniformLoad(&uniform_word);
}
var<workgroup> uniform_word: u32;)"},
      // Packing leaves open how it rounds, and what becomes of a float that is too large. So this
      // rounds first, and steps from the largest f16 to infinity.
      {"fg_halves", R"((bits: vec2u) -> u32 {
  let size = ((bits & vec2u(0x7fffffffu)) + vec2u(0x1000u)) & vec2u(0xffffe000u);
  let largest = vec2u(0x477fe000u);
  let steps = select(vec2u(0u), vec2u(1u, 0x10000u), size > largest);
  return pack2x16float(bitcast<vec2f>(min(size, largest) | (bits & vec2u(0x80000000u)))) + steps.x + steps.y;
})"},
      {"fg_floats", "(halves: u32) -> vec2u { return bitcast<vec2u>(unpack2x16float(halves)); }"},
      {"fg_pow", R"((base: f32, exponent: f32) -> f32 {
  let zero = launch[0].x;
  let of_zero = select(bitcast<f32>(0x7f800000u | zero), 0.0f, exponent > 0.0f);
  let power = select(exp2(exponent * log2(abs(base))), of_zero, base == 0.0f);
  let of_negative = select(bitcast<f32>(0x7fc00000u | zero), select(-power, power, fract(0.5f * exponent) == 0.0f), fract(exponent) == 0.0f);
  return select(select(power, of_negative, base < 0.0f), 1.0f, exponent == 0.0f);
})"},
  };
  return functions;
}

/// The type of an arena's elements, and the bodies of load, load4_, store and store4_.
struct ArenaForm {
  std::string_view element;
  std::array<std::string_view, 4> accessors;
};

constexpr ArenaForm words{
    "u32",
    {"return arena{0}[i];",
     "return vec4u(arena{0}[i], arena{0}[i + 1u], arena{0}[i + 2u], arena{0}[i + 3u]);",
     "arena{0}[i] = v;",
     "arena{0}[i] = v.x; arena{0}[i + 1u] = v.y; arena{0}[i + 2u] = v.z; arena{0}[i + 3u] = v.w;"}};
constexpr ArenaForm vectors{"vec4u",
                            {"return arena{0}[i >> 2u][i & 3u];", "return arena{0}[i >> 2u];", "",
                             "arena{0}[i >> 2u] = v;"}};
// Halves are packed into words, which needs no optional feature. Two threads may then store into
// one word, and each changes only its own bits.
constexpr ArenaForm halves{
    "atomic<u32>",
    {"return fg_floats(atomicLoad(&arena{0}[i >> 1u]))[i & 1u];",
     "return vec4u(fg_floats(atomicLoad(&arena{0}[i >> 1u])), fg_floats(atomicLoad(&arena{0}[(i >> "
     "1u) + 1u])));",
     "let shift = (i & 1u) * 16u; atomicAnd(&arena{0}[i >> 1u], 0xffff0000u >> shift); "
     "atomicOr(&arena{0}[i >> 1u], fg_halves(vec2u(v, 0u)) << shift);",
     "atomicStore(&arena{0}[i >> 1u], fg_halves(v.xy)); atomicStore(&arena{0}[(i >> 1u) + 1u], "
     "fg_halves(v.zw));"}};
constexpr ArenaForm half_vectors{
    "vec2u",
    {"return fg_floats(arena{0}[i >> 2u][(i >> 1u) & 1u])[i & 1u];",
     "let both = arena{0}[i >> 2u]; return vec4u(fg_floats(both.x), fg_floats(both.y));", "",
     "arena{0}[i >> 2u] = vec2u(fg_halves(v.xy), fg_halves(v.zw));"}};

std::string declare_binding(int number, const Binding& binding, std::string_view body) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> heads{
      {{"load", "(i: u32) -> u32"},
       {"load4_", "(i: u32) -> vec4u"},
       {"store", "(i: u32, v: u32)"},
       {"store4_", "(i: u32, v: vec4u)"}}};
  const ArenaForm& form = binding.holds_halves ? (binding.as_vectors ? half_vectors : halves)
                                               : (binding.as_vectors ? vectors : words);
  std::string text =
      std::format("@group(0) @binding({}) var<storage, {}> arena{}: array<{}>;\n", number + 1,
                  binding.writable ? "read_write" : "read", number, form.element);
  for (size_t i = 0; const auto& [name, head] : heads) {
    const std::string_view code = form.accessors.at(i++);
    if (body.find(std::format("{}{}(", name, number)) == std::string_view::npos) continue;
    text += std::format("fn {}{}{} {{ {} }}\n", name, number, head,
                        std::vformat(code, std::make_format_args(number)));
  }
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
    for (const auto& [name, definition] :
         functions_for(text + std::string(frame.body), own_functions()))
      text += std::format("fn {}{}\n", name, definition);
    // A grid is at most 65,535 wide, so a long one is folded into two dimensions.
    text += std::format(R"(
@compute @workgroup_size({})
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {{
  let workgroup = id.y * {} + id.x;
)",
                        frame.grid.threads, u32(grid_width(frame.grid.workgroups)));
    if (frame.grid.workgroups % grid_width(frame.grid.workgroups) != 0)
      text += std::format("  if (workgroup >= {}) {{ return; }}\n", u32(frame.grid.workgroups));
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
