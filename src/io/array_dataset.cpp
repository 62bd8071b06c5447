// Datasets whose examples are one array: from IDX files, or from memory.
#include <cmath>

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

Schema schema_for(const Shape& shape, const DatasetOptions& options, const std::string& name) {
  const Shape example = shape.rank() == 1 ? Shape{1} : shape.range(1, shape.rank());
  Schema schema = options.schema.value_or(Schema{example});
  if (example.elements() != schema.shape.elements() ||
      (example.rank() == schema.shape.rank() && example != schema.shape)) {
    throw InputError(std::format("{}: its examples are {}, but the model takes {}", name, example,
                                 schema.shape));
  }
  return schema;
}

bool is_finite(float value) { return std::isfinite(value); }

}  // namespace

Dataset make_dataset(const Array& examples, std::span<const std::string> labels,
                     const DatasetOptions& options) {
  const Shape& shape = examples.shape();
  if (shape.rank() == 0 || examples.size() == 0 ||
      !std::ranges::all_of(examples.floats(), is_finite))
    throw InputError(
        std::format("the examples, {}, must be finite numbers, and at least one", shape));
  Dataset dataset{schema_for(shape, options, "the array"),
                  {examples.floats().begin(), examples.floats().end()},
                  {}};
  if (options.schema && !options.labelled) return dataset;
  if (std::ssize(labels) != shape[0])
    throw InputError(std::format("there are {} examples, but {} labels", shape[0], labels.size()));

  ClassNames classes(options.schema);
  for (const std::string& label : labels) {
    dataset.targets.push_back(static_cast<float>(
        options.fits_number() ? parse_number(label).value_or(NAN) : classes.number_of(label)));
    if (!is_finite(dataset.targets.back()))
      throw InputError(std::format("the label '{:.40}' is not a number to fit", label));
  }
  if (!options.fits_number()) classes.finish(dataset);
  return dataset;
}

Dataset read_idx_dataset(const std::filesystem::path& examples, std::filesystem::path labels,
                         const DatasetOptions& options) {
  Dataset dataset;
  const auto take_schema = [&](const Shape& shape) {
    dataset.schema = schema_for(shape, options, examples.string());
  };
  dataset.features = read_idx_contents(examples, take_schema).values;
  if (options.schema && !options.labelled) return dataset;

  if (labels.empty()) labels = labels_beside(examples);
  const auto require_one_each = [&](const Shape& shape) {
    if (shape.elements() != dataset.size())
      throw InputError(std::format("{}: it is {}, but {} has {} examples", labels.string(), shape,
                                   examples.string(), dataset.size()));
  };
  dataset.targets = read_idx_contents(labels, require_one_each).values;
  if (options.fits_number()) return dataset;
  try {
    ClassNames classes(options.schema);
    for (float& target : dataset.targets)
      target = static_cast<float>(classes.number_of(std::format("{}", target)));
    classes.finish(dataset);
  } catch (const InputError&) {
    rethrow_at(labels.string());
  }
  return dataset;
}

}  // namespace fg
