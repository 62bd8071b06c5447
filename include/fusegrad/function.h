// Compiled functions. Model code runs once for each set of input shapes, to be traced; every call
// after that replays a fixed list of kernels.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <tuple>
#include <vector>

#include "fusegrad/device.h"
#include "fusegrad/variable.h"

namespace fg {

using Tensors = std::vector<Tensor>;

struct CompileOptions {
  /// By default, `default_device()`.
  std::optional<Device> device{};
  /// Patterns, in which `*` stands for any text: the names given to `capture` that results hold.
  std::vector<std::string> captures{};
  /// What `is_training()` says while it is traced.
  bool training = false;
  /// False takes the graph as it was written, with a kernel for each op: slow, for checking.
  bool fused = true;
  /// How many sets of input shapes stay compiled. The one that was used longest ago makes room.
  int cached_shapes = 16;
};

struct KernelTime {
  std::string kernel;  // like "matmul 768x512x128 nt (0 in, 2 out, gelu)"; those of one launch are
                       // joined by " + "
  double seconds;
};

/// What the compiler made of a function, for one set of input shapes.
struct Listing {
  std::string graph;                 // as it was traced
  std::string plan;                  // arenas, buffers and kernels
  std::vector<std::string> sources;  // the distinct shaders; none on the CPU
  int kernels;                       // launches for one call
};

/// The arguments of one call, borrowed.
class Inputs {
 public:
  static constexpr size_t most = 32;

  template <std::same_as<Array>... Arrays>
  Inputs(const Arrays&... arrays) : arrays_{&arrays...}, size_(sizeof...(arrays)) {}
  Inputs(const std::vector<Array>& arrays);

  size_t size() const { return size_; }
  const Array& operator[](size_t position) const;

 private:
  std::array<const Array*, most> arrays_{};
  size_t size_;
};

/// Model code as a function from tensors to tensors. It is made from any callable that takes
/// Tensors, one by one or as a vector, and returns nothing, a Tensor, or a vector or tuple of them.
class Body {
 public:
  template <class F>
    requires(!std::same_as<F, Body>)
  Body(F code)
      : arity_(arity_of<F>()), code_([code](const Tensors& inputs) mutable {
          const auto run = [&]<size_t... I>(std::index_sequence<I...>) -> decltype(auto) {
            if constexpr (arity_of<F>() < 0) {
              return code(inputs);
            } else {
              return code(inputs[I]...);
            }
          };
          constexpr auto positions = std::make_index_sequence<std::max(arity_of<F>(), 0)>();
          if constexpr (std::is_void_v<decltype(run(positions))>) {
            run(positions);
            return Tensors();
          } else {
            return as_list(run(positions));
          }
        }) {}

  /// Throws if the number of inputs is wrong.
  Tensors operator()(const Tensors& inputs) const;

 private:
  /// -1 for a vector.
  template <class F, class... Taken>
  static consteval int arity_of() {
    if constexpr (std::is_invocable_v<F&, Taken...>) {
      return sizeof...(Taken);
    } else if constexpr (sizeof...(Taken) < Inputs::most) {
      return arity_of<F, const Tensor&, Taken...>();
    } else {
      static_assert(std::is_invocable_v<F&, const Tensors&>, "the function must take fg::Tensors");
      return -1;
    }
  }

  template <class Outputs>
  static Tensors as_list(const Outputs& outputs) {
    if constexpr (std::convertible_to<Outputs, Tensor>) {
      return {static_cast<Tensor>(outputs)};
    } else if constexpr (std::same_as<Outputs, Tensors>) {
      return outputs;
    } else {
      return std::apply([](const auto&... each) { return Tensors{static_cast<Tensor>(each)...}; },
                        outputs);
    }
  }

  int arity_;
  std::function<Tensors(const Tensors&)> code_;
};

/// A handle: copies are the same function. What its body refers to must outlive it.
class Function {
 public:
  explicit Function(Body body, CompileOptions options = {});

  /// Copies the inputs, queues the work and returns without waiting for a GPU.
  Result call(const Inputs& inputs) const;
  template <class... Arrays>
  Result operator()(const Arrays&... inputs) const {
    return call({inputs...});
  }

  /// Compiles for these inputs if need be, and runs nothing.
  Listing listing(const Inputs& inputs) const;
  /// Makes one call, and times each of its kernels.
  std::vector<KernelTime> profile(const Inputs& inputs) const;
  /// How many times it has been traced and compiled.
  int compilations() const;

  const Device& device() const;
  /// What its random ops draw from: `random.seed` and `random.calls`.
  NamedVariables random_state() const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

inline Function compile(Body body, CompileOptions options = {}) {
  return Function(std::move(body), std::move(options));
}

/// Whether `name` fits `pattern`, in which `*` stands for any text.
bool matches(std::string_view pattern, std::string_view name);

}  // namespace fg
