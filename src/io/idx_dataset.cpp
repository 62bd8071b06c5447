#include "fusegrad/error.h"
#include "graph/format.h"
#include "io/class_names.h"
#include "io/idx.h"

namespace fg {
namespace {

std::filesystem::path labels_beside(const std::filesystem::path& examples) {
  std::string name = examples.filename().string();
  for (const auto& [from, to] :
       {std::pair<std::string_view, std::string_view>("images", "labels"), {"idx3", "idx1"}}) {
    if (const size_t at = name.find(from); at != std::string::npos)
      name.replace(at, from.size(), to);
  }
  std::filesystem::path labels = examples.parent_path() / name;
  if (name != examples.filename() && exists(labels)) return labels;
  throw InputError(
      std::format("{}: it has no labels; name their IDX file with --labels", examples.string()));
}

}  // namespace

Dataset read_idx_dataset(const std::filesystem::path& examples, std::filesystem::path labels,
                         const DatasetOptions& options) {
  auto [shape, features] = read_idx_contents(examples);
  const Shape example = shape.rank() == 1 ? Shape{1} : shape.range(1, shape.rank());
  Dataset dataset{options.schema.value_or(Schema{example}), std::move(features), {}};
  if (example.elements() != dataset.schema.shape.elements() ||
      (example.rank() == dataset.schema.shape.rank() && example != dataset.schema.shape)) {
    throw InputError(std::format("{}: its examples are {}, but the model takes {}",
                                 examples.string(), example, dataset.schema.shape));
  }
  if (options.schema && !options.labelled) return dataset;

  if (labels.empty()) labels = labels_beside(examples);
  auto [label_shape, targets] = read_idx_contents(labels);
  dataset.targets = std::move(targets);
  try {
    if (std::ssize(dataset.targets) != shape[0])
      throw InputError(std::format("it is {}, but {} has {} examples", label_shape,
                                   examples.string(), shape[0]));
    if (options.schema ? options.schema->is_regression() : options.regression) return dataset;
    ClassNames classes(options.schema);
    for (float& target : dataset.targets)
      target = static_cast<float>(classes.number_of(std::format("{}", target)));
    classes.finish(dataset);
  } catch (const InputError& fault) {
    throw InputError(std::format("{}: {}", labels.string(), fault.what()));
  }
  return dataset;
}

}  // namespace fg
