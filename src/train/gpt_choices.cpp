// From what a user chooses to a GptTask.
#include <format>

#include "checkpoint.h"
#include "fusegrad/gpt_task.h"

namespace fg {
namespace {

GptRecipe recipe_named(std::string_view name) {
  for (const GptRecipe recipe : {GptRecipe::classic, GptRecipe::modern, GptRecipe::fine_tuning}) {
    if (to_string(recipe) == name) return recipe;
  }
  throw InputError(std::format("there is no recipe '{:.40}'; choose modern or classic", name));
}

Tokenizer new_tokenizer(const GptChoices& choices, const TextSource& source) {
  const std::string kind = choices.tokenizer.value_or(choices.vocab ? "bpe" : "char");
  if (kind == "bpe")
    return Tokenizer::train_bpe(source, choices.vocab.value_or(choices.preset == "gpt2"    ? 32768
                                                               : choices.preset == "small" ? 4096
                                                                                           : 1024));
  if (choices.vocab)
    throw InputError("--vocab is the size of a BPE tokenizer; use it with --tokenizer bpe");
  return kind == "char" ? Tokenizer::of_characters(source)
                        : Tokenizer::open(kind).fit_for(source.kind());
}

/// A fine-tuned model keeps its context, and `--context` is how much of it training uses.
void apply_settings(const GptChoices& choices, GptPreset& preset) {
  const int64_t context = preset.config.context;
  for (const auto& [name, value] : choices.settings) preset.config.set(name, value);
  if (preset.recipe == GptRecipe::fine_tuning && choices.settings.contains("context")) {
    GptConfig(preset.config).resolved();
    preset.window = std::exchange(preset.config.context, context);
  }
  preset.config.recompute = choices.recompute;
  if (choices.optimizer) preset.optimizer = *choices.optimizer;
}

std::unique_ptr<GptTask> fresh_task(const GptChoices& choices, const TextSource& source) {
  if (choices.settings.contains("lora_rank"))
    throw InputError("--lora adapts a trained model; name it with --from");
  const TokenCorpus corpus(source, new_tokenizer(choices, source));
  GptPreset preset =
      gpt_preset(choices.preset.value_or("tiny"), recipe_named(choices.recipe.value_or("modern")));
  apply_settings(choices, preset);
  preset = suited_to(preset, corpus, choices.settings.contains("context") || choices.preset);
  apply_settings(choices, preset);  // which also win over what suits
  return std::make_unique<GptTask>(corpus, preset, std::nullopt, choices.only);
}

std::unique_ptr<GptTask> fine_tuning_task(const GptChoices& choices, const TextSource& source) {
  if (choices.preset || choices.recipe || choices.tokenizer || choices.vocab)
    throw InputError("a model that is fine-tuned keeps its preset, its recipe and its tokenizer");
  StoredGpt base = merge_adapter(choices.base());
  base = with_tokenizer(base, base.tokenizer.fit_for(source.kind()));
  const Metadata own = base.config.metadata();
  GptConfig asked = base.config;
  for (const auto& [name, value] : choices.settings) {
    asked.set(name, value);
    const bool is_free = name == "context" || name == "dropout" || name == "lora_rank";
    if (const std::string key = "config." + name;
        !is_free && asked.metadata().at(key) != own.at(key))
      throw InputError(std::format("the base model has {} = {}, which fine-tuning cannot change",
                                   name, own.at(key)));
  }
  const TokenCorpus corpus(source, base.tokenizer);
  GptPreset preset = suited_to(fine_tuning_preset(base.config, asked.lora_rank), corpus);
  apply_settings(choices, preset);
  return std::make_unique<GptTask>(corpus, preset, base, choices.only);
}

std::unique_ptr<GptTask> resumed_task(const GptChoices& choices, const TextSource& source,
                                      const ModelFile& earlier) {
  GptPreset preset{"",
                   gpt_config(earlier),
                   stored_hyperparameters(earlier),
                   recipe_named(choices.recipe.value_or(earlier.text("recipe"))),
                   earlier.text("recipe.optimizer"),
                   earlier.integer("recipe.window")};
  if (choices.base) {
    GptConfig base = choices.base().config;
    // Fine-tuning may have changed these.
    base.vocab = preset.config.vocab;
    base.dropout = preset.config.dropout;
    base.lora_rank = preset.config.lora_rank;
    base.lora_scale = preset.config.lora_scale;
    require_same(earlier, base.metadata());
  }
  if (choices.preset) {
    const GptConfig sizes = gpt_preset(*choices.preset).config;
    for (const auto size : {&GptConfig::layers, &GptConfig::heads, &GptConfig::width})
      preset.config.*size = sizes.*size;
  }
  apply_settings(choices, preset);
  const TokenCorpus corpus(source, choices.tokenizer || choices.vocab
                                       ? new_tokenizer(choices, source)
                                       : Tokenizer(earlier).fit_for(source.kind()));
  return std::make_unique<GptTask>(
      corpus, preset, std::nullopt,
      choices.only.empty() ? earlier.list("recipe.only") : choices.only);
}

}  // namespace

std::unique_ptr<GptTask> make_gpt_task(const GptChoices& choices, const TextSource& source,
                                       const std::optional<ModelFile>& earlier) {
  for (const auto& [name, value] : choices.settings)
    GptConfig().set(name, value);  // before the long reading
  if (earlier) return resumed_task(choices, source, *earlier);
  return choices.base ? fine_tuning_task(choices, source) : fresh_task(choices, source);
}

}  // namespace fg
