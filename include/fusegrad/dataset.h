// Examples that are arrays of numbers, with their labels: from tables and from IDX files.
#pragma once

#include "fusegrad/array.h"
#include "fusegrad/table.h"

namespace fg {

/// The most numbers that a dataset holds.
inline constexpr int64_t most_dataset_values = int64_t{1} << 30;
inline constexpr int64_t most_classes = 1 << 16;

/// What examples look like. A model keeps it, to read new data in the same way.
struct Schema {
  /// Of one example.
  Shape shape{};
  /// The names of the features and of the label, if they came from a table.
  std::vector<std::string> columns{};
  std::string label_column{};
  /// The names of the classes. With none, the label is a number to be fitted.
  std::vector<std::string> classes{};

  bool is_regression() const { return classes.empty(); }
};

struct Dataset {
  Schema schema;
  /// The examples, end to end.
  std::vector<float> features;
  /// For each example, the number of its class or the value to fit. Empty if there are no labels.
  std::vector<float> targets;

  int64_t size() const { return std::ssize(features) / schema.shape.elements(); }
};

struct DatasetOptions {
  /// A table's label column, by name or by number from 1. By default it is the one that is named
  /// label, class, target or y; or else the only one with words in it; or else the last.
  std::optional<std::string> label{};
  /// Columns that are not features. One that is named "id", or has no name, never is.
  std::vector<std::string> ignored{};
  bool regression = false;

  /// For data that a model is to be used on. It decides the features and the classes.
  std::optional<Schema> schema{};
  /// With a schema: whether to read labels.
  bool labelled = true;
  /// That of a run which is resumed. It gives the first three options their defaults.
  std::optional<Schema> earlier{};

  bool fits_number() const {
    return schema ? schema->is_regression() : regression || (earlier && earlier->is_regression());
  }
};

/// Every fault is an InputError with file, line and column.
Dataset read_dataset(Table& table, const DatasetOptions& options = {});
/// From IDX files, gzipped or not. Without `labels`, it takes the file whose name has "labels-idx1"
/// for "images-idx3", as MNIST's do.
Dataset read_idx_dataset(const std::filesystem::path& examples, std::filesystem::path labels = {},
                         const DatasetOptions& options = {});

/// From a table or from IDX files, by the first bytes of `path`.
Dataset open_dataset(const std::filesystem::path& path, const std::filesystem::path& labels = {},
                     const DatasetOptions& options = {});

/// From the f32 [examples, ...], with a label for each: a class, or a number to fit.
Dataset make_dataset(const Array& examples, std::span<const std::string> labels,
                     const DatasetOptions& options = {});

/// One IDX file, as f32.
Array read_idx(const std::filesystem::path& path);

}  // namespace fg
