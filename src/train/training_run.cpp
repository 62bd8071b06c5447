#include <format>

#include "checkpoint.h"
#include "fusegrad/error.h"
#include "fusegrad/ops.h"
#include "loop.h"
#include "sharing.h"

namespace fg {
namespace {

void require_count(std::string_view name, std::optional<int64_t> number, int64_t most) {
  if (number && (*number < 1 || *number > most))
    throw InputError(std::format("{} must be from 1 to {}, not {}", name, most, *number));
}

Job<Report> run_to_end(std::unique_ptr<Loop> loop, const std::optional<ModelFile>* earlier,
                       FileClaim claim) {
  const FileClaim held = std::move(claim);  // ends with the work, and not with the job
  co_return co_await loop->run(*earlier);
}

}  // namespace

Schedule warmup_then_cosine(const Variable& steps, double final) {
  return [steps, final](const Tensor& step) {
    const Tensor warmup = minimum(floor((steps + 0.5) / 10), 100);
    return schedule::warmup(warmup, schedule::cosine(steps - warmup, final))(step);
  };
}

TrainingRun::TrainingRun(RunOptions options) : options_(std::move(options)) {
  require_count("the step to stop after", options_.stop_after, most_steps);
  require_count("the steps between saves", options_.save_every, most_steps);
  require_count("the steps between checks", options_.check_every, most_steps);
  if (options_.out.empty()) return;
  if (is_first_rank()) claim_ = claim_file(options_.out);
  const bool is_there = std::filesystem::exists(options_.out);
  if (is_there && options_.resume) {
    earlier_.emplace(options_.out);
  } else if (is_there && !options_.force && is_first_rank()) {
    throw InputError(std::format(
        "{} exists; go on from it with --resume, replace it with --force, or choose another --out",
        options_.out.string()));
  } else if (options_.resume && options_.on_note) {
    options_.on_note(std::format("there is no {} to resume yet, so this starts at step 0",
                                 options_.out.string()));
  }
  if (!is_first_rank()) options_.out.clear();
}

Hyperparameters TrainingRun::hyperparameters(const TrainingTask& task) const {
  require_count("the batch size", options_.batch, 1 << 20);
  std::optional<int64_t> batch = options_.batch;
  if (!batch && !earlier_ && ranks().count > 1) batch = task.defaults({}).batch;
  if (batch) *batch *= ranks().count;
  const Hyperparameters given = earlier_ ? stored_hyperparameters(*earlier_) : task.defaults(batch);
  const Hyperparameters run{options_.steps.value_or(given.steps), batch.value_or(given.batch),
                            options_.lr.value_or(given.lr), options_.seed.value_or(given.seed)};
  if (run.batch % ranks().count != 0)
    throw InputError(std::format("{} ranks cannot share a batch of {}; give --batch, for each",
                                 ranks().count, run.batch));
  require_count("the number of steps", run.steps, most_steps);
  require_count("the batch size", run.batch, 1 << 20);
  return run;
}

double TrainingRun::expected_flops(const TrainingTask& task) const {
  constexpr double cpu_flops_per_second = 1e11;
  if (options_.deadline)
    return cpu_flops_per_second * seconds_between(Clock::now(), *options_.deadline);
  const Hyperparameters run = hyperparameters(task);
  return task.example_flops() *
         static_cast<double>(run.batch *
                             std::min(run.steps, options_.stop_after.value_or(run.steps)));
}

Job<Report> TrainingRun::fit(TrainingTask& task, Device device) const {
  FileClaim claim = std::move(claim_);
  if (!claim && !options_.out.empty()) claim = claim_file(options_.out);
  const Hyperparameters run = hyperparameters(task);
  if (earlier_) require_same(*earlier_, task.description());
  if (ranks().count > 1) {
    require_shared("its device",
                   device.info().name + std::to_string(static_cast<int>(device.info().precision)));
    for (const auto& [key, value] : task.description()) require_shared(key, value);
    require_shared("the run",
                   std::format("{} {} {} {} {} {}", options_.stop_after.value_or(0), run.steps,
                               run.batch, run.lr, run.seed, options_.deadline.has_value()));
    require_shared(
        "the file to resume, which each reads",
        earlier_ ? earlier_->text("training.step") + earlier_->text("training.best_loss") : "");
  }
  task.initialize(run);
  return run_to_end(std::make_unique<Loop>(options_, run, task, std::move(device)), &earlier_,
                    std::move(claim));
}

}  // namespace fg
