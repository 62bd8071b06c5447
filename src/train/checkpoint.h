// A run in a model file. The plain names hold the weights that a user should get: the latest, or
// the best if validation has become worse. The other set, if it differs, lies under `optimizer.`.
#pragma once

#include "fusegrad/training.h"

namespace fg {

/// Where a run stands, apart from what lives on the device.
struct RunState {
  Hyperparameters run;
  int64_t step = 0;
  int64_t check_every = 0;     // both stay as they were first chosen,
  int64_t check_examples = 0;  // so that all checks can be compared
  int64_t last_check = 0;
  int64_t best_step = 0;
  double best_loss = std::numeric_limits<double>::infinity();
  NamedArrays best_weights{};

  bool has_worsened() const { return best_step != last_check; }
};

/// Throws, with the difference, unless the file is a run of this very task.
void require_same_task(const ModelFile& file, const TrainingTask& task);

/// Gives the variables their values, and `state` all but its hyperparameters.
void restore(const ModelFile& file, const NamedVariables& trained, const NamedVariables& fixed,
             const NamedVariables& optimizer, RunState& state);

/// `weights` are those that are trained; `rest` goes in under its own names.
void write_checkpoint(const std::filesystem::path& path, Metadata description,
                      const RunState& state, NamedArrays weights, NamedArrays rest);

}  // namespace fg
