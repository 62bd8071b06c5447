// Ten training steps against those that PyTorch took, from tests/references/.
#pragma once

#include "harness/checks.h"

namespace fg::test {

/// Adam divides by the size of each gradient, which magnifies the roundings of the smallest.
inline constexpr double training_tolerance = 1e-5;

/// Starts from the file's `first.*`, and compares with `<run>losses` and `<run>last.*`.
inline void expect_steps_of_pytorch(const ModelFile& file, const std::string& run,
                                    const Module& model, const Trainer& trainer) {
  file.read_into(model.variables(), "first.");
  const std::vector<Variable> batches{Variable(file.read("inputs")),
                                      Variable(file.read("targets"))};
  std::vector<float> losses;
  for (int64_t step = 0; step < batches[0].shape()[0]; ++step) {
    std::vector<Array> batch;
    for (const Variable& all : batches) {
      const Shape shape = all.shape().range(1, all.shape().rank());
      batch.push_back(all.part(step * shape.elements(), shape, "batch").read().array());
    }
    if (step == 0) keep_shaders(trainer.function(), batch);
    losses.push_back(static_cast<float>(trainer.call(batch).item()));
  }
  EXPECT_TRUE(
      is_close(Exact(Array({std::ssize(losses)}, losses)), Exact(file.read(run + "losses"))))
      << run;
  const std::string prefix = run + "last.";
  for (const auto& [name, weight] : model.parameters()) {
    EXPECT_TRUE(
        is_close(Exact(weight.read().array()), Exact(file.read(prefix + name)), training_tolerance))
        << prefix << name;
  }
}

}  // namespace fg::test
