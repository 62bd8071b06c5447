#include "datasets.h"

#include <cmath>
#include <format>
#include <fstream>

namespace cli {
namespace {

constexpr size_t confusions_shown = 5;

/// Nothing for a pipe, which can be read only once.
std::string first_bytes(const std::filesystem::path& path) {
  std::string start(4, ' ');
  std::error_code absent;
  if (is_directory(path, absent))
    throw fg::InputError(std::format("{} is a folder; name a table or an IDX file", path.string()));
  if (is_regular_file(path, absent))
    std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start;
}

}  // namespace

void DataSource::add_label_options(CLI::App& command) {
  CLI::Option* column =
      command.add_option("--label", options.label, "A table's label column, by name or number");
  command.add_option("--labels", labels, "The IDX file with the labels")->excludes(column);
}

fg::Dataset DataSource::read(const std::filesystem::path& path) const {
  const std::string start = first_bytes(path);
  if (start.starts_with("\x1f\x8b") || start.starts_with(std::string_view("\0\0", 2)))
    return fg::read_idx_dataset(path, labels, options);
  const std::unique_ptr<fg::Table> table = fg::open_table(
      path, options.label.value_or(options.schema ? options.schema->label_column : ""));
  if (!labels.empty())
    throw fg::InputError(std::format(
        "{} is a table, so name its label column with --label; --labels is for IDX files",
        path.string()));
  return fg::read_dataset(*table, options);
}

Json assessment_json(const fg::Assessment& assessment, const fg::Schema& schema) {
  const auto& [loss, accuracy, examples] = assessment.evaluation;
  Json json{{"loss", loss}, {"examples", examples}};
  if (!accuracy) {
    json.update({{"rmse", std::sqrt(loss)},
                 {"mae", assessment.absolute_error},
                 {"r_squared", assessment.r_squared}});
    return json;
  }
  json.update({{"accuracy", *accuracy},
               {"macro_f1", assessment.confusions.macro_f1()},
               {"confusions", Json::array()}});
  for (const auto& [actual, predicted, count] : assessment.confusions.worst(confusions_shown)) {
    json["confusions"].push_back({{"actual", schema.classes[actual]},
                                  {"predicted", schema.classes[predicted]},
                                  {"count", count}});
  }
  return json;
}

std::string assessment_text(const fg::Assessment& assessment, const fg::Schema& schema) {
  const auto& [loss, accuracy, examples] = assessment.evaluation;
  if (!accuracy) {
    return std::format(
        "root mean squared error {:.4g}, mean absolute error {:.4g}, R² {:.4f}, on {} examples\n",
        std::sqrt(loss), assessment.absolute_error, assessment.r_squared, with_commas(examples));
  }
  std::string text =
      std::format("accuracy {:.2f}%, macro-F1 {:.4f}, loss {:.4f}, on {} examples\n",
                  100 * *accuracy, assessment.confusions.macro_f1(), loss, with_commas(examples));
  for (const auto& [actual, predicted, count] : assessment.confusions.worst(confusions_shown)) {
    text += std::format("{:6} of the class {} taken for {}\n", count,
                        printable(schema.classes[actual]), printable(schema.classes[predicted]));
  }
  return text;
}

}  // namespace cli
