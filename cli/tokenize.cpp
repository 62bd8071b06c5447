// `tokenize` and `train tokenizer`.
#include <format>
#include <iostream>

#include "commands.h"
#include "output.h"
#include "process.h"
#include "text_input.h"

namespace cli {
namespace {

struct TokenizeCommand {
  GptInput input;
  std::vector<std::string> texts;
  std::filesystem::path file;
  bool counts = false;
  bool json = false;

  fg::Tokenizer tokenizer() const {
    const std::filesystem::path extension = std::filesystem::path(input.name).extension();
    return extension == ".json" || extension == ".txt" ? fg::Tokenizer::open(input.name)
                                                       : input.open().tokenizer;
  }

  void run() {
    const fg::Tokenizer chosen = tokenizer();
    if (texts.empty()) texts.push_back(fg::read_text({file.empty() ? "/dev/stdin" : file}).text);
    std::vector<std::vector<int32_t>> all;
    size_t tokens = 0;
    const Clock::time_point start = Clock::now();
    for (const std::string& text : texts) tokens += all.emplace_back(encode(chosen, text)).size();
    Json result{{"tokens", tokens}, {"seconds", seconds_since(start)}};
    if (!counts && json) result["ids"] = all;
    if (json) return print_json(result);
    for (const std::vector<int32_t>& ids : all)
      std::cout << (counts ? std::to_string(ids.size()) : CLI::detail::join(ids, " ")) << '\n';
  }
};

struct TrainTokenizerCommand {
  TextInput text;
  std::filesystem::path out;
  int64_t vocab = 4096;
  bool force = false;
  bool json = false;

  void run() const {
    if (!join_ranks()) return;
    const fg::FileClaim claim = fg::claim_file(out);
    require_free(out, force, text.paths);
    const fg::Tokenizer tokenizer = fg::Tokenizer::train_bpe(text.open(), vocab);
    fg::write_text(out, tokenizer.to_json());
    if (json) return print_json({{"vocab", tokenizer.size()}, {"seconds", seconds_since_start()}});
    std::cout << std::format("{}: {} tokens in {}\n", out.string(), with_commas(tokenizer.size()),
                             duration_text(seconds_since_start()));
  }
};

}  // namespace

void add_tokenize(CLI::App& app) {
  const auto self = std::make_shared<TokenizeCommand>();
  CLI::App& command = *app.add_subcommand("tokenize", "Print the token ids of texts");
  command.add_option("MODEL", self->input.name, "A GPT, a tokenizer.json or a word list (.txt)")
      ->required();
  CLI::Option* texts = command.add_option("TEXT", self->texts, "Each gives one line")->take_all();
  command.add_option("--file", self->file, "One text; by default, standard input")->excludes(texts);
  command.add_flag("--count", self->counts, "Give only the number of tokens");
  add_json_flag(command, self->json);
  command.callback([self] { self->run(); });
}

void add_train_tokenizer(CLI::App& train) {
  const auto self = std::make_shared<TrainTokenizerCommand>();
  CLI::App& command = *train.add_subcommand("tokenizer", "Byte-level BPE, as a tokenizer.json");
  command.add_option("TEXT", self->text.paths, "As for `train gpt`")->required()->take_all();
  self->text.add_options(command);
  command.add_option("--out", self->out, "The file to write")->required();
  command.add_option("--vocab", self->vocab, "The number of tokens")->capture_default_str();
  command.add_flag("--force", self->force, "Replace the file");
  add_json_flag(command, self->json);
  command.callback([self] { self->run(); });
}

}  // namespace cli
