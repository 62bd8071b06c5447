#include <cmath>
#include <format>
#include <iostream>

#include "commands.h"
#include "gpt_options.h"
#include "train_session.h"

namespace cli {
namespace {

struct TrainGptCommand {
  TextInput text;
  GptOptions model;
  std::optional<std::string> sample_prompt;
  std::optional<int64_t> sample_tokens;
  TrainOptions options;

  static std::string describe_task(fg::GptTask& task) {
    const fg::LanguageModel& model = task.language_model();
    const fg::GptConfig& config = model.network().config;
    const fg::TokenCorpus& corpus = task.training().corpus();
    return std::format(
        "{}a GPT ({} layers, {} heads, width {}, context {}) on {}{} {}",
        config.lora_rank > 0 ? std::format("adapters of rank {} for ", config.lora_rank) : "",
        config.layers, config.heads, config.width, config.context,
        corpus.holds_conversations()
            ? with_commas(std::ssize(corpus.conversations())) + " conversations of "
            : "",
        with_commas(task.tokens()), model.tokenizer().kind() == "char" ? "characters" : "tokens");
  }

  fg::Completion write_sample(fg::GptTask& task, int64_t tokens,
                              std::function<bool(std::string_view)> on_text) const {
    fg::LanguageModel& model = task.language_model();
    std::vector<int32_t> prompt = task.sample_prompt();
    if (sample_prompt) {
      prompt = prompt.empty()
                   ? model.tokenizer().encode_prompt(*sample_prompt).ids
                   : model.tokenizer()
                         .encode_chat(std::array{fg::Message{fg::Role::user, *sample_prompt}}, true)
                         .ids;
    }
    return model
        .complete({prompt}, {.tokens = tokens,
                             .seed = static_cast<uint64_t>(options.compute.seed.value_or(0)),
                             .on_text = std::move(on_text)})
        .get()[0];
  }

  void add_to_log(fg::GptTask& task, int64_t batch, const fg::Progress& progress,
                  Json& line) const {
    line["perplexity"] = std::exp(progress.loss);
    line["tokens_per_second"] =
        progress.seconds_per_step > 0
            ? static_cast<double>(batch * task.training().longest()) / progress.seconds_per_step
            : 0;
    if (!progress.validation) return;
    line["val_perplexity"] = std::exp(progress.validation->loss);
    // Of a short time budget, compiling for samples would take too much.
    const bool is_short = options.seconds.value_or(10) < 10;
    const int64_t tokens =
        sample_tokens.value_or(is_short                                             ? 0
                               : task.language_model().tokenizer().kind() == "char" ? 64
                                                                                    : 20);
    if (tokens == 0 || !std::isfinite(progress.validation->loss)) return;
    const std::string sample = write_sample(task, tokens, {}).text;
    line["sample"] = sample;
    note("  " + sample_prompt.value_or("") + sample);
  }

  void run() const {
    std::vector<std::filesystem::path> inputs = text.paths;
    inputs.insert(inputs.end(), {model.base_model.name, model.tokenizer.value_or("")});
    TrainSession session(options, inputs);
    const std::unique_ptr<fg::GptTask> task =
        fg::make_gpt_task(model, text.open(), session.earlier());
    // A prompt that is refused must not end the run at its first check.
    if (sample_prompt) task->language_model().tokenizer().encode(*sample_prompt);
    session.on_start = [&] { note_omissions(task->training()); };
    session.on_line = [&, batch = session.hyperparameters(*task).batch](
                          const fg::Progress& progress, Json& line) {
      add_to_log(*task, batch, progress, line);
    };
    Json result = session.fit(*task, describe_task(*task));
    result["val_perplexity"] = std::exp(result["val_loss"].get<double>());
    if (task->training().corpus().holds_conversations())
      result.update({{"skipped_conversations", task->training().skipped},
                     {"cut_conversations", task->training().cut}});
    if (options.compute.json) return print_json(result);
    if (sample_tokens == 0) return;

    const Clock::time_point end =
        after_start(std::min(options.seconds.value_or(1e9) * 0.99, seconds_since_start() + 5));
    std::cout << '\n' << sample_prompt.value_or("");
    write_sample(*task, task->language_model().tokenizer().kind() == "char" ? 400 : 120,
                 [&](std::string_view piece) {
                   return (std::cout << piece << std::flush) && Clock::now() < end &&
                          !was_interrupted();
                 });
    std::cout << '\n';
  }
};

}  // namespace

void add_train_gpt(CLI::App& train) {
  const auto self = std::make_shared<TrainGptCommand>();
  CLI::App& command = *train.add_subcommand("gpt", "A language model, from text or conversations");
  command
      .add_option("TEXT", self->text.paths, "Text files, tables, JSON Lines, or folders of them")
      ->required()
      ->take_all();
  self->text.add_options(command);
  command.add_option("--sample-prompt", self->sample_prompt, "What the samples go on from");
  command
      .add_option("--sample-tokens", self->sample_tokens,
                  "The length of the sample at each check; 0 is none")
      ->check(between(0, 1e5));
  self->model.add_to(command);
  self->options.add_to(command);
  command.callback([self] { self->run(); });
}

}  // namespace cli
