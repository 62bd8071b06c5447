// Fitting a run into a time budget.
#include <format>

#include "loop.h"
#include "sharing.h"

namespace fg {

/// In rounds of twice the length each, after all that compiles has run once.
Job<double> Loop::time_a_step() {
  step_.idle();
  const Result first = co_await step_.take(state_.run, 0);
  first.item();
  co_await task_.validate(device_, 1);

  const double patience =
      std::min(0.01 * seconds_between(Clock::now(), options_.deadline.value()), 0.25);
  for (int64_t steps = 1;; steps *= 2) {
    const Clock::time_point start = Clock::now();
    for (int64_t step = 1; step < steps; ++step) step_.take(state_.run, step);
    const Result last = co_await step_.take(state_.run, steps);
    last.item();
    if (const double seconds = seconds_between(start, Clock::now());
        on_any_rank(seconds >= patience)) {
      step_.rewind();
      co_return seconds / static_cast<double>(steps);
    }
  }
}

/// The length of a run that leaves time for the last check, the last save and the full validation.
int64_t Loop::affordable_steps(double seconds_per_step) const {
  constexpr double forward_share = 0.45;
  constexpr double saving_seconds_per_parameter = 4e-8;
  const double validation_steps = static_cast<double>(last_examples() + state_.check_examples) /
                                  static_cast<double>(state_.run.batch) * ranks().count;
  const double closing =
      0.05 + validation_steps * forward_share * seconds_per_step +
      saving_seconds_per_parameter * static_cast<double>(task_.model().parameter_count());
  const double steps =
      (seconds_between(Clock::now(), options_.deadline.value()) - closing) / seconds_per_step;
  return state_.step + static_cast<int64_t>(
                           std::clamp(steps, 1.0, static_cast<double>(most_steps - state_.step)));
}

void Loop::plan_for_deadline(double seconds_per_step) {
  constexpr double with_checks = 1.04;
  step_.set_length(state_.run.steps =
                       of_first_rank(affordable_steps(seconds_per_step * with_checks)));
  note(std::format("{} steps fit into the time, at {:.3g} ms each", state_.run.steps - state_.step,
                   seconds_per_step * 1e3));
}

/// Its clock sets the length of the run.
void Loop::follow_first_rank() {
  if (!options_.deadline) return;
  const int64_t steps = of_first_rank(state_.run.steps);
  if (steps != state_.run.steps) step_.set_length(state_.run.steps = steps);
}

// A few steps are a poor measure of many. So the length is chosen again after a fifth of the run,
// where the schedule has hardly begun to fall, and from then on it can only shrink.
void Loop::keep_to_deadline(double seconds_per_step) {
  const int64_t start = first_report_.value().step;
  if (5 * (state_.step - start) < state_.run.steps - start || state_.step == state_.run.steps)
    return;
  const int64_t steps = affordable_steps(seconds_per_step);
  if (is_plan_final_ && steps >= state_.run.steps) return;
  is_plan_final_ = true;
  step_.set_length(state_.run.steps = steps);
}

}  // namespace fg
