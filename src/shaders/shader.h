// GPU code for the kernels of a Plan. The generators are written once, in the syntax that shader
// languages share; a Dialect prints the little that differs.
#pragma once

#include "compiler/plan.h"

namespace fg::shaders {

struct GpuLimits {
  int64_t workgroup_bytes;
  int64_t workgroup_threads;
  int64_t bindings;
  /// About how many workgroups run side by side.
  int64_t compute_units;
  /// Whether the body may call fg_shuffle(value, mask), which gives the value of `thread ^ mask`
  /// among each 32 threads.
  bool has_shuffles = false;
  /// Above 0, asks for another way to write a kernel that has several. All give the same bits.
  int variant = 0;
};

struct Binding {
  int arena;
  /// Of 16 bits: its addresses count those, and its functions turn them into f32 and back.
  bool holds_halves = false;
  bool writable = false;
  /// Bound as vectors of four words. Not if single words are stored, since writing one component
  /// may rewrite the whole vector.
  bool as_vectors = true;
};

/// Addresses and arenas are launch data, so every layer of a model gets the same source.
struct Shader {
  std::string name;
  std::string source;
  std::vector<Binding> bindings;
  std::vector<uint32_t> launch_words;  // the first is always 0; the rest are addresses
  int64_t workgroups;
  int threads;
  int64_t shared_bytes;
};

struct Grid {
  int64_t threads;  // in a workgroup
  int64_t workgroups;
  /// How many of them should fit on one compute unit, which limits their registers. 0 is any.
  int64_t residents = 0;
};

class Writer;

/// What stands around the body of a shader.
struct Frame {
  Grid grid;
  const std::vector<Binding>& bindings;
  int launch_words;
  int64_t shared_vectors;  // the length of `tile`, an array of vec4f
  int64_t shared_words;    // the length of `words`, an array of u32
  std::string_view body;
};

/// A body sees `workgroup` and `thread` (u32), `launch<i>` for each launch word, the shared arrays,
/// and for binding i the functions load<i>, load4_<i>, store<i> and store4_<i>, which move raw
/// words. It may call barrier(), the fg_ functions of the scalar primitives and those of WGSL.
class Dialect {
 public:
  virtual ~Dialect() = default;
  /// What declares a name whose type is that of its initial value.
  virtual std::string_view declaration(bool is_mutable) const = 0;
  virtual std::string assemble(const Frame& frame) const = 0;
  /// Writes a kernel in a way that only this language has, if it can.
  virtual std::optional<Grid> write_specially(const Kernel&, Writer&) const { return std::nullopt; }
};

const Dialect& wgsl();
/// WGSL shaders are dispatched on a grid this wide, and as high as it takes.
int64_t grid_width(int64_t workgroups);

/// The kernels do not depend on each other. As many as can share one shader do.
std::vector<Shader> generate(std::span<const Kernel> group, const Plan& plan,
                             const GpuLimits& limits, const Dialect& dialect);

}  // namespace fg::shaders
