#include <format>
#include <iostream>

#include "commands.h"
#include "output.h"
#include "train_session.h"

namespace cli {
namespace {

struct TrainGptCommand {
  std::vector<std::filesystem::path> paths;
  std::optional<std::string> preset_name;
  std::optional<int64_t> layers, heads, width, context;
  std::optional<double> dropout;
  TrainOptions options;

  fg::GptPreset preset(const std::optional<fg::ModelFile>& earlier) const {
    fg::GptPreset chosen = fg::gpt_preset(preset_name.value_or("tiny"));
    const fg::GptConfig base = earlier && !preset_name ? fg::gpt_config(*earlier) : chosen.config;
    chosen.config = {.layers = layers.value_or(base.layers),
                     .heads = heads.value_or(base.heads),
                     .width = width.value_or(base.width),
                     .context = context.value_or(base.context),
                     .dropout = dropout.value_or(base.dropout)};
    return chosen;
  }

  void run() const {
    TrainSession session(options, paths);
    fg::GptTask task(read_text(paths), preset(session.earlier()));
    const fg::GptConfig& config = task.language_model().network().config;
    const Json result = session.fit(
        task, std::format("a GPT ({} layers, {} heads, width {}, context {}) on {} characters",
                          config.layers, config.heads, config.width, config.context,
                          with_commas(task.tokens())));
    if (options.compute.json) return print_json(result);
    print_sample(task.language_model());
  }

  void print_sample(fg::LanguageModel& model) const {
    const Clock::time_point end =
        after_start(std::min(options.seconds.value_or(1e9) * 0.99, seconds_since_start() + 5));
    const auto print = [&](std::string_view piece) {
      return (std::cout << piece << std::flush) && Clock::now() < end && !was_interrupted();
    };
    std::cout << '\n';
    model
        .generate({}, {.tokens = 400,
                       .seed = static_cast<uint64_t>(options.compute.seed.value_or(0)),
                       .on_text = print})
        .get();
    std::cout << '\n';
  }
};

}  // namespace

void add_train_gpt(CLI::App& train) {
  const auto self = std::make_shared<TrainGptCommand>();
  CLI::App& command = *train.add_subcommand("gpt", "A language model, from text");
  command.add_option("TEXT", self->paths, "UTF-8 files, or folders of them")
      ->required()
      ->take_all();
  CLI::App& group = *command.add_option_group("Model");
  group.add_option("--preset", self->preset_name, "The sizes, and the defaults that suit them")
      ->check(CLI::IsMember({"tiny", "small", "gpt2"}))
      ->default_str("tiny");
  group.add_option("--recipe", "The architecture and the optimiser")
      ->check(CLI::IsMember({"classic"}))
      ->default_str("classic");
  group.add_option("--tokenizer", "What a token is")
      ->check(CLI::IsMember({"char"}))
      ->default_str("char");
  group.add_option("--layers", self->layers, "Transformer blocks");
  group.add_option("--heads", self->heads, "Attention heads");
  group.add_option("--width", self->width, "Numbers for each token");
  group.add_option("--context", self->context, "Tokens that it sees at once");
  group.add_option("--dropout", self->dropout, "The share of activations that training drops");
  self->options.add_to(command);
  command.callback([self] { self->run(); });
}

}  // namespace cli
