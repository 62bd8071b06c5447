#include "watched_step.h"

#include <format>

#include "fusegrad/error.h"
#include "fusegrad/ops.h"
#include "sharing.h"

namespace fg {
namespace {

constexpr int averaged_steps = 20;
/// Normalisation can keep a ruined model's loss finite for a long time.
constexpr double exploded_loss = 1e6;

}  // namespace

WatchedStep::WatchedStep(TrainingTask& task, const Hyperparameters& run, const Device& device)
    : task_(task), trainer_(compile(run.lr, device)) {
  set_length(run.steps);
  const auto key = static_cast<int32_t>(Random(run.seed, "steps").bits());
  trainer_.function().random_state().front().second.set(Array({}, {key}));
}

Trainer WatchedStep::compile(double lr, const Device& device) {
  auto [optimizer, options] = task_.recipe(lr, length_);
  options.schedule = [this, schedule = options.schedule](const Tensor& step) {
    return schedule(step) * throttle_;
  };
  options.device = device;
  options.captures = {"lr", "grad_norm"};
  if (task_.offers_accuracy()) options.captures.emplace_back("accuracy");
  return compile_training(
      task_.model(), optimizer, [this](const Tensors& batch) { return watch(task_.loss(batch)); },
      options);
}

Tensors WatchedStep::watch(const Tensor& own_loss) const {
  const Tensor loss = mean_over_ranks(own_loss);
  seen_.assign(seen_ + 1);
  mean_loss_.assign(mean_loss_ + (loss - mean_loss_) / minimum(seen_, averaged_steps));
  exploded_at_.assign(
      where((exploded_at_ != 0) | (abs(loss) < exploded_loss), exploded_at_, seen_));
  return {own_loss, mean_loss_, exploded_at_};
}

Result WatchedStep::take(const Hyperparameters& run, int64_t step) {
  task_.fill_batch(run, step, batch_);
  if (ranks().count == 1) return trainer_.call(batch_);
  take_own_rows(batch_, run.batch, own_rows_);
  return trainer_.call(own_rows_);
}

Progress WatchedStep::read(const Result& result, Progress progress) const {
  if (result.item(2) != 0) report_explosion(static_cast<int64_t>(result.item(2)));
  progress.loss = result.item(1);
  progress.lr = result.item("lr");
  progress.grad_norm = result.item("grad_norm");
  if (task_.offers_accuracy()) progress.accuracy = result.item("accuracy");
  return progress;
}

void WatchedStep::set_length(int64_t steps) const {
  length_.set(Array({}, {static_cast<int32_t>(steps)}));
}

void WatchedStep::idle() const { throttle_.set(Array({}, {0.0F})); }

void WatchedStep::rewind() const {
  throttle_.set(Array({}, {1.0F}));
  for (const Variable& watched : {seen_, mean_loss_, exploded_at_})
    watched.set(Array({}, watched.dtype()));
  trainer_.reset_optimizer();
}

NamedVariables WatchedStep::state() const {
  NamedVariables state = trainer_.state();
  for (const Variable& watched : {seen_, mean_loss_}) state.emplace_back(watched.name(), watched);
  return state;
}

void report_explosion(int64_t step) {
  throw Diverged(std::format(
      "training diverged at step {}: the loss exploded; lower the learning rate (--lr)", step));
}

}  // namespace fg
