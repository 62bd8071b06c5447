// The options of `train gpt` that say what model to make.
#pragma once

#include "text_input.h"

namespace cli {

struct GptOptions : fg::GptChoices {
  void add_to(CLI::App& command);

  GptInput base_model;
};

}  // namespace cli
