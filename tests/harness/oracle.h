// A plain float64 evaluator of the graph as it was traced. It shares nothing with the compiler or
// the backends: each op is a loop that follows its definition.
#pragma once

#include <map>

#include "fusegrad/function.h"
#include "graph/graph.h"

namespace fg::test {

/// What `random.seed` must hold for a compiled function to draw the oracle's numbers.
inline constexpr int32_t oracle_seed = 12345;

struct Exact {
  Exact() = default;
  explicit Exact(const Shape& shape) : shape(shape), values(shape.elements()) {}
  explicit Exact(const Array& array);

  Shape shape;
  std::vector<double> values;
};

std::vector<Exact> to_exact(const std::vector<Array>& arrays);

class Oracle {
 public:
  /// Variables are taken at their present values, and are not changed.
  Oracle(const Body& body, const std::vector<Array>& inputs);

  const Shape& output_shape() const { return graph_[graph_.outputs.at(0)].shape; }
  DType output_dtype() const { return graph_[graph_.outputs.at(0)].dtype; }
  std::vector<Exact> operator()(const std::vector<Exact>& inputs) const;

 private:
  Graph graph_;
  std::map<int64_t, Exact> states_;
};

}  // namespace fg::test
