#include "shaders/cuda/cuda.h"

#include "shaders/functions.h"

namespace fg::shaders {
namespace {

// The .cuh files beside this one, as text.
constexpr std::string_view language_source =
#include "language.cuh.inc"
    ;
constexpr std::string_view panels_source =
#include "panels.cuh.inc"
    ;
constexpr std::string_view matmul_source =
#include "matmul.cuh.inc"
    ;
constexpr std::string_view attention_source =
#include "attention.cuh.inc"
    ;

/// Hopper's product of 64 x 16 by 16 x `cols`, whose every sum has to be named.
std::string define_wgmma(int cols) {
  const int sums = cols / 2;
  std::string names;
  std::string operands;
  for (int i = 0; i < sums; ++i) {
    append(names, ", ", std::format("%{}", i));
    append(operands, ", ", std::format("\"+f\"(sums[{}])", i));
  }
  return std::format(R"cuda(
template <bool FlippedA, bool FlippedB>
void wgmma(f32 (&sums)[{0}], unsigned long long a, unsigned long long b) {{
  asm volatile("wgmma.mma_async.sync.aligned.m64n{1}k16.f32.bf16.bf16 {{{2}}}, %{0}, %{4}, 1, 1, 1, %{5}, %{6};"
      : {3} : "l"(a), "l"(b), "n"(int(FlippedA)), "n"(int(FlippedB)));
}}
inline void wgmma(f32 (&sums)[{0}], const u32* a, unsigned long long b) {{
  asm volatile("wgmma.mma_async.sync.aligned.m64n{1}k16.f32.bf16.bf16 {{{2}}}, {{%{0}, %{4}, %{5}, %{6}}}, %{7}, 1, 1, 1, 1;"
      : {3} : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));
}}
)cuda",
                     sums, cols, names, operands, sums + 1, sums + 2, sums + 3, sums + 4);
}

/// "(a: f32, b: i32) -> f32 {" becomes "inline f32 name(f32 a, i32 b) {".
std::string in_cpp(const ShaderFunction& function) {
  const std::string& text = function.definition;
  const size_t close = text.find(") -> ");
  const size_t open = text.find(" {");
  std::string parameters;
  for (size_t at = 1; at < close;) {
    const size_t colon = text.find(": ", at);
    const size_t end = std::min(text.find(", ", colon), close);
    append(parameters, ", ",
           text.substr(colon + 2, end - colon - 2) + " " + text.substr(at, colon - at));
    at = end + 2;
  }
  return std::format("inline {} {}({}){}\n", text.substr(close + 5, open - close - 5),
                     function.name, parameters, text.substr(open));
}

class Cuda final : public Dialect {
 public:
  std::string_view declaration(bool is_mutable) const override {
    return is_mutable ? "auto" : "let";
  }

  std::string assemble(const Frame& frame) const override {
    const auto uses = [&](std::string_view name) {
      return frame.body.find(name) != std::string_view::npos;
    };
    std::string text = std::format("#define let const auto\nnamespace fg {{\n{}", language_source);
    if (uses("Matmul<") || uses("Attention<")) {
      for (const int cols : {64, 128, 192, 256}) text += define_wgmma(cols);
      text += panels_source;
    }
    if (uses("Matmul<")) text += matmul_source;
    if (uses("Attention<")) text += attention_source;
    for (const ShaderFunction& function : functions_for(frame.body)) {
      const bool has_rough_form = function.name.starts_with("fg_gelu");
      text += has_rough_form ? std::format("#ifndef ROUGH\n{}#endif\n", in_cpp(function))
                             : in_cpp(function);
    }

    std::string parameters;
    std::string accessors;
    for (int number = 0; const Binding& binding : frame.bindings) {
      append(parameters, ", ",
             std::format("{}* arena{}", binding.holds_halves ? "bf16" : "u32", number));
      accessors += std::format(R"(#define load{0}(i) load(&arena{0}[i])
#define load4_{0}(i) load_four(&arena{0}[i])
#define store{0}(i, v) store(&arena{0}[i], v)
#define store4_{0}(i, v) store_four(&arena{0}[i], v)
)",
                               number++);
    }
    for (int word = 0; word < frame.launch_words; ++word)
      append(parameters, ", ", std::format("u32 launch{}", word));
    return text +
           std::format(R"({}
extern "C" __global__ void __launch_bounds__({}{}) run({}) {{
  extern __shared__ __align__(1024) vec4f tile[];
  u32* const words = reinterpret_cast<u32*>(tile + {});
  let workgroup = blockIdx.x;
  let thread = threadIdx.x;
  __builtin_assume(workgroup < {} && thread < {});
  await_predecessors();
{}}}
}}
)",
                       accessors, frame.grid.threads,
                       frame.grid.residents > 0 ? std::format(", {}", frame.grid.residents) : "",
                       parameters, frame.shared_vectors, u32(frame.grid.workgroups),
                       u32(frame.grid.threads), frame.body);
  }

  std::optional<Grid> write_specially(const Kernel& kernel, Writer& writer) const override {
    if (const auto* scatter = std::get_if<ScatterKernel>(&kernel))
      return write_by_warps(*scatter, writer);
    return std::visit(
        [&](const auto& kind) -> std::optional<Grid> {
          if constexpr (requires { write_for_matrix_units(kind, writer); })
            return write_for_matrix_units(kind, writer);
          return std::nullopt;
        },
        kernel);
  }
};

}  // namespace

const Dialect& cuda() {
  static const Cuda dialect;
  return dialect;
}

}  // namespace fg::shaders
