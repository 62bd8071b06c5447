#include "fusegrad/gpt_task.h"

#include <format>

#include "fusegrad/error.h"
#include "fusegrad/losses.h"

namespace fg {
namespace {

constexpr std::array<GptPreset, 3> presets = {{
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

/// The first 90%. They must hold a window and its next token, and leave two tokens to validate on.
int64_t training_share(int64_t tokens, int64_t context) {
  const int64_t share = tokens * 9 / 10;
  if (share > context && tokens - share >= 2) return share;
  throw InputError(std::format(
      "the text has {} tokens, but a context of {} needs at least {}; give more text or a smaller "
      "--context",
      tokens, context, std::max<int64_t>((std::min<int64_t>(context, 1 << 30) * 10 + 18) / 9, 11)));
}

}  // namespace

const GptPreset& gpt_preset(std::string_view name) {
  const auto* found = std::ranges::find(presets, name, &GptPreset::name);
  if (found == presets.end())
    throw InputError(std::format("there is no preset '{}'; choose tiny, small or gpt2", name));
  return *found;
}

GptTask::GptTask(std::string_view text, const GptPreset& preset)
    : GptTask(text, preset, Tokenizer(text)) {}

GptTask::GptTask(std::string_view text, const GptPreset& preset, const Tokenizer& tokenizer)
    : ids_(tokenizer.encode(text).ids),
      training_tokens_(training_share(tokens(), preset.config.context)),
      fingerprint_(std::format("{} tokens, checksum {:08x}", tokens(),
                               checksum(std::as_bytes(std::span(text))))),
      defaults_(preset.run),
      model_(preset.config, tokenizer) {}

Metadata GptTask::description() const {
  Metadata description = model_.metadata();
  description["data"] = fingerprint_;
  description["recipe"] = "classic";
  return description;
}

int64_t GptTask::validation_examples() const {
  return (tokens() - training_tokens_) / model_.network().config.context + 1;
}

Recipe GptTask::recipe(double lr, const Variable& steps) const {
  return {AdamW{.lr = lr, .beta2 = 0.99, .weight_decay = 0.1},
          {.schedule = warmup_then_cosine(steps, 0.1), .clip_norm = 1}};
}

Tensor GptTask::loss(const Tensors& batch) const {
  return cross_entropy(model_.network()(batch[0]), batch[1]);
}

void GptTask::fill_batch(const Hyperparameters& run, int64_t step, std::vector<Array>& batch) {
  const int64_t context = model_.network().config.context;
  if (batch.empty()) batch.assign(2, Array({run.batch, context}, DType::i32));
  Random random(run.seed, "batch", step);
  for (int64_t row = 0; row < run.batch; ++row) {
    const int64_t start = random.below(training_tokens_ - context);
    for (const int shift : {0, 1})
      std::copy_n(&ids_[start + shift], context, &batch[shift].ints()[row * context]);
  }
}

Job<Evaluation> GptTask::validate(const Device& device, int64_t most_examples) {
  model_.place_on(device);
  return model_.evaluate(std::span(ids_).subspan(training_tokens_), most_examples);
}

}  // namespace fg
