// What the commands for language models read: text, and the models themselves.
#pragma once

#include "options.h"

namespace cli {

struct TextInput {
  void add_options(CLI::App& command);
  /// Says which files it leaves out.
  fg::TextSource open() const;

  std::vector<std::filesystem::path> paths;
  fg::TextOptions options;
};

struct GptInput {
  void add_adapter_option(CLI::App& command);
  /// Whether it names a Hugging Face model, and not a model file.
  bool is_foreign() const;
  /// Shows the progress of a download.
  fg::StoredGpt open() const;

  std::string name;
  std::filesystem::path adapter;
};

inline constexpr const char* gpt_help = "A model file, a Hugging Face folder, or hf:OWNER/NAME";

// These say what has no token, and which conversations do not fit.
void note_unknown(const fg::Tokenizer& tokenizer, std::string_view unknown);
std::vector<int32_t> encode(const fg::Tokenizer& tokenizer, std::string_view text);
void note_omissions(const fg::Excerpts& excerpts);

}  // namespace cli
