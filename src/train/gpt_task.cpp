#include <format>

#include "fusegrad/losses.h"
#include "fusegrad/ranks.h"
#include "gpt_recipes.h"

namespace fg {
namespace {

/// Text must hold a window and its next token, and leave two tokens to validate on.
std::pair<Excerpts, Excerpts> split_corpus(const TokenCorpus& corpus, const GptPreset& preset) {
  const int64_t window = preset.window > 0 ? preset.window : preset.config.context;
  if (window > preset.config.context)
    throw InputError(
        std::format("the model's context is {}, so it cannot train on {} tokens at once",
                    preset.config.context, window));
  const Excerpts all(corpus, window);
  std::pair parts = all.split();
  if (corpus.holds_conversations() && all.size() < 2) {
    throw InputError(
        std::format("{} of {} conversations have a reply within a context of {}, but it takes 2; "
                    "give more of them or a larger --context",
                    all.size(), corpus.conversations().size(), window));
  }
  if (corpus.holds_conversations() || (parts.first.range().end > window && parts.second.size() > 0))
    return parts;
  throw InputError(
      std::format("the text has {} tokens, but a context of {} needs at least {}; give more text "
                  "or a smaller --context",
                  corpus.size(), window, std::max<int64_t>((window * 10 + 18) / 9, 11)));
}

TokenCorpus characters_of(std::string_view text) {
  return {TextSource::of_text(text), Tokenizer(text)};
}

}  // namespace

GptTask::GptTask(std::string_view text, const std::optional<GptPreset>& preset)
    : GptTask(characters_of(text), preset, std::nullopt) {}

GptTask::GptTask(const TokenCorpus& corpus, const std::optional<GptPreset>& preset, std::nullopt_t)
    : GptTask(corpus, preset ? *preset : suited_to(gpt_preset("tiny"), corpus)) {}

GptTask::GptTask(const TokenCorpus& corpus, const GptPreset& preset)
    : GptTask(split_corpus(corpus, preset), preset, {}, {}) {}

GptTask::GptTask(const TokenCorpus& corpus, const GptPreset& preset, std::optional<StoredGpt> base,
                 std::vector<std::string> only)
    : GptTask(split_corpus(corpus, preset), preset, std::move(base), std::move(only)) {}

GptTask::GptTask(std::pair<Excerpts, Excerpts> parts, const GptPreset& preset,
                 std::optional<StoredGpt> base, std::vector<std::string> only)
    : training_(std::move(parts.first)),
      validation_(std::move(parts.second)),
      defaults_(preset.run),
      recipe_(preset.recipe),
      optimizer_(preset.optimizer),
      window_(preset.window),
      longest_(training_.longest()),
      base_(base ? std::optional(merge_adapter(std::move(*base))) : std::nullopt),
      only_(std::move(only)),
      model_(preset.config, training_.corpus().tokenizer()) {
  const auto& parameters = model().parameters();
  for (const std::string& pattern : only_) {
    if (std::ranges::any_of(parameters,
                            [&](const auto& entry) { return matches(pattern, entry.first); }))
      continue;
    throw InputError(std::format("no weight fits the pattern '{}'; they have names such as {}",
                                 pattern, parameters[parameters.size() / 2].first));
  }
}

void GptTask::initialize(const Hyperparameters& run) const {
  steps_per_pass_.set(
      Array({}, {static_cast<float>(training_.size()) / static_cast<float>(run.batch)}));
  model().reset(run.seed);
  if (recipe_ == GptRecipe::modern) initialize_modern(model_.network(), run.seed);
  if (base_) base_->load_into(model_.network());
}

Metadata GptTask::description() const {
  Metadata description = model_.metadata();
  description.insert({{"data", training_.corpus().fingerprint()},
                      {"recipe", std::string(to_string(recipe_))},
                      {"recipe.optimizer", optimizer_},
                      {"recipe.window", std::to_string(window_)},
                      {"recipe.only", to_metadata(only_)}});
  return description;
}

Hyperparameters GptTask::defaults(std::optional<int64_t> batch) const {
  Hyperparameters run = defaults_;
  run.steps =
      std::min(run.steps, useful_steps(recipe_, training_.size(), batch.value_or(run.batch)));
  return run;
}

double GptTask::example_flops() const {
  GptConfig config = model_.network().config;
  config.context = longest_;
  return config.training_flops();
}

int64_t GptTask::enough_examples() const { return (int64_t{1} << 20) / validation_.longest(); }

Recipe GptTask::recipe(double lr, const Variable& steps) const {
  const Gpt& network = model_.network();
  Recipe recipe = gpt_recipe(recipe_, optimizer_, network, lr, {steps, steps_per_pass_});
  for (const auto& [name, parameter] : network.parameters()) {
    const bool is_chosen =
        only_.empty() || std::ranges::any_of(only_, [&](const std::string& pattern) {
          return matches(pattern, name);
        });
    if (!is_chosen || (network.config.lora_rank > 0 && !matches("*.lora_*", name)))
      recipe.options.frozen.push_back(name);
  }
  return recipe;
}

Tensor GptTask::loss(const Tensors& batch) const {
  const auto [loss, hits, targets] = model_.network().score(batch[0], batch[1]);
  capture("accuracy", hits / maximum(targets, 1));
  if (!training_.corpus().holds_conversations()) return loss / maximum(targets, 1);
  // Each rank has another number of targets.
  return loss / maximum(mean_over_ranks(targets), 1.0 / ranks().count);
}

TokenCorpus::Range GptTask::example(const Hyperparameters& run, int64_t number,
                                    Random& random) const {
  const int64_t window = training_.corpus().holds_conversations() ? 0 : longest_;
  const int64_t tokens = training_.range().end;
  if (window > 0 && recipe_ == GptRecipe::classic) {
    const int64_t first = random.below(tokens - window);
    return {first, first + window + 1};
  }
  // Each pass sees everything once, in a new order, and cuts text at new places.
  const auto [pass, position] = std::div(number, training_.size());
  Random order(run.seed, "pass", pass);
  const int64_t chosen = order.shuffled(position, training_.size());
  if (window == 0) return training_[chosen];
  const int64_t first = (chosen * window + order.below(window)) % (tokens - window);
  return {first, first + window + 1};
}

void GptTask::fill_batch(const Hyperparameters& run, int64_t step, std::vector<Array>& batch) {
  Random random(run.seed, "batch", step);
  picked_.resize(run.batch);
  int64_t longest = 0;
  for (int64_t row = 0; row < run.batch; ++row) {
    picked_[row] = example(run, step * run.batch + row, random);
    longest = std::max(longest, picked_[row].end - picked_[row].first - 1);
  }
  // Short conversations are padded to a half or a quarter of the longest, and no further.
  int64_t length = longest_;
  while (length > 32 && 3 * length > longest_ && (length + 1) / 2 >= longest)
    length = (length + 1) / 2;
  if (batch.empty() || batch[0].shape()[1] != length)
    batch.assign(2, Array({run.batch, length}, DType::i32));
  for (int64_t row = 0; row < run.batch; ++row)
    training_.corpus().fill(picked_[row], batch[0].ints().subspan(row * length, length),
                            batch[1].ints().subspan(row * length, length));
}

Job<Evaluation> GptTask::validate(const Device& device, int64_t most_examples) {
  model_.place_on(device);
  return model_.evaluate(validation_, most_examples);
}

std::vector<int32_t> GptTask::sample_prompt() const {
  const TokenCorpus& corpus = validation_.corpus();
  if (!corpus.holds_conversations()) return {};
  const int64_t first = validation_[0].first;
  return corpus.read({first, first + std::ranges::find(corpus.conversations(), first,
                                                       &TokenCorpus::Conversation::first)
                                         ->prompt});
}

}  // namespace fg
