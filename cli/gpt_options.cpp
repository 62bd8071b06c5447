#include "gpt_options.h"

namespace cli {

void GptOptions::add_to(CLI::App& command) {
  CLI::App* group = command.add_option_group("Model");
  const auto add_setting = [&](const char* option, const std::string& name, const char* type,
                               const char* help) {
    return group
        ->add_option_function<std::string>(
            option, [this, name](const std::string& value) { settings[name] = value; }, help)
        ->type_name(type);
  };
  const auto add_switch = [&](const char* options, const std::string& name, const char* help) {
    group->add_flag_function(
        options, [this, name](int64_t count) { settings[name] = count > 0 ? "true" : "false"; },
        help);
  };
  const std::array fresh_only{
      group->add_option("--preset", preset, "The sizes, and the defaults that suit them")
          ->check(CLI::IsMember({"tiny", "small", "gpt2"}))
          ->default_str("tiny"),
      group->add_option("--recipe", recipe, "The architecture and the optimiser")
          ->check(CLI::IsMember({"modern", "classic"}))
          ->default_str("modern"),
      group->add_option("--tokenizer", tokenizer, "char, bpe, a tokenizer.json or a word list")
          ->default_str("char"),
      group->add_option("--vocab", vocab, "For BPE: the number of tokens")};
  add_setting("--layers", "layers", "N", "Transformer blocks");
  add_setting("--heads", "heads", "N", "Attention heads");
  add_setting("--width", "width", "N", "Numbers for each token");
  add_setting("--context", "context", "N", "Tokens that it sees at once");
  add_setting("--dropout", "dropout", "X", "The share of activations that training drops");
  group->add_option("--optimizer", optimizer, "By default the recipe's")
      ->check(CLI::IsMember({"muon", "adamw", "adam", "sgd"}));
  group->add_flag("--recompute", recompute, "Compute each block twice, to save memory");

  group = command.add_option_group("Architecture", "By default the recipe's");
  add_setting("--positions", "positions", "learned|rotary", "");
  add_setting("--norm", "norm", "layer|rms", "");
  add_setting("--activation", "activation", "NAME",
              "gelu, gelu_tanh, relu, relu_squared or swiglu");
  add_setting("--hidden", "hidden", "N", "The width of the feed-forward layer");
  add_setting("--key-heads", "key_heads", "N", "Heads for keys and values, which the others share");
  add_setting("--head-size", "head_size", "N", "By default the width over the heads");
  add_switch("--qk-norm,!--no-qk-norm", "qk_norm", "Normalise queries and keys");
  add_switch("--output-projection,!--no-output-projection", "output_projection", "After attention");
  add_switch("--tied-head,!--separate-head", "tied_head", "Whether the head shares the embeddings");
  add_switch("--bias,!--no-bias", "bias", "In the blocks and the norms");

  group = command.add_option_group("Fine-tuning");
  CLI::Option* from =
      group->add_option("--from", base_model.name, gpt_help)->each([this](const std::string&) {
        base = [this] { return base_model.open(); };
      });
  for (CLI::Option* option : fresh_only) from->excludes(option);
  add_setting("--lora", "lora_rank", "RANK",
              "Train adapters of this rank, and leave the weights alone")
      ->check(between(1, 1024));
  group->add_option("--only", only, "Train just the weights that fit a pattern, as in 'blocks.3.*'")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->take_all();
}

}  // namespace cli
