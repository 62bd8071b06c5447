#include <cmath>
#include <format>
#include <iostream>

#include "commands.h"
#include "datasets.h"

namespace cli {
namespace {

struct EvalCommand {
  std::filesystem::path model_path;
  std::vector<std::filesystem::path> paths;
  DataSource source;
  ComputeOptions compute;

  void evaluate_language_model(const fg::ModelFile& file) const {
    fg::LanguageModel model(file);
    const std::vector<int32_t> ids = encode(model.tokenizer(), read_text(paths));
    const fg::GptConfig& config = model.network().config;
    model.place_on(
        compute.open_device(config.training_flops() / 3 * static_cast<double>(ids.size()) /
                            static_cast<double>(config.context)));
    const auto [loss, accuracy, examples] = model.evaluate(ids).get();
    if (compute.json)
      return print_json({{"loss", loss},
                         {"perplexity", std::exp(loss)},
                         {"accuracy", accuracy.value_or(0)},
                         {"examples", examples}});
    std::cout << std::format(
        "loss {:.4f} nats a token, perplexity {:.2f}, accuracy {:.1f}%, on {} tokens\n", loss,
        std::exp(loss), 100 * accuracy.value_or(0), with_commas(examples));
  }

  void evaluate_predictor(const fg::ModelFile& file) {
    fg::Predictor model(file);
    if (paths.size() > 1)
      throw fg::InputError(
          "this model is measured on one file at a time; name IDX labels with --labels");
    source.options.schema = model.schema();
    const fg::Dataset data = source.read(paths[0]);
    model.place_on(
        compute.open_device(model.network().training_flops / 3 * static_cast<double>(data.size())));
    const fg::Assessment assessment = model.assess(data).get();
    if (compute.json) return print_json(assessment_json(assessment, model.schema()));
    std::cout << assessment_text(assessment, model.schema());
  }

  void run() {
    const fg::ModelFile file(model_path);
    return file.kind() == "gpt" ? evaluate_language_model(file) : evaluate_predictor(file);
  }
};

}  // namespace

void add_eval(CLI::App& app) {
  const auto self = std::make_shared<EvalCommand>();
  CLI::App& command = *app.add_subcommand("eval", "Measure a model on data");
  command.add_option("MODEL", self->model_path, "A model file")->required();
  command
      .add_option("DATA", self->paths,
                  "For a GPT, text files or folders; otherwise a table or an IDX file")
      ->required()
      ->take_all();
  self->source.add_label_options(command);
  self->compute.add_to(command);
  command.callback([self] { self->run(); });
}

}  // namespace cli
