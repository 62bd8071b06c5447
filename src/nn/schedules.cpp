#include "fusegrad/schedules.h"

#include <numbers>

#include "fusegrad/error.h"
#include "fusegrad/ops.h"

namespace fg::schedule {
namespace {

Tensor length_of(const Steps& steps) {
  return std::visit([](const auto& length) { return cast(length, DType::f32); }, steps);
}

/// From 0 to 1, and no further.
Tensor progress(const Tensor& step, const Steps& steps) {
  return minimum(step / maximum(length_of(steps), 1), 1);
}

}  // namespace

Schedule constant() {
  return [](const Tensor&) { return full({}, 1); };
}

Schedule linear(Steps steps, double final) {
  return [steps = std::move(steps), final](const Tensor& step) {
    return 1 + (final - 1) * progress(step, steps);
  };
}

Schedule cosine(Steps steps, double final) {
  return [steps = std::move(steps), final](const Tensor& step) {
    return final + (1 - final) * square(cos(progress(step, steps) * (std::numbers::pi / 2)));
  };
}

Schedule warmup(Steps steps, Schedule then) {
  return [steps = std::move(steps), then = std::move(then)](const Tensor& step) {
    const Tensor length = length_of(steps);
    return where(step < length, progress(step + 1, steps), then(maximum(step - length, 0)));
  };
}

Schedule staircase(int64_t steps, double factor) {
  if (steps < 1) throw InputError("staircase: each stair needs at least one step");
  // The half keeps a quotient that should be whole from being rounded to just below.
  return [=](const Tensor& step) { return pow(factor, floor((step + 0.5) / steps)); };
}

Schedule multi_step(std::vector<int64_t> milestones, double factor) {
  return [milestones = std::move(milestones), factor](const Tensor& step) {
    Tensor product = full({}, 1);
    for (const int64_t milestone : milestones)
      product = where(step >= milestone, product * factor, product);
    return product;
  };
}

}  // namespace fg::schedule
