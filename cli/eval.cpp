#include <cmath>
#include <format>
#include <iostream>

#include "commands.h"
#include "options.h"
#include "output.h"

namespace cli {
namespace {

struct EvalCommand {
  std::filesystem::path model_path;
  std::vector<std::filesystem::path> data;
  ComputeOptions compute;

  void run() const {
    fg::LanguageModel model{fg::ModelFile(model_path)};
    const std::vector<int32_t> ids = encode(model.tokenizer(), read_text(data));
    const fg::GptConfig& config = model.network().config;
    const fg::Device device =
        compute.open_device(config.training_flops() / 3 * static_cast<double>(ids.size()) /
                            static_cast<double>(config.context));
    model.place_on(device);
    const auto [loss, accuracy, examples] = model.evaluate(ids).get();
    if (compute.json) {
      return print_json({{"loss", loss},
                         {"perplexity", std::exp(loss)},
                         {"accuracy", accuracy},
                         {"examples", examples},
                         {"device", device.info().name}});
    }
    std::cout << std::format(
        "loss {:.4f} nats a token, perplexity {:.2f}, accuracy {:.1f}%, on {} tokens\n", loss,
        std::exp(loss), 100 * accuracy, with_commas(examples));
  }
};

}  // namespace

void add_eval(CLI::App& app) {
  const auto self = std::make_shared<EvalCommand>();
  CLI::App& command = *app.add_subcommand("eval", "Measure a model on data");
  command.add_option("MODEL", self->model_path, "A model file")->required();
  command.add_option("DATA", self->data, "Text files or folders")->required()->take_all();
  self->compute.add_to(command);
  command.callback([self] { self->run(); });
}

}  // namespace cli
