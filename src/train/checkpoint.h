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
  LossCurve curve{};

  bool has_worsened() const { return best_step != last_check; }
};

/// What stays of the points depends only on their steps, so resuming leaves no trace in it.
void extend_curve(std::vector<LossCurve::Point>& points, LossCurve::Point point);
void store_curve(const LossCurve& curve, Metadata& metadata);

/// Throws, with the differences, unless the file has all of this metadata.
void require_same(const ModelFile& file, const Metadata& description);

/// Gives the variables their values, and `state` all but its hyperparameters.
void restore(const ModelFile& file, const NamedVariables& trained, const NamedVariables& fixed,
             const NamedVariables& optimizer, RunState& state);

/// `weights` are those that are trained; `rest` goes in under its own names.
void write_checkpoint(const std::filesystem::path& path, Metadata description,
                      const RunState& state, NamedArrays weights, NamedArrays rest);

}  // namespace fg
