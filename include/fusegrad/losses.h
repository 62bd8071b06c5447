// Losses. Classes lie along the last axis.
#pragma once

#include "fusegrad/tensor.h"

namespace fg {

enum class Reduction : uint8_t {
  mean,  // over the targets that are not ignored; 0 if all are
  sum,
  none,  // one loss for each target
};

/// A target that counts for nothing, as in PyTorch.
inline constexpr int32_t ignored_target = -100;

struct ClassLossOptions {
  Reduction reduction = Reduction::mean;
  int32_t ignore = ignored_target;
  /// The share of the target's probability that is spread over all classes.
  double label_smoothing = 0;
};

/// `logits` is [..., classes] and `targets` is the i32 [...].
Tensor cross_entropy(const Operand& logits, const Operand& targets,
                     const ClassLossOptions& options = {});
/// The same, from log-probabilities.
Tensor nll_loss(const Operand& log_probabilities, const Operand& targets,
                const ClassLossOptions& options = {});

// These want two tensors of one shape: broadcasting [n, 1] against [n] is nearly always a mistake.

Tensor mse_loss(const Operand& predictions, const Operand& targets,
                Reduction reduction = Reduction::mean);
/// From probabilities. Each logarithm is at least -100, as in PyTorch.
Tensor binary_cross_entropy(const Operand& probabilities, const Operand& targets,
                            Reduction reduction = Reduction::mean);
Tensor binary_cross_entropy_with_logits(const Operand& logits, const Operand& targets,
                                        Reduction reduction = Reduction::mean);

}  // namespace fg
