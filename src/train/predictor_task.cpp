#include "fusegrad/predictor_task.h"

#include <cmath>
#include <format>

#include "examples.h"
#include "fusegrad/error.h"

namespace fg {

PredictorTask::Split PredictorTask::split(const Dataset& data) {
  if (data.targets.empty() || std::ssize(data.targets) != data.size())
    throw InputError("training needs examples with labels");
  auto [training, validation] = hold_out(data.targets, !data.schema.is_regression(), 10);
  return {std::move(training), std::move(validation)};
}

PredictorTask::PredictorTask(Dataset data, const NetworkConfig& config)
    : data_(std::move(data)),
      split_(split(data_)),
      predictor_(config, data_, split_.training),
      fingerprint_(std::format("{} examples, checksums {:08x} {:08x}", data_.size(),
                               checksum(std::as_bytes(std::span(data_.features))),
                               checksum(std::as_bytes(std::span(data_.targets))))) {}

Metadata PredictorTask::description() const {
  Metadata description = predictor_.metadata();
  description["data"] = fingerprint_;
  return description;
}

Hyperparameters PredictorTask::defaults(std::optional<int64_t> chosen) const {
  const int64_t examples = std::ssize(split_.training);
  const int64_t batch = chosen.value_or(std::clamp<int64_t>(examples / 256 * 16, 32, 128));
  const int64_t epochs = predictor_.network().config.channels.empty() ? 15 : 8;
  return {.steps = std::clamp<int64_t>(epochs * examples / batch, 1000, 50'000),
          .batch = batch,
          .lr = 2e-3};
}

Recipe PredictorTask::recipe(double lr, const Variable& steps) const {
  return {AdamW{.lr = lr, .beta2 = 0.99, .weight_decay = 0.05},
          {.schedule = warmup_then_cosine(steps, 0), .clip_norm = 1}};
}

void PredictorTask::fill_batch(const Hyperparameters& run, int64_t step,
                               std::vector<Array>& batch) {
  const bool fits_number = data_.schema.is_regression();
  if (batch.empty())
    batch = {Array({run.batch, data_.schema.shape.elements()}),
             Array({run.batch}, fits_number ? DType::f32 : DType::i32)};
  const int64_t epoch_length = std::ssize(split_.training);
  picked_.resize(run.batch);
  for (int64_t row = 0; row < run.batch; ++row) {
    const auto [epoch, position] = std::div(step * run.batch + row, epoch_length);
    if (std::exchange(order_key_, {run.seed, epoch}) != std::pair(run.seed, epoch))
      shuffle(order_ = split_.training, Random(run.seed, "epoch", epoch));
    const float target = data_.targets[picked_[row] = order_[position]];
    if (fits_number) {
      batch[1].floats()[row] = target;
    } else {
      batch[1].ints()[row] = static_cast<int32_t>(target);
    }
  }
  gather_examples(data_, picked_, batch[0]);
}

Job<Evaluation> PredictorTask::validate(const Device& device, int64_t most_examples) {
  predictor_.place_on(device);
  const auto first = split_.validation.begin();
  const Assessment assessment = co_await predictor_.assess(
      data_, {first, first + std::min(most_examples, validation_examples())});
  co_return assessment.evaluation;
}

}  // namespace fg
