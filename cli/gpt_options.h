// The options of `train gpt` that say what model to make, and what they come to.
#pragma once

#include "text_input.h"

namespace cli {

struct GptOptions {
  void add_to(CLI::App& command);
  /// Reads the text. What is not given comes from `earlier`, from the base model or from the
  /// preset.
  std::unique_ptr<fg::GptTask> make_task(const TextInput& text,
                                         const std::optional<fg::ModelFile>& earlier) const;

  std::optional<std::string> preset, recipe, optimizer, tokenizer;
  std::optional<int64_t> vocab;
  std::map<std::string, std::string> settings;  // of GptConfig
  bool recompute = false;
  GptInput base;
  std::vector<std::string> only;
};

}  // namespace cli
