#include <charconv>
#include <format>

#include "fusegrad/error.h"
#include "fusegrad/gpt_network.h"
#include "fusegrad/table.h"

namespace fg {
namespace {

constexpr std::string_view config_prefix = "config.";

void for_each_field(auto& config, const auto& visit) {
  visit("layers", config.layers);
  visit("heads", config.heads);
  visit("width", config.width);
  visit("context", config.context);
  visit("vocab", config.vocab);
  visit("dropout", config.dropout);
  visit("positions", config.positions);
  visit("rotary_base", config.rotary_base);
  visit("norm", config.norm);
  visit("epsilon", config.epsilon);
  visit("activation", config.activation);
  visit("hidden", config.hidden);
  visit("key_heads", config.key_heads);
  visit("head_size", config.head_size);
  visit("qk_norm", config.qk_norm);
  visit("output_projection", config.output_projection);
  visit("tied_head", config.tied_head);
  visit("bias", config.bias);
  visit("lora_rank", config.lora_rank);
  visit("lora_scale", config.lora_scale);
}

// In the order of the values.
using Choices = std::vector<std::string_view>;
Choices choices_of(const std::same_as<bool> auto&) { return {"false", "true"}; }
Choices choices_of(Positions) { return {"learned", "rotary"}; }
Choices choices_of(nn::NormKind) { return {"layer", "rms"}; }
Choices choices_of(Activation) { return {"gelu", "gelu_tanh", "relu", "relu_squared", "swiglu"}; }

template <class Field>
void parse_field(std::string_view name, std::string_view text, Field& field) {
  std::string expected = std::integral<Field> ? "a whole number" : "a number";
  if constexpr (requires { choices_of(field); }) {
    expected = "one of";
    for (int value = 0; const std::string_view choice : choices_of(field)) {
      if (choice == text) return static_cast<void>(field = static_cast<Field>(value));
      expected += std::format("{} {}", value++ == 0 ? "" : ",", choice);
    }
  } else if constexpr (std::floating_point<Field>) {
    if (const std::optional<double> number = parse_number(text))
      return static_cast<void>(field = *number);
  } else {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), field);
    if (error == std::errc() && end == text.data() + text.size()) return;
  }
  throw InputError(std::format("a GPT's {} must be {}, not '{:.40}'", name, expected, text));
}

}  // namespace

GptConfig GptConfig::resolved() const {
  const auto require = [](std::string_view name, auto value, double least, double most) {
    if (!(static_cast<double>(value) >= least && static_cast<double>(value) <= most))
      throw InputError(
          std::format("a GPT's {} must be from {} to {}, not {}", name, least, most, value));
  };
  require("layers", layers, 1, 256);
  require("heads", heads, 1, 1024);
  require("width", width, 1, 1 << 14);
  require("context", context, 1, 1 << 20);
  require("vocabulary", vocab, 1, 1 << 21);
  require("hidden width", hidden, 0, 1 << 16);
  require("key heads", key_heads, 0, 1024);
  require("head size", head_size, 0, 1 << 14);
  require("rotary base", rotary_base, 1, 1e12);
  require("epsilon", epsilon, 0, 1);
  require("LoRA rank", lora_rank, 0, 1024);
  require("LoRA scale", lora_scale, 0, 1000);
  if (!(dropout >= 0 && dropout < 1))
    throw InputError(std::format("dropout must be in [0, 1), not {}", dropout));

  GptConfig whole = *this;
  if (hidden == 0)
    whole.hidden = activation == Activation::swiglu ? (width + 5) / 6 * 16 : 4 * width;
  if (key_heads == 0) whole.key_heads = heads;
  if (head_size == 0) whole.head_size = width / heads;
  return whole;
}

double GptConfig::training_flops() const {
  const GptConfig whole = resolved();
  const int64_t inner = heads * whole.head_size;
  const int64_t block =
      width * (inner * (output_projection ? 2 : 1) + 2 * whole.key_heads * whole.head_size +
               whole.hidden * (activation == Activation::swiglu ? 3 : 2));
  return 6 * static_cast<double>(context) *
         static_cast<double>(layers * (block + context * inner) + vocab * width);
}

Metadata GptConfig::metadata() const {
  Metadata metadata;
  for_each_field(*this, [&](const char* name, const auto& field) {
    std::string& text = metadata[std::string(config_prefix) + name];
    if constexpr (requires { choices_of(field); }) {
      text = choices_of(field).at(static_cast<size_t>(field));
    } else {
      text = std::format("{}", field);
    }
  });
  return metadata;
}

void GptConfig::set(std::string_view name, std::string_view value) {
  bool is_known = false;
  for_each_field(*this, [&](std::string_view own_name, auto& field) {
    if (own_name != name) return;
    parse_field(name, value, field);
    is_known = true;
  });
  if (!is_known) throw InputError(std::format("a GPT has no setting '{:.40}'", name));
}

GptConfig gpt_config(const ModelFile& file) {
  if (file.kind() == "adapter")
    file.refuse("it holds only an adapter; name its base model, and give it as --adapter");
  if (file.kind() != "gpt")
    file.refuse(std::format("it holds a model of the kind '{}', not a GPT", file.kind()));
  GptConfig config;
  for_each_field(config, [&](const char* name, auto& field) {
    const std::string& text = file.text(std::string(config_prefix) + name);
    file.blame([&] { parse_field(name, text, field); });
  });
  return config;
}

}  // namespace fg
