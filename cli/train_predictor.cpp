// `train mlp` and `train cnn`.
#include <format>

#include "commands.h"
#include "datasets.h"
#include "train_session.h"

namespace cli {
namespace {

struct TrainPredictorCommand {
  std::filesystem::path path;
  DataSource source;
  fg::NetworkChoices choices;
  TrainOptions options;

  static std::string describe_data(const fg::Dataset& data) {
    const fg::Schema& schema = data.schema;
    return std::format(
        "{} examples of {} to predict {}{}", with_commas(data.size()), fg::to_string(schema.shape),
        schema.label_column.empty() ? "" : std::format("the column '{}', ", schema.label_column),
        schema.is_regression() ? "a number"
                               : std::format("one of {} classes", schema.classes.size()));
  }

  void run() {
    TrainSession session(options, {path, source.labels});
    source.options.earlier = fg::earlier_schema(session.earlier());
    fg::Dataset data = source.read(path);
    const fg::NetworkConfig config = fg::chosen_network(choices, data, session.earlier());
    fg::PredictorTask task(std::move(data), config);
    const bool holds_out = task.validation_examples() < task.data().size();
    const Json result =
        session.fit(task, std::format("{} on {}", choices.kind == "cnn" ? "a CNN" : "an MLP",
                                      describe_data(task.data())));
    report_validation(task.predictor().assess(task.data(), task.held_out()).get(),
                      task.data().schema.classes, holds_out, result, options.compute.json);
  }
};

void add_train_predictor(CLI::App& command) {
  const auto self = std::make_shared<TrainPredictorCommand>();
  self->choices.kind = command.get_name();
  command.add_option("DATA", self->path, "A table (CSV, TSV, Parquet) or an IDX file")->required();
  self->source.add_label_options(command);
  command.add_option("--ignore", self->source.options.ignored, "Columns that are not features")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->take_all();
  command.add_flag("--regression", self->source.options.regression,
                   "Fit a number, and not a class");
  CLI::App& group = *command.add_option_group("Model");
  const auto add_sizes = [&](const char* name, std::optional<std::vector<int64_t>>& sizes,
                             const char* help) {
    group
        .add_option_function<std::vector<int64_t>>(
            name, [&sizes](const std::vector<int64_t>& given) { sizes = given; }, help)
        ->delimiter(',')
        ->allow_extra_args(false)
        ->take_all();
  };
  add_sizes("--hidden", self->choices.hidden, "The widths of the hidden layers, as in 256,128");
  if (self->choices.kind == "cnn") {
    add_sizes("--channels", self->choices.channels,
              "The channels of each convolution, as in 32,64");
    add_sizes("--shape", self->choices.shape, "An example as an image: HEIGHT,WIDTH[,CHANNELS]");
  }
  group.add_option("--dropout", self->choices.dropout,
                   "The share of activations that training drops");
  self->options.add_to(command);
  command.callback([self] { self->run(); });
}

}  // namespace

void add_train_mlp(CLI::App& train) {
  add_train_predictor(
      *train.add_subcommand("mlp", "A multilayer perceptron, from rows of numbers"));
}

void add_train_cnn(CLI::App& train) {
  add_train_predictor(
      *train.add_subcommand("cnn", "A convolutional network, from images or signals"));
}

}  // namespace cli
