// Learning-rate schedules. They run inside the compiled step.
#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "fusegrad/variable.h"

namespace fg {

/// From the number of updates made so far, an f32 scalar, to the factor on the optimiser's rate.
/// Any function of this form will do.
using Schedule = std::function<Tensor(const Tensor& step)>;

namespace schedule {

/// A number of steps. Give a scalar Variable to change it later without recompiling, or, inside
/// another schedule, a Tensor.
using Steps = std::variant<double, int64_t, Variable, Tensor>;

Schedule constant();
/// From 1 to `final` in a straight line, where it then stays.
Schedule linear(Steps steps, double final = 0);
/// From 1 to `final` along half a cosine wave, where it then stays.
Schedule cosine(Steps steps, double final = 0);
/// Rises in `steps` equal steps to 1. `then` starts after that, from its own step 0.
Schedule warmup(Steps steps, Schedule then = constant());
/// Multiplied by `factor` after every `steps`.
Schedule staircase(int64_t steps, double factor);
/// Multiplied by `factor` at each of `milestones`.
Schedule multi_step(std::vector<int64_t> milestones, double factor);

}  // namespace schedule
}  // namespace fg
