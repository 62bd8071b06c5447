// MLPs and CNNs.
#include <cmath>

#include "training.h"

namespace fg::bindings {
namespace {

/// `data` has a path and perhaps that of the labels, or an array and its labels.
Ref<Dataset> read_examples(const val& data, DatasetOptions options,
                           const std::optional<Ref<Predictor>>& model,
                           const std::optional<Ref<TrainingRun>>& run) {
  if (run) options.earlier = earlier_schema((*run)->earlier());
  if (model) options.schema = (*model)->schema();
  if (!is_absent(data["path"]))
    return std::make_shared<Dataset>(
        open_dataset(as<std::string>(data["path"]), as<std::string>(data["labels"]), options));
  return std::make_shared<Dataset>(make_dataset(
      as<Array>(data["examples"]), as<std::vector<std::string>>(data["labels"]), options));
}

val make_predictor_task(const Ref<TrainingRun>& run, const std::optional<Device>& device,
                        const Ref<Dataset>& data, const NetworkChoices& choices) {
  const NetworkConfig config = chosen_network(choices, *data, run->earlier());
  const auto task = std::make_shared<PredictorTask>(std::move(*data), config);
  task->predictor().place_on(device.value());
  return task_with(task, task->predictor());
}

Job<val> assess_held_out_examples(Ref<TrainingTask> any) {
  auto& task = static_cast<PredictorTask&>(*any);
  co_return write_assessment(co_await task.predictor().assess(task.data(), task.held_out()),
                             task.data().schema.classes);
}

Ref<Predictor> load_predictor(const std::filesystem::path& path,
                              const std::optional<Device>& device) {
  auto model = std::make_shared<Predictor>(open_whole(path));
  model->place_on(device.value());
  return model;
}

val describe_predictor(const Ref<Predictor>& model) {
  return record({{"labels", write(model->schema().classes)},
                 {"shape", write(model->schema().shape)},
                 {"columns", write(model->schema().columns)},
                 {"parameterCount", write(model->parameter_count())}});
}

Job<val> predict(Ref<Predictor> model, Ref<Dataset> data) {
  std::vector<float> values;
  const bool is_regression = model->schema().is_regression();
  const auto keep = [&](std::span<const float> outputs) {
    for (const float output : outputs) values.push_back(is_regression ? output : std::exp(output));
  };
  co_await model->predict(*data, keep);
  const Shape shape = is_regression ? Shape{data->size()}
                                    : Shape{data->size(), std::ssize(model->schema().classes)};
  co_return write(Array(shape, std::move(values)));
}

Job<val> evaluate_predictor(Ref<Predictor> model, Ref<Dataset> data) {
  co_return write_assessment(co_await model->assess(*data), model->schema().classes);
}

Job<val> save_predictor(const Ref<Predictor>& model, const Saving& saving) {
  return save_variables(model->variables(), model->metadata(), saving);
}

const Bindings predictors{
    {"Predictor.data", bound<read_examples>},
    {"Predictor.train", bound<make_predictor_task>},
    {"Predictor.heldOut", bound<assess_held_out_examples>},
    {"Predictor.load", bound<load_predictor>},
    {"Predictor.describe", bound<describe_predictor>},
    {"Predictor.predict", bound<predict>},
    {"Predictor.evaluate", bound<evaluate_predictor>},
    {"Predictor.save", bound<save_predictor>},
    {"readIdx", bound<read_idx>},
};

}  // namespace
}  // namespace fg::bindings
