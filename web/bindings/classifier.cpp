// Text classifiers.
#include "training.h"

namespace fg::bindings {
namespace {

val make_task_of_texts(const Ref<TrainingRun>& run, const std::optional<Device>& device,
                       const std::filesystem::path& path, const LabelledTextOptions& columns,
                       const ClassifierConfig& config, const std::vector<std::string>& given) {
  ClassifierChoices choices{.ngrams_only = config.ngrams_only};
  for (const ClassifierConfig::Size& size : ClassifierConfig::sizes()) {
    if (std::ranges::count(given, size.name) > 0) choices.sizes[size.name] = config.*size.member;
  }
  const Ref<ClassifierTask> task = make_classifier_task(choices, path, columns, run->earlier());
  task->classifier().place_on(device.value());
  return record({{"task", write(Ref<TrainingTask>(task))},
                 {"model", write(std::make_shared<TextClassifier>(task->classifier()))}});
}

Job<val> assess_held_out_texts(Ref<TrainingTask> any) {
  const auto& task = static_cast<const ClassifierTask&>(*any);
  co_return write_assessment(co_await task.classifier().assess(task.held_out()),
                             task.held_out().classes);
}

Ref<TextClassifier> load_classifier(const std::filesystem::path& path,
                                    const std::optional<Device>& device) {
  auto model = std::make_shared<TextClassifier>(open_whole(path));
  model->place_on(device.value());
  return model;
}

val describe_classifier(const Ref<TextClassifier>& model) {
  return record({{"labels", write(model->labels().classes)},
                 {"isMultiLabel", write(model->labels().is_multi_label)},
                 {"parameterCount", write(model->network().parameter_count())}});
}

/// As flat lists, since an object for each prediction is made far sooner in JavaScript.
Job<val> classify(Ref<TextClassifier> model, std::vector<std::string> texts,
                  std::optional<int64_t> top) {
  const auto all = co_await model->predict(std::move(texts), top);
  std::vector<int32_t> ends;
  std::vector<int32_t> positions;
  std::vector<float> probabilities;
  for (const std::vector<Prediction>& predictions : all) {
    for (const Prediction& prediction : predictions) {
      positions.push_back(prediction.position);
      probabilities.push_back(prediction.probability);
    }
    ends.push_back(static_cast<int32_t>(positions.size()));
  }
  co_return record({{"ends", write(ends)},
                    {"positions", write(positions)},
                    {"probabilities", write(probabilities)}});
}

Job<val> evaluate_classifier(Ref<TextClassifier> model, std::filesystem::path path,
                             LabelledTextOptions columns) {
  const LabelledTexts data = read_labelled_texts(path, columns, model->labels());
  co_return write_assessment(co_await model->assess(data), data.classes);
}

Job<val> save_classifier(const Ref<TextClassifier>& model, const Saving& saving) {
  return save_variables(model->network().variables(), model->metadata(), saving);
}

const Bindings classifiers{
    {"TextClassifier.train", bound<make_task_of_texts>},
    {"TextClassifier.heldOut", bound<assess_held_out_texts>},
    {"TextClassifier.load", bound<load_classifier>},
    {"TextClassifier.describe", bound<describe_classifier>},
    {"TextClassifier.predict", bound<classify>},
    {"TextClassifier.evaluate", bound<evaluate_classifier>},
    {"TextClassifier.save", bound<save_classifier>},
};

}  // namespace
}  // namespace fg::bindings
