// Gradients are mostly too small for f16. So the loss is multiplied by as large a power of two as
// they bear, and they are divided by it afterwards.
#pragma once

#include "fusegrad/variable.h"

namespace fg {

class LossScale {
 public:
  Tensor factor() const;
  /// Halves the factor if the gradients, whose squares sum to this, have overflowed, and says
  /// whether they have. Without overflow it doubles in every 512 steps.
  Tensor adapt(const Tensor& squares) const;
  const Variable& state() const { return doublings_; }

 private:
  Variable doublings_{Shape{}, DType::f32, "optimizer.loss_scale"};  // since the start
};

}  // namespace fg
