// A task's training step, which also watches its own loss. The host then needs to look only now and
// then, and still learns of the very step at which the loss exploded.
#pragma once

#include "fusegrad/training.h"

namespace fg {

class WatchedStep {
 public:
  WatchedStep(TrainingTask& task, const Hyperparameters& run, const Device& device);
  WatchedStep(const WatchedStep&) = delete;
  WatchedStep& operator=(const WatchedStep&) = delete;

  /// Trains on the batch of this step, counted from 0.
  Result take(const Hyperparameters& run, int64_t step);
  /// Fills in the loss, the rate and the gradient's norm. Throws Diverged.
  Progress read(const Result& result, Progress progress) const;

  void set_length(int64_t steps) const;
  /// While it idles, steps take their usual time but leave the weights alone.
  void idle() const;
  /// Ends the idling, and forgets all steps.
  void rewind() const;

  NamedVariables state() const;
  const Trainer& trainer() const { return trainer_; }
  Result mean_loss() const { return mean_loss_.read(); }

 private:
  Trainer compile(double lr, const Device& device);
  Tensors watch(const Tensor& own_loss) const;

  TrainingTask& task_;
  Variable length_{Shape{}, DType::i32, "steps"};
  Variable throttle_{Array({}, {1.0F}), "throttle"};
  Variable seen_{Shape{}, DType::i32, "optimizer.watch.steps"};
  Variable mean_loss_{Shape{}, DType::f32, "optimizer.watch.loss"};
  Variable exploded_at_{Shape{}, DType::i32, "exploded_at"};
  Trainer trainer_;
  std::vector<Array> batch_, own_rows_;
};

/// Throws Diverged.
[[noreturn]] void report_explosion(int64_t step);

}  // namespace fg
