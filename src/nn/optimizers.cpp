#include "fusegrad/optimizers.h"

#include <cmath>

#include "graph/primitives.h"

namespace fg {
namespace {

void require_fraction(std::string_view optimizer, std::string_view name, double value) {
  if (!(value >= 0 && value < 1))
    throw InputError(std::format("{}: {} must be in [0, 1), not {}", optimizer, name, value));
}

Tensor penalized_grad(const Step& step, double decay) {
  return step.decays && decay != 0 ? step.grad + step.weight * decay : step.grad;
}

Tensor shrunk_weight(const Step& step, double decay) {
  return step.decays && decay != 0 ? step.weight * (1 - step.lr * decay) : step.weight;
}

/// Updates the running mean `name`, and returns it.
Tensor running_mean(const Step& step, const std::string& name, double beta, const Tensor& term) {
  const Variable mean = step.slot(name);
  mean.assign(mean * beta + term * (1 - beta));
  return mean;
}

/// 1 - beta^count, as 2t / (1 + t) with t = tanh(-count ln(beta) / 2): the plain form would cancel.
Tensor bias_correction(double beta, const Tensor& count) {
  if (beta == 0) return Operand(1.0);
  const Tensor t = tanh(count * (-std::log(beta) / 2));
  return 2 * t / (1 + t);
}

/// What Adam subtracts from the weight. The corrections are folded into two scalars.
Tensor adam_move(const Step& step, const Tensor& grad, double beta1, double beta2, double epsilon) {
  require_fraction("Adam", "beta1", beta1);
  require_fraction("Adam", "beta2", beta2);
  const Tensor root = sqrt(bias_correction(beta2, step.count));
  const Tensor rate = step.lr * root / bias_correction(beta1, step.count);
  const Tensor mean = running_mean(step, "mean", beta1, grad);
  const Tensor mean_square = running_mean(step, "mean_square", beta2, square(grad));
  return mean / (sqrt(mean_square) + root * epsilon) * rate;
}

Tensor with_unit_norm(const Tensor& matrices) {
  return matrices / maximum(sqrt(sum(square(matrices), {1, 2}, true)), 1e-7);
}

/// Drives the singular values of each matrix of [count, rows, cols] towards 1. The quintic's
/// coefficients are Keller Jordan's, chosen for a steep slope at zero rather than for convergence.
Tensor orthogonalized(const Tensor& matrices, int iterations) {
  constexpr double a = 3.4445;
  constexpr double b = -4.7750;
  constexpr double c = 2.0315;
  const bool is_tall = matrices.size(1) > matrices.size(2);
  Tensor x = with_unit_norm(matrices);
  for (int i = 0; i < iterations; ++i) {
    const Tensor transposed = swap_axes(x, 1, 2);
    const Tensor gram = is_tall ? matmul(transposed, x) : matmul(x, transposed);
    const Tensor factor = matmul(gram, gram) * c + gram * b;
    x = (is_tall ? matmul(x, factor) : matmul(factor, x)) + x * a;
  }
  return x;
}

/// With G = X X^T, an iteration is X <- p(G) X, and so G <- p(G) G p(G). The factors are collected
/// in the small space, and X is touched twice in all. Each odd quintic x p(x^2) is the nearest to 1
/// on what the ones before make of [0.004, 1], but for the lowest fiftieth of that range, after
/// Amsel et al., "The Polar Express".
Tensor quickly_orthogonalized(const Tensor& matrices) {
  const Tensor x = Trace::current().stores_f16 ? with_unit_norm(matrices) : matrices;
  constexpr std::array<std::array<double, 3>, 3> polynomials = {
      {{7.71097, -22.11375, 16.24874}, {4.13586, -3.41219, 0.72128}, {3.36651, -2.54498, 0.52349}}};
  const bool is_tall = x.size(1) > x.size(2);
  Tensor gram = is_tall ? matmul(swap_axes(x, 1, 2), x) : matmul(x, swap_axes(x, 1, 2));
  const Tensor bound = maximum(sqrt(sum(square(gram), {1, 2}, true)), 1e-18);  // on its eigenvalues
  gram = gram * (1 / bound);
  const Tensor is_diagonal = unsqueeze(arange(gram.size(1)), 1) == arange(gram.size(1));
  Tensor all;
  for (const auto& [a, b, c] : polynomials) {
    const Tensor factor = matmul(gram, gram) * c + gram * b + where(is_diagonal, a, 0);
    all = all.defined() ? matmul(all, factor) : factor;
    gram = matmul(factor, matmul(gram, factor));
  }
  return (is_tall ? matmul(x, all) : matmul(all, x)) * rsqrt(bound);
}

}  // namespace

Tensor SGD::operator()(const Step& step) const {
  require_fraction("SGD", "the momentum", momentum);
  Tensor direction = penalized_grad(step, weight_decay);
  if (momentum != 0) {
    const Variable velocity = step.slot("momentum");
    velocity.assign(velocity * momentum + direction);
    direction = nesterov ? direction + velocity * momentum : Tensor(velocity);
  }
  return step.weight - direction * step.lr;
}

Tensor Adam::operator()(const Step& step) const {
  return step.weight - adam_move(step, penalized_grad(step, weight_decay), beta1, beta2, epsilon);
}

Tensor AdamW::operator()(const Step& step) const {
  const Tensor move = adam_move(step, step.grad, beta1, beta2, epsilon);
  return shrunk_weight(step, weight_decay) - move;
}

Tensor Muon::operator()(const Step& step) const {
  require_fraction("Muon", "the momentum", momentum);
  const Shape shape = step.weight.shape();
  if (shape.rank() < 3) {
    throw InputError(
        std::format("Muon takes matrices, but was given a parameter of shape {}; give it the "
                    "matrices as a group",
                    shape.range(1, shape.rank())));
  }
  const Tensor mean = running_mean(step, "momentum", momentum, step.grad);
  const Tensor matrices = reshape(nesterov ? mean * momentum + step.grad * (1 - momentum) : mean,
                                  {shape[0], shape[1], -1});
  const double aspect =
      std::max(1.0, static_cast<double>(shape[1]) / static_cast<double>(matrices.size(2)));
  return shrunk_weight(step, weight_decay) -
         reshape(quick ? quickly_orthogonalized(matrices) : orthogonalized(matrices, iterations),
                 shape) *
             (step.lr * std::sqrt(aspect));
}

}  // namespace fg
