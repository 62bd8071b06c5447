// Parameters that lie end to end in memory and that one call of an optimiser updates together.
#pragma once

#include <map>

#include "fusegrad/function.h"
#include "fusegrad/module.h"
#include "fusegrad/optimizers.h"

namespace fg {

using NamedParameters = std::vector<std::pair<std::string, Parameter>>;

class Bucket {
 public:
  /// As few buckets as the optimiser's way of batching allows.
  static std::vector<Bucket> pack(NamedParameters parameters, Batching batching);

  /// While tracing: each member's value.
  Tensors members() const;
  /// Joins one tensor for each member into the bucket's shape. Their makers write there directly.
  Tensor join(const Tensors& parts) const;
  /// The inverse of `join`.
  Tensors divide(const Tensor& whole) const;

  /// State of the bucket's shape, made on first use.
  Variable slot(const std::string& name);
  /// What an optimiser needs to update the bucket.
  Step step(const Tensor& grad, const Tensor& lr, const Tensor& count);
  void assign(const Tensor& weight) const;

  const Shape& shape() const { return shape_; }
  /// Each member's part of each slot, as `<slot>.<parameter>`.
  NamedVariables state() const;

 private:
  Bucket(NamedParameters members, Batching batching);

  NamedParameters members_;
  std::vector<Variable> variables_;
  Shape shape_;
  std::map<std::string, Variable> slots_;
};

}  // namespace fg
