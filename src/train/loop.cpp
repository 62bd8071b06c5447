#include "loop.h"

#include <cmath>
#include <format>

#include "fusegrad/error.h"
#include "sharing.h"

namespace fg {
namespace {

using namespace std::chrono_literals;

constexpr int64_t report_every = 10;
constexpr int64_t checks_in_a_run = 10;
/// A check sees this share of the examples since the last, and so takes about 3% of the time.
constexpr int64_t examples_for_each_checked = 10;

}  // namespace

Loop::Loop(const RunOptions& options, const Hyperparameters& run, TrainingTask& task, Device device)
    : options_(options),
      task_(task),
      device_(std::move(device)),
      state_{run},
      step_(task, run, device_) {}

Job<Report> Loop::run(const std::optional<ModelFile>& earlier) {
  double seconds_per_step = 0;
  if (options_.deadline) seconds_per_step = co_await time_a_step();
  if (earlier)
    restore(*earlier, step_.trainer().unfrozen(), step_.trainer().frozen(), step_.state(), state_);
  saved_step_ = state_.step;
  if (options_.deadline) plan_for_deadline(seconds_per_step);
  if (options_.check_every) state_.check_every = *options_.check_every;
  if (state_.check_every == 0) {
    const int64_t steps = std::min(state_.run.steps, task_.defaults(state_.run.batch).steps);
    state_.check_every = std::max((steps + checks_in_a_run - 1) / checks_in_a_run, report_every);
  }
  if (state_.check_examples == 0) {
    state_.check_examples = std::max(
        state_.check_every * state_.run.batch / examples_for_each_checked, state_.run.batch);
  }

  if (state_.step < last_step()) {
    require_room();
    if (earlier) note(std::format("resuming at step {} of {}", state_.step, state_.run.steps));
    co_await take_steps();
    co_await save();
    on_any_rank(false);  // the job ends with the first rank that leaves in a hurry
  } else {
    note(std::format("the model is at step {} already; give more --steps to go on", state_.step));
  }

  const Result train_loss = co_await step_.mean_loss();
  Report report{state_.step,
                state_.run.steps,
                train_loss.item(),
                state_.has_worsened() ? state_.best_step : state_.step,
                {}};
  if (state_.has_worsened()) {
    for (size_t i = 0; const auto& [name, weight] : step_.trainer().unfrozen())
      weight.set(std::move(state_.best_weights[i++].second));
  }
  if (!was_interrupted_) report.validation = co_await task_.validate(device_, last_examples());
  report.is_sampled = last_examples() < task_.validation_examples();
  co_return report;
}

int64_t Loop::last_examples() const {
  return std::min(task_.validation_examples(),
                  std::max(task_.enough_examples(), state_.run.steps * state_.run.batch / 10));
}

int64_t Loop::last_step() const {
  return std::min(state_.run.steps, options_.stop_after.value_or(most_steps));
}

Loop::Work Loop::take_steps() {
  Clock::time_point reported{};
  // When a rank dies, the others cannot end their step, and so cannot save. So they save often.
  const bool is_shared = ranks().count > 1;
  Clock::time_point next_save = Clock::now() + (is_shared ? 0min : 1min);
  for (; state_.step < last_step() && !was_interrupted_; follow_first_rank()) {
    Result result = step_.take(state_.run, state_.step);
    const int64_t step = ++state_.step;
    const Clock::time_point now = Clock::now();
    was_interrupted_ = on_any_rank(options_.interrupted && options_.interrupted());
    const bool ends = step == last_step() || was_interrupted_;
    const bool checks = step % state_.check_every == 0 || step == state_.run.steps;
    const bool saves =
        !ends && (options_.save_every ? step % *options_.save_every == 0 : now > next_save);
    if (!ends && !checks && !saves && step % report_every != 0 && now - reported < 500ms) {
      co_await Result();  // an event loop gets its turn
      continue;
    }

    pending_.push_back({step, std::move(result)});
    if (checks) {
      co_await check();
    } else {
      co_await report(ends || saves);
    }
    if (saves) {
      const Clock::time_point start = Clock::now();
      co_await save();
      next_save =
          Clock::now() +
          (is_shared ? std::clamp<Clock::duration>(50 * (Clock::now() - start), 1s, 1min) : 1min);
    }
    reported = now;
  }
  co_return {};
}

Loop::Work Loop::report(bool drain, std::optional<Evaluation> validation) {
  for (; !pending_.empty() && (drain || pending_.size() > 1 || pending_.front().result.ready());
       pending_.pop_front()) {
    const Result result = co_await pending_.front().result;
    Progress progress = step_.read(result, {pending_.front().step, state_.run.steps, 0, 0, 0, 0});
    // Which other steps are reported depends on the clock.
    if (progress.step % report_every == 0 || progress.step == state_.run.steps)
      extend_curve(state_.curve.training, {progress.step, progress.loss});
    if (first_report_) {
      progress.seconds_per_step = seconds_between(first_report_->time, Clock::now()) /
                                  static_cast<double>(progress.step - first_report_->step);
      if (options_.deadline && is_first_rank()) keep_to_deadline(progress.seconds_per_step);
    } else {
      first_report_ = {progress.step, Clock::now()};
    }
    if (pending_.size() == 1) progress.validation = validation;
    if (options_.on_progress) options_.on_progress(progress);
  }
  co_return {};
}

Loop::Work Loop::check() {
  const Evaluation validation = co_await task_.validate(device_, state_.check_examples);
  co_await report(true, validation);
  if (!std::isfinite(validation.loss)) report_explosion(state_.step);
  extend_curve(state_.curve.validation, {state_.step, validation.loss});
  state_.last_check = state_.step;
  if (validation.loss <= state_.best_loss * (1 + task_.validation_noise())) {
    state_.best_loss = std::min(state_.best_loss, validation.loss);
    state_.best_step = state_.step;
    state_.best_weights = co_await snapshot(step_.trainer().unfrozen());
  }
  co_return {};
}

NamedVariables Loop::untrained() const {
  NamedVariables variables = step_.trainer().frozen();
  std::ranges::copy(step_.state(), std::back_inserter(variables));
  return variables;
}

void Loop::require_room() const {
  if (options_.out.empty()) return;
  int64_t numbers = 0;
  for (const NamedVariables& variables : {step_.trainer().unfrozen(), untrained()}) {
    for (const auto& [name, variable] : variables) numbers += variable.shape().elements();
  }
  require_writable(options_.out, numbers * int64_t{sizeof(float)});
}

Loop::Work Loop::save() {
  if (options_.out.empty()) co_return {};
  NamedArrays weights = co_await snapshot(step_.trainer().unfrozen());
  const NamedVariables others = untrained();
  NamedArrays rest = co_await snapshot(others);
  try {
    write_checkpoint(options_.out, task_.description(), state_, std::move(weights),
                     std::move(rest));
  } catch (const Diverged&) {
    report_explosion(state_.step);
  } catch (const Error& fault) {
    if (saved_step_ == 0) throw;
    throw Error(std::format("{}; it still holds step {}, so mend that and go on with --resume",
                            fault.what(), saved_step_));
  }
  saved_step_ = state_.step;
  co_return {};
}

void Loop::note(const std::string& message) const {
  if (options_.on_note) options_.on_note(message);
}

}  // namespace fg
