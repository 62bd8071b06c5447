// `generate` and `chat`.
#include <unistd.h>

#include <format>
#include <iostream>
#include <random>

#include "commands.h"
#include "output.h"
#include "process.h"
#include "text_input.h"

namespace cli {
namespace {

/// What both commands have.
struct Writing {
  void add_to(CLI::App& command) {
    command.add_option("MODEL", input.name, gpt_help)->required();
    input.add_adapter_option(command);
    fg::Sampling& sampling = options.sampling;
    command.add_option("--tokens", options.tokens, "The most to write")
        ->check(between(0, 1e8))
        ->capture_default_str();
    command
        .add_option("--temperature", sampling.temperature,
                    "0 takes the likeliest token; more is bolder")
        ->check(between(0, 1000))
        ->capture_default_str();
    command
        .add_option("--top-k", sampling.top_k, "Draw only from this many of the likeliest tokens")
        ->check(between(0, 1e9));
    command
        .add_option("--top-p", sampling.top_p,
                    "Draw only from the likeliest tokens that add up to this")
        ->check(between(1e-9, 1));
    command.add_option("--stop", options.stop, "End before this text; may be given several times")
        ->allow_extra_args(false)
        ->take_all();
    compute.add_to(command);
  }

  fg::Device place(fg::LanguageModel& model, double tokens) {
    // One token at a time, the CPU waits for its memory, and does a tenth of its usual work.
    const fg::GptConfig& config = model.network().config;
    const fg::Device device = compute.open_device(10 * tokens * config.training_flops() / 3 /
                                                  static_cast<double>(config.context));
    model.place_on(device);
    options.seed = compute.seed.value_or(std::random_device()());
    return device;
  }

  GptInput input;
  fg::GenerateOptions options;
  ComputeOptions compute;
};

struct GenerateCommand : Writing {
  std::string prompt;
  std::filesystem::path prompt_file;
  int64_t samples = 1;

  std::vector<std::string> prompts() const {
    std::vector<std::string> lines{prompt};
    if (!prompt_file.empty()) {
      lines = CLI::detail::split(fg::read_text({prompt_file}).text, '\n');
      std::erase(lines, "");
      if (lines.empty())
        throw fg::InputError(std::format("{} holds no prompt", prompt_file.string()));
    }
    std::vector<std::string> all;
    for (const std::string& line : lines) all.insert(all.end(), samples, line);
    return all;
  }

  static Json as_json(const fg::Completion& completion) {
    Json json{{"text", completion.text},
              {"ids", completion.ids},
              {"ending", std::array{"length", "special_token", "stop_string", "cancelled"}.at(
                             completion.ending)}};
    if (!completion.probabilities.empty()) json["probabilities"] = completion.probabilities;
    return json;
  }

  void run() {
    const std::vector<std::string> texts = prompts();
    fg::LanguageModel model(input.open());
    std::vector<std::vector<int32_t>> ids;
    ids.reserve(texts.size());
    for (const std::string& text : texts) ids.push_back(encode(model.tokenizer(), text));
    const fg::Device device =
        place(model, static_cast<double>(options.tokens) * static_cast<double>(ids.size()));

    // By each prompt's second token, reading it and compiling are over.
    const bool streams = !compute.json && texts.size() == 1;
    const size_t untimed = 2 * std::min<size_t>(texts.size(), 24);
    size_t tokens = 0;
    Clock::time_point start = Clock::now();
    options.on_text = [&](std::string_view piece) {
      if (++tokens == untimed) start = Clock::now();
      return !streams || static_cast<bool>(std::cout << piece << std::flush);
    };
    if (streams) std::cout << texts[0];
    const Clock::time_point begun = start;
    const std::vector<fg::Completion> completions = model.complete(std::move(ids), options).get();
    const double rate = tokens > untimed
                            ? static_cast<double>(tokens - untimed) / seconds_since(start)
                            : static_cast<double>(tokens) / seconds_since(begun);

    for (size_t i = 0; !compute.json && i < texts.size(); ++i)
      std::cout << (streams ? "" : (i > 0 ? "\n" : "") + texts[i] + completions[i].text) << '\n';
    if (!compute.json) return;
    Json result = as_json(completions[0]);
    result.update({{"tokens_per_second", rate}, {"device", device.info().name}});
    for (size_t i = 0; texts.size() > 1 && i < texts.size(); ++i)
      result["completions"].push_back(as_json(completions[i]));
    print_json(result);
  }
};

struct ChatCommand : Writing {
  std::optional<std::string> system;

  void run() {
    fg::LanguageModel model(input.open());
    place(model, 10 * static_cast<double>(options.tokens));
    if (!model.tokenizer().has_chat_roles())
      note("this model was not trained on conversations, so it is shown a plain transcript");
    const bool is_terminal = isatty(STDIN_FILENO) != 0;
    if (is_terminal) note("/reset starts again, and Ctrl-D ends");
    options.on_text = [&](std::string_view piece) {
      return compute.json || static_cast<bool>(std::cout << piece << std::flush);
    };

    fg::Chat chat(model);
    if (system) chat.messages.push_back({fg::Role::system, *system});
    for (std::string line;
         (std::cerr << (is_terminal ? "> " : "")), std::getline(std::cin, line);) {
      const std::string message(fg::trimmed(line));
      if (message == "/reset") chat.messages.resize(system ? 1 : 0);
      if (message == "/reset" || message.empty()) continue;
      note_unknown(model.tokenizer(), model.tokenizer().encode(message).unknown);
      chat.reply(message, options).get();
      ++options.seed;
      if (!compute.json) std::cout << '\n' << std::flush;
    }
    if (!compute.json) return;
    Json messages = Json::array();
    for (const auto& [role, content] : chat.messages)
      messages.push_back(
          {{"role", std::array{"system", "user", "assistant"}.at(static_cast<size_t>(role))},
           {"content", content}});
    print_json({{"messages", messages}});
  }
};

}  // namespace

void add_generate(CLI::App& app) {
  const auto self = std::make_shared<GenerateCommand>();
  CLI::App& command = *app.add_subcommand("generate", "Write text with a GPT");
  CLI::Option* prompt = command.add_option("--prompt", self->prompt, "The text to go on from");
  command
      .add_option("--prompts", self->prompt_file,
                  "A file with a prompt in each line, for one batch")
      ->excludes(prompt);
  command.add_option("--samples", self->samples, "How many texts to write for each prompt")
      ->check(between(1, 1e4));
  command.add_flag("!--ignore-end", self->options.stops_at_special, "Go on past the end of a text");
  command.add_flag("!--no-cache", self->options.cached, "Compute the whole window for each token");
  command.add_flag("--probabilities", self->options.with_probabilities,
                   "With --json, give each token's");
  self->add_to(command);
  command.callback([self] { self->run(); });
}

void add_chat(CLI::App& app) {
  const auto self = std::make_shared<ChatCommand>();
  CLI::App& command =
      *app.add_subcommand("chat", "Talk with a GPT: each line of input is a message");
  command.add_option("--system", self->system, "What the model is told first");
  self->add_to(command);
  command.callback([self] { self->run(); });
}

}  // namespace cli
