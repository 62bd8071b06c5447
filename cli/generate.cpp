#include <iostream>
#include <random>

#include "commands.h"
#include "options.h"
#include "output.h"
#include "process.h"

namespace cli {
namespace {

struct GenerateCommand {
  std::filesystem::path model_path;
  std::string prompt;
  fg::GenerateOptions options;
  ComputeOptions compute;

  void run() {
    fg::LanguageModel model{fg::ModelFile(model_path)};
    const std::vector<int32_t> prompt_ids = encode(model.tokenizer(), prompt);
    const fg::Device device = compute.open_device(model.network().config.training_flops() / 3 *
                                                  static_cast<double>(options.tokens));
    model.place_on(device);
    options.seed = compute.seed.value_or(std::random_device()());

    Clock::time_point first_token{};  // compiling is over by then
    options.on_text = [&](std::string_view piece) {
      if (first_token == Clock::time_point()) {
        first_token = Clock::now();
        if (!compute.json) std::cout << prompt;
      }
      return compute.json || static_cast<bool>(std::cout << piece << std::flush);
    };
    const std::vector<int32_t> ids = model.generate(prompt_ids, options).get();
    if (!compute.json) {
      std::cout << '\n';
      return;
    }
    const auto tokens = static_cast<double>(ids.size());
    print_json({{"text", model.tokenizer().decode(ids)},
                {"ids", ids},
                {"tokens_per_second", tokens > 1 ? (tokens - 1) / seconds_since(first_token)
                                                 : tokens / seconds_since_start()},
                {"device", device.info().name}});
  }
};

}  // namespace

void add_generate(CLI::App& app) {
  const auto self = std::make_shared<GenerateCommand>();
  fg::Sampling& sampling = self->options.sampling;
  CLI::App& command = *app.add_subcommand("generate", "Write text with a GPT");
  command.add_option("MODEL", self->model_path, "A model file")->required();
  command.add_option("--prompt", self->prompt, "The text to go on from");
  command.add_option("--tokens", self->options.tokens, "How many to write")
      ->check(between(0, 1e8))
      ->capture_default_str();
  command
      .add_option("--temperature", sampling.temperature,
                  "0 takes the likeliest token; more is bolder")
      ->check(between(0, 1000))
      ->capture_default_str();
  command.add_option("--top-k", sampling.top_k, "Draw only from this many of the likeliest tokens")
      ->check(between(0, 1e9));
  command
      .add_option("--top-p", sampling.top_p,
                  "Draw only from the likeliest tokens that add up to this")
      ->check(between(1e-9, 1));
  self->compute.add_to(command);
  command.callback([self] { self->run(); });
}

}  // namespace cli
