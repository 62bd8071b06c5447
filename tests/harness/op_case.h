// One list of op cases drives every check: each backend against the oracle, the oracle against
// PyTorch, gradients against finite differences, and the per-op timings.
#pragma once

#include "fusegrad/fusegrad.h"

namespace fg::test {

/// Uniform in [low, high).
struct InputSpec {
  Shape shape;
  DType dtype = DType::f32;
  double low = -2, high = 2;
};

Array random_array(const InputSpec& spec, Random& random);
std::vector<Array> random_arrays(const std::vector<InputSpec>& specs, uint64_t seed = 0);

/// What a case builds its shapes from. PyTorch's expressions know them as B, M and N.
struct Sizes {
  int64_t batch, rows, cols;
};

/// Single elements; primes just over a tile; multiples of four, which take the vector paths.
inline constexpr std::array<Sizes, 3> checked_sizes = {{{1, 1, 1}, {3, 33, 67}, {2, 20, 136}}};

std::string to_string(const Sizes& sizes);

struct OpCase {
  std::string name;
  std::vector<InputSpec> inputs;
  std::function<Tensor(const Tensors&)> op;
  /// The same in Python, of the inputs a, b and c.
  std::string torch{};
  /// If so, PyTorch draws other numbers, and only its time can be compared.
  bool is_random = false;

  /// Takes the inputs and then weights of the result's shape. Returns the result and then, if it is
  /// f32, the gradient of its weighted sum for each f32 input.
  Tensors with_gradients(const Tensors& arguments) const;
  /// Arguments for that.
  std::vector<Array> arguments() const;
};

std::vector<OpCase> op_cases(const Sizes& sizes);

}  // namespace fg::test
