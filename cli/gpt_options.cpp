#include "gpt_options.h"

#include <format>

namespace cli {
namespace {

fg::GptRecipe recipe_named(std::string_view name) {
  return name == "classic"  ? fg::GptRecipe::classic
         : name == "modern" ? fg::GptRecipe::modern
                            : fg::GptRecipe::fine_tuning;
}

fg::Tokenizer new_tokenizer(const GptOptions& options, const fg::TextSource& source) {
  const std::string kind = options.tokenizer.value_or(options.vocab ? "bpe" : "char");
  if (kind == "bpe")
    return fg::Tokenizer::train_bpe(source,
                                    options.vocab.value_or(options.preset == "gpt2"    ? 32768
                                                           : options.preset == "small" ? 4096
                                                                                       : 1024));
  if (options.vocab)
    throw fg::InputError("--vocab is the size of a BPE tokenizer; use it with --tokenizer bpe");
  return kind == "char" ? fg::Tokenizer::of_characters(source)
                        : fg::Tokenizer::open(kind).fit_for(source.kind());
}

/// A fine-tuned model keeps its context, and `--context` is how much of it training uses.
void apply_settings(const GptOptions& options, fg::GptPreset& preset) {
  const int64_t context = preset.config.context;
  for (const auto& [name, value] : options.settings) preset.config.set(name, value);
  if (preset.recipe == fg::GptRecipe::fine_tuning && options.settings.contains("context")) {
    fg::GptConfig(preset.config).resolved();
    preset.window = std::exchange(preset.config.context, context);
  }
  preset.config.recompute = options.recompute;
  if (options.optimizer) preset.optimizer = *options.optimizer;
}

std::unique_ptr<fg::GptTask> fresh_task(const GptOptions& options, const fg::TextSource& source) {
  if (options.settings.contains("lora_rank"))
    throw fg::InputError("--lora adapts a trained model; name it with --from");
  const fg::TokenCorpus corpus(source, new_tokenizer(options, source));
  fg::GptPreset preset = fg::gpt_preset(options.preset.value_or("tiny"),
                                        recipe_named(options.recipe.value_or("modern")));
  apply_settings(options, preset);
  preset = fg::suited_to(preset, corpus, options.settings.contains("context") || options.preset);
  return std::make_unique<fg::GptTask>(corpus, preset, std::nullopt, options.only);
}

std::unique_ptr<fg::GptTask> fine_tuning_task(const GptOptions& options,
                                              const fg::TextSource& source) {
  fg::StoredGpt base = fg::merge_adapter(options.base.open());
  base = fg::with_tokenizer(base, base.tokenizer.fit_for(source.kind()));
  const fg::Metadata own = base.config.metadata();
  fg::GptConfig asked = base.config;
  for (const auto& [name, value] : options.settings) {
    asked.set(name, value);
    const bool is_free = name == "context" || name == "dropout" || name == "lora_rank";
    if (const std::string key = "config." + name;
        !is_free && asked.metadata().at(key) != own.at(key))
      throw fg::InputError(std::format("{} has {} = {}, which fine-tuning cannot change",
                                       options.base.name, name, own.at(key)));
  }
  const fg::TokenCorpus corpus(source, base.tokenizer);
  fg::GptPreset preset =
      fg::suited_to(fg::fine_tuning_preset(base.config, asked.lora_rank), corpus);
  apply_settings(options, preset);
  return std::make_unique<fg::GptTask>(corpus, preset, base, options.only);
}

std::unique_ptr<fg::GptTask> resumed_task(const GptOptions& options, const fg::TextSource& source,
                                          const fg::ModelFile& earlier) {
  fg::GptPreset preset{"",
                       fg::gpt_config(earlier),
                       fg::stored_hyperparameters(earlier),
                       recipe_named(options.recipe.value_or(earlier.text("recipe"))),
                       earlier.text("recipe.optimizer"),
                       earlier.integer("recipe.window")};
  if (options.preset) {
    const fg::GptConfig sizes = fg::gpt_preset(*options.preset).config;
    for (const auto size : {&fg::GptConfig::layers, &fg::GptConfig::heads, &fg::GptConfig::width})
      preset.config.*size = sizes.*size;
  }
  apply_settings(options, preset);
  const fg::TokenCorpus corpus(source, options.tokenizer || options.vocab
                                           ? new_tokenizer(options, source)
                                           : fg::Tokenizer(earlier).fit_for(source.kind()));
  return std::make_unique<fg::GptTask>(
      corpus, preset, std::nullopt,
      options.only.empty() ? earlier.list("recipe.only") : options.only);
}

}  // namespace

std::unique_ptr<fg::GptTask> GptOptions::make_task(
    const TextInput& text, const std::optional<fg::ModelFile>& earlier) const {
  for (const auto& [name, value] : settings)
    fg::GptConfig().set(name, value);  // before the long reading
  const fg::TextSource source = text.open();
  if (earlier) return resumed_task(*this, source, *earlier);
  return base.name.empty() ? fresh_task(*this, source) : fine_tuning_task(*this, source);
}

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
  CLI::Option* from = group->add_option("--from", base.name, gpt_help);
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
