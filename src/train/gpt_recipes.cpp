#include "gpt_recipes.h"

#include <bit>
#include <cmath>
#include <format>

namespace fg {
namespace {

constexpr std::array<GptPreset, 3> classic_presets = {{
    {"tiny",
     {.layers = 4, .heads = 4, .width = 128, .context = 64},
     {.steps = 2000, .batch = 12, .lr = 1e-3}},
    {"small",
     {.layers = 6, .heads = 6, .width = 384, .context = 256, .dropout = 0.2},
     {.steps = 5000, .batch = 64, .lr = 1e-3}},
    {"gpt2",
     {.layers = 12, .heads = 12, .width = 768, .context = 1024},
     {.steps = 5000, .batch = 16, .lr = 6e-4}},
}};

/// Weights forget at a rate that is set in passes over the data, and the more passes a run makes,
/// the faster. That keeps a model from learning a small corpus by heart, and leaves a large one
/// alone.
template <class Rule>
struct Forgetting {
  Rule rule;
  RunLength run;
  double lr = rule.lr;

  static constexpr Batching batching = Rule::batching;
  Tensor operator()(const Step& step) const {
    const Tensor for_each_pass = minimum(0.2 * run.steps / run.steps_per_pass, 2.5);
    const Tensor at_peak = minimum(for_each_pass / run.steps_per_pass, 0.06);
    return rule(step) - step.weight * (at_peak * step.lr / std::max(lr, 1e-30));
  }
};

/// A short rise, then level, then a straight fall to zero over the last four fifths.
Schedule trapezoid(const Variable& steps) {
  return [steps](const Tensor& step) {
    return minimum((step + 1) / clamp(steps / 50, 4, 100), 1) *
           clamp((1 - step / steps) / 0.8, 0, 1);
  };
}

/// So that even the slowest pair turns a good way within one context.
double rotary_base_for(int64_t context) {
  return std::clamp(std::pow(context, 2) / 64, 100.0, 1e6);
}

/// A context that holds most conversations, if the preset's would cut short more than half.
int64_t context_for(const TokenCorpus& corpus, int64_t context) {
  std::vector<int64_t> lengths;
  for (const TokenCorpus::Conversation& conversation : corpus.conversations())
    lengths.push_back(conversation.end - conversation.first);
  std::ranges::sort(lengths);
  if (lengths.empty() || lengths[lengths.size() / 2] <= context) return context;
  return std::max(
      context, std::min<int64_t>(
                   std::bit_ceil(static_cast<uint64_t>(lengths[lengths.size() * 9 / 10])), 1024));
}

}  // namespace

std::string_view to_string(GptRecipe recipe) {
  return std::array{"classic", "modern", "fine-tuning"}.at(static_cast<size_t>(recipe));
}

GptPreset gpt_preset(std::string_view name, GptRecipe recipe) {
  const auto found = std::ranges::find(classic_presets, name, &GptPreset::name);
  if (found == classic_presets.end())
    throw InputError(std::format("there is no preset '{}'; choose tiny, small or gpt2", name));
  GptPreset preset = *found;
  if (recipe == GptRecipe::classic) return preset;
  preset.recipe = GptRecipe::modern;
  preset.optimizer = "muon";
  preset.config.dropout = 0;
  preset.config.positions = Positions::rotary;
  preset.config.norm = nn::NormKind::rms;
  preset.config.activation = Activation::relu_squared;
  preset.config.qk_norm = true;
  preset.config.tied_head = false;
  preset.run.lr = name == "gpt2" ? 2e-3 : 3e-3;
  preset.config.rotary_base = rotary_base_for(preset.config.context);
  return preset;
}

GptPreset fine_tuning_preset(const GptConfig& base, int64_t lora_rank) {
  GptPreset preset{
      "", base, {}, GptRecipe::fine_tuning, "adamw", std::min<int64_t>(base.context, 256)};
  preset.config.lora_rank = lora_rank;
  const double lr =
      1e-3 * std::pow(128 / static_cast<double>(std::max<int64_t>(base.width, 128)), 1.5);
  preset.run = {.steps = 500,
                .batch = std::min<int64_t>(1024 / preset.window, 16),
                .lr = lora_rank > 0 ? std::min(15 * lr, 4e-3) : lr};
  return preset;
}

GptPreset suited_to(GptPreset preset, const TokenCorpus& corpus, bool keeps_context) {
  if (preset.recipe == GptRecipe::classic) return preset;
  if (preset.recipe == GptRecipe::fine_tuning) {
    if (!keeps_context)
      preset.window = std::min(context_for(corpus, preset.window), preset.config.context);
  } else {
    if (!keeps_context) preset.config.context = context_for(corpus, preset.config.context);
    preset.config.rotary_base = rotary_base_for(preset.config.context);
  }
  return preset;
}

int64_t useful_steps(GptRecipe recipe, int64_t examples, int64_t batch) {
  if (recipe == GptRecipe::classic) return std::numeric_limits<int64_t>::max();
  const int64_t passes = recipe == GptRecipe::fine_tuning ? 3 : 8;
  return std::max<int64_t>(passes * examples / batch, 100);
}

Recipe gpt_recipe(GptRecipe recipe, std::string_view optimizer, const Gpt& network, double lr,
                  const RunLength& run) {
  const bool is_modern = recipe == GptRecipe::modern;
  TrainingOptions options{
      .schedule = is_modern && optimizer == "muon"
                      ? trapezoid(run.steps)
                      : warmup_then_cosine(run.steps, recipe == GptRecipe::classic ? 0.1 : 0),
      .clip_norm = 1};
  if (optimizer == "adamw")
    return {
        AdamW{.lr = lr, .beta2 = 0.99, .weight_decay = recipe == GptRecipe::fine_tuning ? 0 : 0.1},
        options};
  if (optimizer == "adam") return {Adam{.lr = lr, .beta2 = 0.99}, options};
  if (optimizer == "sgd") return {SGD{.lr = 30 * lr, .momentum = 0.9, .nesterov = true}, options};
  if (optimizer != "muon")
    throw InputError(
        std::format("there is no optimiser '{:.40}'; choose muon, adamw, adam or sgd", optimizer));

  const auto adam = [&](double factor) { return Adam{.lr = factor * lr, .beta2 = 0.95}; };
  const Muon muon{.lr = 5 * lr, .momentum = 0.85, .weight_decay = 0, .quick = true};
  for (const auto& [name, parameter] : network.blocks[0].parameters()) {
    if (parameter.shape().rank() == 2)
      options.groups.push_back(
          {"blocks.*." + name, is_modern ? Optimizer(Forgetting<Muon>{muon, run}) : muon});
  }
  if (!is_modern) return {adam(1), options};

  // All that adds to the residual stream forgets alike. The next matrix can do what a gain does,
  // unless that is the embeddings again.
  const bool is_tied = network.config.tied_head;
  options.groups.push_back({"tokens.weight", Forgetting<Adam>{adam(is_tied ? 3 : 8), run}});
  options.groups.push_back({"norm.weight", adam(16)});
  options.frozen = {is_tied ? "blocks.*norm*.weight" : "*norm*.weight"};
  return {adam(1), options};
}

void initialize_modern(const Gpt& network, uint64_t seed) {
  for (const auto& [name, parameter] : network.parameters()) {
    const auto is = [&](std::string_view pattern) { return matches(pattern, name); };
    const double unit = 1 / std::sqrt(parameter.shape()[-1]);
    const Initializer initializer = is("*_norm.weight")            ? init::constant(1.35)
                                    : parameter.shape().rank() < 2 ? nullptr
                                    : is("*.out.weight") || is("*.down.weight") ? init::constant(0)
                                    : is("*.qkv.weight") ? init::normal(0.4 * unit)
                                    : is("blocks.*")     ? init::normal(0.6 * unit)
                                    : is("head.weight") || network.config.tied_head
                                        ? init::normal(unit)
                                        : init::normal(0.2);
    if (initializer) parameter.initialize(seed, initializer);
  }
}

}  // namespace fg
