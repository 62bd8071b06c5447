// From what a user chooses to a ClassifierTask.
#include <format>

#include "fusegrad/classifier_task.h"

namespace fg {

std::unique_ptr<ClassifierTask> make_classifier_task(ClassifierChoices choices,
                                                     const std::filesystem::path& table,
                                                     LabelledTextOptions columns,
                                                     const std::optional<ModelFile>& earlier) {
  ClassifierConfig config;
  if (earlier) {
    const TextClassifier model(*earlier);
    const KnownLabels& known = model.labels();
    config = model.network().config;
    if (!choices.tokenizer && !choices.sizes.contains("vocab"))
      choices.tokenizer = model.tokenizer();
    if (!columns.text && !known.text_column.empty()) columns.text = known.text_column;
    if (!columns.label && !known.label_column.empty()) columns.label = known.label_column;
    if (!columns.separator && (!known.separator.empty() || !known.is_multi_label))
      columns.separator = known.separator;
  }
  config.ngrams_only = config.ngrams_only || choices.ngrams_only;
  const std::span<const ClassifierConfig::Size> sizes = ClassifierConfig::sizes();
  for (const auto& [name, value] : choices.sizes) {
    const auto size = std::ranges::find(sizes, name, &ClassifierConfig::Size::name);
    if (size == sizes.end())
      throw InputError(std::format("a classifier has no size '{:.40}'", name));
    config.*size->member = value;
  }
  return std::make_unique<ClassifierTask>(read_labelled_texts(table, columns), config,
                                          std::move(choices.tokenizer));
}

}  // namespace fg
