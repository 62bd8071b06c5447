// Collects the statements of one shader, and the bindings and launch data that they need.
#pragma once

#include <map>

#include "graph/format.h"
#include "graph/integers.h"
#include "shaders/shader.h"

namespace fg::shaders {

using Expr = std::string;

inline constexpr std::array<char, 4> components = {'x', 'y', 'z', 'w'};

/// An unsigned literal.
Expr u32(int64_t value);
/// A float literal, for a finite value of ordinary size.
Expr f32(double value);
/// `base + offset`, or just `base`.
Expr plus(const Expr& base, int64_t offset);
/// What `axis` adds to an address at `position`. Negative strides wrap around.
Expr address(const Axis& axis, const Expr& position);
/// The sum of that over all axes, without the layout's offset.
Expr address(const Layout& layout, const std::vector<Expr>& position);
/// `a & b`, where an empty condition is true. `&&` would be a branch, and SwiftShader can take
/// minutes to compile many of those.
Expr both(const Expr& a, const Expr& b);
std::string_view type_name(DType dtype);

class Writer {
 public:
  Writer(const Plan& plan, const GpuLimits& limits, const Dialect& dialect, int64_t wanted_threads)
      : limits(limits), wanted_threads(wanted_threads), plan_(plan), dialect_(dialect) {}

  const GpuLimits& limits;
  /// To share its shader, a kernel needs this many threads in a workgroup. 0 if it has the shader
  /// alone.
  const int64_t wanted_threads;

  template <class... Args>
  void line(std::format_string<Args...> text, Args&&... args) {
    add_line(std::format(text, std::forward<Args>(args)...));
  }
  /// Names a value, uniquely.
  template <class... Args>
  Expr let(std::string_view hint, std::format_string<Args...> value, Args&&... args) {
    return declare(hint, std::format(value, std::forward<Args>(args)...), false);
  }
  Expr var(std::string_view hint, const Expr& initial) { return declare(hint, initial, true); }

  void block(std::string_view head, const std::function<void()>& body, std::string_view end = "}");
  /// An empty condition is true.
  void when(const Expr& condition, const std::function<void()>& body);
  /// Counts from `first` while below `end`.
  void loop(std::string_view hint, const Expr& first, const Expr& end, int64_t step,
            const std::function<void(const Expr& counter)>& body);
  void barrier() { add_line("barrier();"); }

  /// `position` kept below `size`, and the condition that it was; `bound` is what it is known to be
  /// below.
  struct Bounded {
    Expr position;
    Expr inside;
  };
  Bounded bounded(const Expr& position, int64_t bound, int64_t size, int64_t width = 1);

  /// Any value of the type, infinities included, in a form that no shader compiler folds or
  /// refuses.
  Expr constant(uint32_t bits, DType dtype);

  // `at` is relative to the access's offset. The vector forms need an aligned address.
  Expr load(const Access& access, const Expr& at, DType dtype = DType::f32);
  Expr load4(const Access& access, const Expr& at, DType dtype = DType::f32);
  void store(const Access& access, const Expr& at, const Expr& value);
  void store4(const Access& access, const Expr& at, const Expr& value);

  bool is_half(const Access& access) const { return plan_.buffers[access.buffer].is_half; }
  /// For a language that has pointers.
  Expr pointer(const Access& access, const Expr& at);

  void need_shared_vectors(int64_t size) { shared_vectors_ = std::max(shared_vectors_, size); }
  void need_shared_words(int64_t size) { shared_words_ = std::max(shared_words_, size); }

  /// Has the workgroups from `first` on do what `write` writes. They count from 0, as `group`.
  Grid for_workgroups(int64_t first, const std::function<Grid()>& write);
  int64_t shared_bytes() const { return 16 * shared_vectors_ + round_up(4 * shared_words_, 16); }
  bool is_within_limits() const;
  Shader finish(const Grid& grid, std::string name);

 private:
  void add_line(std::string_view text);
  Expr fresh_name(std::string_view hint);
  Expr declare(std::string_view hint, const Expr& value, bool is_mutable);
  int binding_of(const Access& access);
  Expr absolute(const Access& access, const Expr& at);

  const Plan& plan_;
  const Dialect& dialect_;
  std::string body_;
  int depth_ = 1;
  std::map<std::string, int, std::less<>> name_counts_;
  std::vector<Binding> bindings_;
  std::vector<std::pair<BufferId, int64_t>> bases_;
  int64_t shared_vectors_ = 0;
  int64_t shared_words_ = 0;
};

Grid generate(const MapKernel& kernel, Writer& writer);
Grid generate(const RowKernel& kernel, Writer& writer);
Grid generate(const MatmulKernel& kernel, Writer& writer);
Grid generate(const ScatterKernel& kernel, Writer& writer);
Grid generate(const ScanKernel& kernel, Writer& writer);
Grid generate(const AttentionKernel& kernel, Writer& writer);

}  // namespace fg::shaders
