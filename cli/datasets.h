// Datasets on the command line: their options, their files, and how well a model does on them.
#pragma once

#include "options.h"
#include "output.h"

namespace cli {

struct DataSource {
  void add_label_options(CLI::App& command);
  fg::Dataset read(const std::filesystem::path& path) const {
    return fg::open_dataset(path, labels, options);
  }

  fg::DatasetOptions options;
  std::filesystem::path labels;
};

/// Roughly, for choosing a device.
double classifying_flops(const fg::TextClassifier& model, size_t texts);
void add_separator_option(CLI::App& command, std::optional<std::string>& separator);

/// The accuracy and the worst confusions or, without classes, the errors of a fitted number.
void print_assessment(const fg::Assessment& assessment, const std::vector<std::string>& classes,
                      bool json);
/// The end of `train`. `result` is what the session gave.
void report_validation(const fg::Assessment& assessment, const std::vector<std::string>& classes,
                       bool was_held_out, Json result, bool json);

}  // namespace cli
