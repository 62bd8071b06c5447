#include <unistd.h>

#include <cmath>
#include <format>
#include <iostream>
#include <numeric>

#include "commands.h"
#include "datasets.h"

namespace cli {
namespace {

struct PredictCommand {
  std::filesystem::path model_path, file;
  std::vector<std::string> rows;
  int64_t top = 1;
  ComputeOptions compute;

  fg::Dataset read_inputs(const fg::Schema& schema) const {
    const DataSource source{{.schema = schema, .labelled = false}, {}};
    if (!file.empty() && file != "-") return source.read(file);
    if (rows.empty() && isatty(STDIN_FILENO) != 0)
      throw fg::InputError("give rows of numbers as arguments, with --file or on standard input");
    if (rows.empty()) return source.read("/dev/stdin");
    std::error_code absent;
    if (rows.size() == 1 && !fg::parse_number(rows[0]) &&
        std::filesystem::is_regular_file(rows[0], absent))
      return source.read(rows[0]);
    return fg::read_dataset(*fg::parse_csv(CLI::detail::join(rows, "\n"), "the arguments"),
                            source.options);
  }

  /// The likeliest classes, or the one fitted number.
  Json answer(std::span<const float> outputs, const fg::Schema& schema) const {
    if (schema.is_regression())
      return Json::array({{{"label", std::format("{}", outputs[0])},
                           {"value", outputs[0]},
                           {"probability", 1.0}}});
    std::vector<size_t> order(outputs.size());
    std::iota(order.begin(), order.end(), 0);
    const int64_t shown = std::min(top, std::ssize(order));
    std::ranges::partial_sort(order, order.begin() + shown, {},
                              [&](size_t id) { return std::pair(-outputs[id], id); });
    Json best = Json::array();
    for (const size_t id : std::span(order).first(shown))
      best.push_back({{"label", schema.classes[id]}, {"probability", std::exp(outputs[id])}});
    return best;
  }

  void run() const {
    fg::Predictor model{fg::ModelFile(model_path)};
    const fg::Dataset data = read_inputs(model.schema());
    model.place_on(
        compute.open_device(model.network().training_flops / 3 * static_cast<double>(data.size())));
    Json predictions = Json::array();
    const auto print = [&](std::span<const float> outputs) {
      Json choices = answer(outputs, model.schema());
      if (compute.json) return predictions.push_back(std::move(choices));
      for (const char* separator = ""; const Json& choice : choices) {
        std::cout << std::exchange(separator, "\t")
                  << printable(choice["label"].get<std::string>());
        if (!model.schema().is_regression())
          std::cout << std::format("\t{:.4f}", choice["probability"].get<double>());
      }
      std::cout << '\n';
    };
    model.predict(data, print).get();
    if (compute.json) print_json({{"predictions", std::move(predictions)}});
  }
};

}  // namespace

void add_predict(CLI::App& app) {
  const auto self = std::make_shared<PredictCommand>();
  CLI::App& command =
      *app.add_subcommand("predict", "Classify examples, or give the fitted number for each");
  command.add_option("MODEL", self->model_path, "A model file")->required();
  CLI::Option* rows =
      command.add_option("TEXT", self->rows, "One example each, as in 5.1,3.5,1.4,0.2")->take_all();
  command.add_option("--file", self->file, "A table or an IDX file; by default, standard input")
      ->excludes(rows);
  command.add_option("--top", self->top, "How many classes to give")
      ->check(between(1, 1e9))
      ->capture_default_str();
  self->compute.add_to(command);
  command.callback([self] { self->run(); });
}

}  // namespace cli
