#include "fusegrad/losses.h"

#include "graph/primitives.h"

namespace fg {
namespace {

Tensor reduced(const Tensor& losses, Reduction reduction) {
  if (reduction == Reduction::none) return losses;
  return reduction == Reduction::sum ? sum(losses) : mean(losses);
}

/// `normalize` turns the scores into log-probabilities.
Tensor class_loss(std::string_view op, const Tensor& scores, const Tensor& targets,
                  const ClassLossOptions& options, bool normalize) {
  require_dtype(op, "the scores", scores, DType::f32);
  require_dtype(op, "the targets", targets, DType::i32);
  if (scores.rank() == 0 || scores.shape().range(0, scores.rank() - 1) != targets.shape()) {
    fail(op, "the scores {} must have the shape of the targets {} and then the classes",
         scores.shape(), targets.shape());
  }
  const double smoothing = options.label_smoothing;
  if (!(smoothing >= 0 && smoothing <= 1))
    fail(op, "label smoothing must be in [0, 1], not {}", smoothing);
  require_in_range(op, "class", targets, scores.size(-1), options.ignore);

  // Counted first, so that the loss and its gradient can share one pass over the scores.
  const Tensor counts = targets != options.ignore;
  const Tensor divisor =
      options.reduction == Reduction::mean ? maximum(sum(cast(counts, DType::f32)), 1) : Operand(1);

  const Tensor shifted = normalize ? scores - stop_gradient(max(scores, -1, true)) : scores;
  const Tensor column = unsqueeze(targets, -1);
  Tensor losses = -sum(normalize ? where(arange(scores.size(-1)) == column, shifted, 0)
                                 : pick_in_rows(scores, column),
                       -1);
  if (smoothing > 0) losses = losses * (1 - smoothing) - mean(shifted, -1) * smoothing;
  if (normalize) losses = losses + log(sum(exp(shifted), -1));
  losses = where(counts, losses, 0);
  return options.reduction == Reduction::none ? losses : sum(losses) / divisor;
}

void require_same_shape(std::string_view op, const Tensor& predictions, const Tensor& targets) {
  if (predictions.shape() == targets.shape()) return;
  fail(op, "the predictions {} and the targets {} must have the same shape", predictions.shape(),
       targets.shape());
}

}  // namespace

Tensor cross_entropy(const Operand& logits, const Operand& targets,
                     const ClassLossOptions& options) {
  return class_loss("cross_entropy", logits, targets, options, true);
}

Tensor nll_loss(const Operand& log_probabilities, const Operand& targets,
                const ClassLossOptions& options) {
  return class_loss("nll_loss", log_probabilities, targets, options, false);
}

Tensor mse_loss(const Operand& predictions, const Operand& targets, Reduction reduction) {
  require_same_shape("mse_loss", predictions, targets);
  return reduced(square(cast(predictions, DType::f32) - targets), reduction);
}

Tensor binary_cross_entropy(const Operand& probabilities, const Operand& targets,
                            Reduction reduction) {
  require_same_shape("binary_cross_entropy", probabilities, targets);
  // The inner `where` keeps the gradient at 0 from being 0 / 0.
  const auto bounded_log = [](const Tensor& p) {
    return where(p == 0, -100, log(where(p == 0, 1, p)));
  };
  return reduced(
      -(targets * bounded_log(probabilities) + (1 - targets) * bounded_log(1 - probabilities)),
      reduction);
}

Tensor binary_cross_entropy_with_logits(const Operand& logits, const Operand& targets,
                                        Reduction reduction) {
  require_same_shape("binary_cross_entropy_with_logits", logits, targets);
  return reduced(softplus(-logits) + (1 - targets) * logits, reduction);
}

}  // namespace fg
