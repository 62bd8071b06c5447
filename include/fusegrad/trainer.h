// A whole training step as one compiled function: loss, gradients, clipping and the update.
#pragma once

#include "fusegrad/function.h"
#include "fusegrad/module.h"
#include "fusegrad/optimizers.h"
#include "fusegrad/schedules.h"

namespace fg {

/// The parameters whose names fit `pattern`, in which `*` stands for any text.
struct ParameterGroup {
  std::string pattern;
  Optimizer optimizer;
};

struct TrainingOptions {
  Schedule schedule = schedule::constant();
  /// Scales all gradients together so that their norm is at most this; 0 leaves them alone.
  double clip_norm = 0;
  /// Scales each parameter's gradient to norm 1, before any clipping.
  bool normalize_gradients = false;
  /// Updates once in this many calls, by the mean of their gradients.
  int accumulate = 1;
  /// A parameter belongs to the first group that it fits, or else to the main optimiser.
  std::vector<ParameterGroup> groups{};
  /// Patterns of parameters that stay as they are. Their gradients are not computed.
  std::vector<std::string> frozen{};

  // As in CompileOptions. Unless it accumulates, the step itself offers "grad_norm" and "lr".
  std::optional<Device> device{};
  std::vector<std::string> captures{};
  bool fused = true;
};

/// A handle: copies are the same trainer. The model and all that `loss` refers to must outlive it.
class Trainer {
 public:
  /// The first output of `loss` is minimised. Results hold all its outputs.
  Trainer(const Module& model, Optimizer optimizer, Body loss, TrainingOptions options = {});

  /// Takes one step, without waiting for a GPU.
  Result call(const Inputs& inputs) const;
  template <class... Arrays>
  Result operator()(const Arrays&... inputs) const {
    return call({inputs...});
  }

  // None of these recompiles anything.

  /// Replaces the main optimiser's `lr`; the schedule still applies.
  void set_learning_rate(double lr) const;
  /// The same for the group that has this pattern.
  void set_learning_rate(double lr, std::string_view group) const;
  /// Forgets the optimiser's state, and starts the schedule and the random draws again.
  void reset_optimizer() const;

  /// All but the weights that an exact continuation needs, under `optimizer.*`.
  NamedVariables state() const;
  /// The parameters that fit one of the frozen patterns, and all others.
  const NamedVariables& frozen() const;
  const NamedVariables& unfrozen() const;
  /// The compiled step, for its listing and its profile.
  const Function& function() const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

inline Trainer compile_training(const Module& model, Optimizer optimizer, Body loss,
                                TrainingOptions options = {}) {
  return {model, std::move(optimizer), std::move(loss), std::move(options)};
}

}  // namespace fg
