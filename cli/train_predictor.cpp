// `train mlp` and `train cnn`.
#include <format>

#include "commands.h"
#include "datasets.h"
#include "train_session.h"

namespace cli {
namespace {

struct TrainPredictorCommand {
  bool is_cnn = false;
  std::filesystem::path path;
  DataSource source;
  std::vector<int64_t> hidden, channels, image;
  std::optional<double> dropout;
  TrainOptions options;

  fg::NetworkConfig config_for(const fg::Dataset& data,
                               const std::optional<fg::ModelFile>& earlier) const {
    std::optional<fg::Shape> shape;
    if (!image.empty()) shape = {image[0], image[1], image.size() > 2 ? image[2] : 1};
    const bool resumes = earlier && earlier->kind() == (is_cnn ? "cnn" : "mlp");
    if (resumes && !shape && is_cnn) shape = fg::network_config(*earlier).input;
    fg::NetworkConfig config = is_cnn ? fg::default_cnn(data, shape) : fg::default_mlp(data);
    const fg::NetworkConfig base = resumes ? fg::network_config(*earlier) : config;
    config.hidden = hidden.empty() ? base.hidden : hidden;
    config.channels = channels.empty() ? base.channels : channels;
    config.dropout = dropout.value_or(base.dropout);
    return config;
  }

  static std::string describe_data(const fg::Dataset& data) {
    const fg::Schema& schema = data.schema;
    return std::format(
        "{} examples of {} to predict {}{}", with_commas(data.size()), fg::to_string(schema.shape),
        schema.label_column.empty() ? "" : std::format("the column '{}', ", schema.label_column),
        schema.is_regression() ? "a number"
                               : std::format("one of {} classes", schema.classes.size()));
  }

  void run() const {
    TrainSession session(options, {path, source.labels});
    fg::Dataset data = source.read(path);
    const fg::NetworkConfig config = config_for(data, session.earlier());
    fg::PredictorTask task(std::move(data), config);
    const bool holds_out = task.validation_examples() < task.data().size();
    const Json result = session.fit(
        task, std::format("{} on {}", is_cnn ? "a CNN" : "an MLP", describe_data(task.data())));
    report_validation(task.predictor().assess(task.data(), task.held_out()).get(),
                      task.data().schema.classes, holds_out, result, options.compute.json);
  }
};

void add_train_predictor(CLI::App& command, bool is_cnn) {
  const auto self = std::make_shared<TrainPredictorCommand>();
  self->is_cnn = is_cnn;
  command.add_option("DATA", self->path, "A table (CSV, TSV, Parquet) or an IDX file")->required();
  self->source.add_label_options(command);
  command.add_option("--ignore", self->source.options.ignored, "Columns that are not features")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->take_all();
  command.add_flag("--regression", self->source.options.regression,
                   "Fit a number, and not a class");
  CLI::App& group = *command.add_option_group("Model");
  const auto add_sizes = [&](const char* name, std::vector<int64_t>& sizes, const char* help) {
    return group.add_option(name, sizes, help)->delimiter(',')->allow_extra_args(false)->take_all();
  };
  add_sizes("--hidden", self->hidden, "The widths of the hidden layers, as in 256,128");
  if (is_cnn) {
    add_sizes("--channels", self->channels, "The channels of each convolution, as in 32,64");
    add_sizes("--shape", self->image, "An example as an image: HEIGHT,WIDTH[,CHANNELS]")
        ->expected(2, 3);
  }
  group.add_option("--dropout", self->dropout, "The share of activations that training drops");
  self->options.add_to(command);
  command.callback([self] { self->run(); });
}

}  // namespace

void add_train_mlp(CLI::App& train) {
  add_train_predictor(*train.add_subcommand("mlp", "A multilayer perceptron, from rows of numbers"),
                      false);
}

void add_train_cnn(CLI::App& train) {
  add_train_predictor(
      *train.add_subcommand("cnn", "A convolutional network, from images or signals"), true);
}

}  // namespace cli
