// Datasets on the command line: their options, their files, and how well a model does on them.
#pragma once

#include "options.h"
#include "output.h"

namespace cli {

struct DataSource {
  void add_label_options(CLI::App& command);
  /// An IDX file, a Parquet file or CSV text, by its first bytes.
  fg::Dataset read(const std::filesystem::path& path) const;

  fg::DatasetOptions options;
  std::filesystem::path labels;
};

/// The accuracy and the worst confusions, or the errors of a fitted number.
Json assessment_json(const fg::Assessment& assessment, const fg::Schema& schema);
std::string assessment_text(const fg::Assessment& assessment, const fg::Schema& schema);

}  // namespace cli
