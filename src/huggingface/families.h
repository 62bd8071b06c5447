// The architectures of `transformers` that a GPT can be: their settings and their tensors' names.
#pragma once

#include "fusegrad/stored_gpt.h"
#include "io/json.h"

namespace fg::huggingface {

/// From a config.json. Throws InputError, naming what a GPT cannot be.
GptConfig read_config(const Json& json);
/// Throws InputError, naming what no architecture can express.
Json write_config(const GptConfig& config);

/// Where one of our weights lies.
struct Mapping {
  struct Part {
    std::string name;
    Shape shape;  // as we hold it
  };

  std::string ours;
  Shape shape;
  std::vector<Part> parts;  // end to end along the first axis
  bool is_transposed;
};

std::vector<Mapping> map_weights(const GptConfig& config, std::string_view model_type);
Array transposed(const Array& matrix);

}  // namespace fg::huggingface
