#include "datasets.h"

#include <cmath>
#include <format>
#include <iostream>

namespace cli {
namespace {

constexpr size_t confusions_shown = 5;

Json assessment_json(const fg::Assessment& assessment, const std::vector<std::string>& classes) {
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
               {"micro_f1", assessment.confusions.micro_f1()},
               {"confusions", Json::array()}});
  if (assessment.calibration_error) json["calibration_error"] = *assessment.calibration_error;
  for (const auto& [actual, predicted, count] : assessment.confusions.worst(confusions_shown)) {
    json["confusions"].push_back(
        {{"actual", classes[actual]}, {"predicted", classes[predicted]}, {"count", count}});
  }
  return json;
}

std::string assessment_text(const fg::Assessment& assessment,
                            const std::vector<std::string>& classes) {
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
    text += std::format("{:6} of the class {} taken for {}\n", count, printable(classes[actual]),
                        printable(classes[predicted]));
  }
  return text;
}

}  // namespace

void DataSource::add_label_options(CLI::App& command) {
  CLI::Option* column =
      command.add_option("--label", options.label, "A table's label column, by name or number");
  command.add_option("--labels", labels, "The IDX file with the labels")->excludes(column);
}

double classifying_flops(const fg::TextClassifier& model, size_t texts) {
  const fg::ClassifierConfig& config = model.network().config;
  return static_cast<double>(texts) / 3 *
         config.training_flops(std::ssize(model.labels().classes),
                               static_cast<double>(config.tokens) / 3,
                               static_cast<double>(config.ngrams) / 3);
}

void add_separator_option(CLI::App& command, std::optional<std::string>& separator) {
  command.add_option("--label-separator", separator,
                     "What divides several labels of a text in one cell; '' for nothing");
}

void print_assessment(const fg::Assessment& assessment, const std::vector<std::string>& classes,
                      bool json) {
  if (json) return print_json(assessment_json(assessment, classes));
  std::cout << assessment_text(assessment, classes);
}

void report_validation(const fg::Assessment& assessment, const std::vector<std::string>& classes,
                       bool was_held_out, Json result, bool json) {
  if (!was_held_out)
    note("there are too few examples to hold any out, so these figures are for the training data");
  if (!json) return print_assessment(assessment, classes, false);
  result["validation"] = assessment_json(assessment, classes);
  print_json(result);
}

}  // namespace cli
