// Optimisers. Each is a small struct whose call operator, written in ops, returns the new weight.
// A struct of your own with `lr` and such an operator works the same way.
#pragma once

#include <functional>
#include <string>

#include "fusegrad/variable.h"

namespace fg {

/// What an optimiser is given.
struct Step {
  Tensor weight, grad;
  /// Scalars: the scheduled rate, and the number of this update, from 1.
  Tensor lr, count;
  /// Whether weight decay applies.
  bool decays;
  /// State of the weight's shape, zero at first, that is kept between steps and in checkpoints.
  std::function<Variable(const std::string& name)> slot;
};

/// How many parameters an optimiser can take at once, declared as its static member `batching`.
/// The more it takes, the fewer kernels a step needs.
enum class Batching : uint8_t {
  single,   // one parameter, in its own shape: the default
  stacked,  // those of one shape, as [how many, ...shape]
  flat,     // any, end to end in one vector: for elementwise rules
};

struct SGD {
  double lr = 1e-3;
  double momentum = 0;
  bool nesterov = false;
  /// Added to the gradient, times the weight.
  double weight_decay = 0;

  static constexpr Batching batching = Batching::flat;
  Tensor operator()(const Step& step) const;
};

struct Adam {
  double lr = 1e-3;
  double beta1 = 0.9, beta2 = 0.999;
  double epsilon = 1e-8;
  /// Added to the gradient, times the weight.
  double weight_decay = 0;

  static constexpr Batching batching = Batching::flat;
  Tensor operator()(const Step& step) const;
};

struct AdamW {
  double lr = 1e-3;
  double beta1 = 0.9, beta2 = 0.999;
  double epsilon = 1e-8;
  /// Each step shrinks the weight by lr times this.
  double weight_decay = 0.01;

  static constexpr Batching batching = Batching::flat;
  Tensor operator()(const Step& step) const;
};

/// Momentum, made nearly orthogonal by Newton-Schulz iterations. It is for hidden matrices and
/// convolution filters: give it those as a group, and leave the rest to AdamW.
struct Muon {
  double lr = 0.02;
  double momentum = 0.95;
  bool nesterov = true;
  /// Each step shrinks the weight by lr times this.
  double weight_decay = 0.1;
  int iterations = 5;
  /// In place of those, three steeper ones on the Gram matrix: about 40% of the work.
  bool quick = false;

  static constexpr Batching batching = Batching::stacked;
  Tensor operator()(const Step& step) const;
};

/// Any of them.
struct Optimizer {
  template <class Rule>
    requires std::is_invocable_r_v<Tensor, const Rule&, const Step&>
  Optimizer(const Rule& rule) : lr(rule.lr), update(rule) {
    if constexpr (requires { Rule::batching; }) batching = Rule::batching;
  }

  double lr;
  std::function<Tensor(const Step&)> update;
  Batching batching = Batching::single;
};

}  // namespace fg
