#include "text_input.h"

#include <format>

#include "output.h"
#include "progress.h"

namespace cli {

void TextInput::add_options(CLI::App& command) {
  CLI::Option* column =
      command.add_option("--text", options.column, "The column of a table that holds the texts");
  command.add_flag("--plain", options.plain, "Read tables and JSON Lines as plain text too")
      ->excludes(column);
}

fg::TextSource TextInput::open() const {
  fg::TextSource source(paths, options);
  if (const size_t skipped = source.skipped().size(); skipped > 0) {
    note(std::format("left out {}{}: not UTF-8 text", source.skipped().front().string(),
                     skipped > 1 ? std::format(" and {} more", skipped - 1) : ""));
  }
  return source;
}

void GptInput::add_adapter_option(CLI::App& command) {
  command.add_option("--adapter", adapter, "A LoRA adapter to attach to the model");
}

bool GptInput::is_foreign() const {
  std::error_code absent;
  return name.starts_with("hf:") || std::filesystem::is_directory(name, absent);
}

fg::StoredGpt GptInput::open() const {
  ProgressDisplay display;
  const fg::StoredGpt model =
      fg::open_gpt(name, [&](const fg::Download& download) { display.show(download); });
  return adapter.empty() ? model : fg::attach_adapter(model, fg::ModelFile(adapter));
}

void note_unknown(const fg::Tokenizer& tokenizer, std::string_view unknown) {
  if (unknown.empty()) return;
  note(std::format(
      "{} that the model never saw: {:.60}",
      tokenizer.kind() == "words" ? "put <unk> for the words" : "left out the characters",
      unknown));
}

std::vector<int32_t> encode(const fg::Tokenizer& tokenizer, std::string_view text) {
  fg::Tokenizer::Encoded encoded = tokenizer.encode_prompt(text);
  note_unknown(tokenizer, encoded.unknown);
  return std::move(encoded.ids);
}

void note_omissions(const fg::Excerpts& excerpts) {
  note_unknown(excerpts.corpus().tokenizer(), excerpts.corpus().unknown());
  const std::string all = with_commas(std::ssize(excerpts.corpus().conversations()));
  if (excerpts.skipped > 0)
    note(std::format(
        "skipped {} of {} conversations: the prompt fills the context, or there is no reply",
        with_commas(excerpts.skipped), all));
  if (excerpts.cut > 0)
    note(
        std::format("{} of {} conversations are longer than the context, and count only up to it; "
                    "see --context",
                    with_commas(excerpts.cut), all));
}

}  // namespace cli
