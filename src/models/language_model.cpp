#include <format>

#include "fusegrad/error.h"
#include "fusegrad/gpt.h"
#include "fusegrad/losses.h"

namespace fg {
namespace {

constexpr std::array<std::pair<const char*, int64_t GptConfig::*>, 5> stored_sizes = {{
    {"config.layers", &GptConfig::layers},
    {"config.heads", &GptConfig::heads},
    {"config.width", &GptConfig::width},
    {"config.context", &GptConfig::context},
    {"config.vocab", &GptConfig::vocab},
}};

GptConfig with_vocab(GptConfig config, int64_t vocab) {
  config.vocab = vocab;
  return config;
}

Gpt network_for(const ModelFile& file) {
  const GptConfig config = gpt_config(file);
  try {
    return Gpt(config);
  } catch (const InputError& fault) {
    file.refuse(fault.what());
  }
}

Tokenizer tokenizer_for(const ModelFile& file) {
  const int64_t vocab = gpt_config(file).vocab;
  Tokenizer tokenizer(file);
  if (tokenizer.size() != vocab)
    file.refuse(
        std::format("its tokenizer has {} tokens, but its network {}", tokenizer.size(), vocab));
  return tokenizer;
}

}  // namespace

GptConfig gpt_config(const ModelFile& file) {
  if (file.kind() != "gpt")
    file.refuse(std::format("it holds a model of the kind '{}', not a GPT", file.kind()));
  GptConfig config{.dropout = file.number("config.dropout")};
  for (const auto& [key, size] : stored_sizes) config.*size = file.integer(key);
  return config;
}

LanguageModel::LanguageModel(const GptConfig& config, Tokenizer tokenizer)
    : tokenizer_(std::move(tokenizer)), network_(with_vocab(config, tokenizer_.size())) {}

LanguageModel::LanguageModel(const ModelFile& file)
    : tokenizer_(tokenizer_for(file)), network_(network_for(file)) {
  load(network_, file);
}

Metadata LanguageModel::metadata() const {
  Metadata metadata = tokenizer_.metadata();
  metadata["kind"] = "gpt";
  metadata["config.dropout"] = std::format("{}", network_.config.dropout);
  for (const auto& [key, size] : stored_sizes)
    metadata[key] = std::to_string(network_.config.*size);
  return metadata;
}

Job<std::vector<int32_t>> LanguageModel::generate(std::vector<int32_t> prompt,
                                                  GenerateOptions options) {
  if (!next_logits_) {
    // No position sees a later one, so one compiled length serves every prompt.
    next_logits_ = compile(
        [this](const Tensor& window, const Tensor& last) {
          return network_.head(
              embedding(reshape(network_.hidden(window), {window.size(1), -1}), last));
        },
        {.device = device_});
  }
  std::vector<int32_t> ids = prompt.empty() ? tokenizer_.encode("\n").ids : std::move(prompt);
  if (ids.empty()) ids.push_back(0);
  const int64_t given = std::ssize(ids);
  Random random(options.seed, "generate");
  Array window({1, network_.config.context}, DType::i32);
  Array last({}, DType::i32);
  while (std::ssize(ids) - given < options.tokens) {
    const std::span<const int32_t> seen =
        std::span(ids).last(std::min<size_t>(ids.size(), window.size()));
    std::ranges::copy(seen, window.ints().begin());
    last.ints()[0] = static_cast<int32_t>(seen.size()) - 1;
    const Result logits = co_await (*next_logits_)(window, last);
    ids.push_back(sample(logits.array().floats(), options.sampling, random));
    if (options.on_text && !options.on_text(tokenizer_.decode(std::span(ids).last(1)))) break;
  }
  co_return std::vector(ids.begin() + given, ids.end());
}

Job<Evaluation> LanguageModel::evaluate(std::span<const int32_t> ids, int64_t most_windows) {
  const GptConfig& config = network_.config;
  const int64_t predicted = std::ssize(ids) - 1;
  if (predicted < 1)
    throw InputError(
        std::format("the text has {} tokens, but it takes 2 to predict one", ids.size()));
  if (!score_) {
    score_ = compile(
        [this](const Tensor& inputs, const Tensor& targets) {
          const Tensor logits = network_(inputs);
          return std::tuple(cross_entropy(logits, targets, {.reduction = Reduction::sum}),
                            sum(argmax(logits, -1) == targets), sum(targets != ignored_target));
        },
        {.device = device_});
  }
  const int64_t all_windows = (predicted + config.context - 1) / config.context;
  const int64_t windows = std::clamp<int64_t>(most_windows, 1, all_windows);
  // Enough tokens to keep a device busy, and few enough that their logits stay small.
  const int64_t batch_tokens = std::min(16 * config.width, (int64_t{1} << 24) / config.vocab);
  const Shape shape{std::max<int64_t>(batch_tokens / config.context, 1), config.context};

  const auto make_batch = [&](int64_t batch) {
    std::vector arrays(2, Array(shape, DType::i32));
    std::ranges::fill(arrays[1].ints(), ignored_target);
    for (int64_t row = 0; row < shape[0] && batch * shape[0] + row < windows; ++row) {
      const int64_t start = (batch * shape[0] + row) * all_windows / windows * shape[1];
      const int64_t length = std::min(shape[1], predicted - start);
      for (const int shift : {0, 1})
        std::ranges::copy(ids.subspan(start + shift, length),
                          &arrays[shift].ints()[row * shape[1]]);
    }
    return arrays;
  };
  std::array<double, 3> sums{};
  const auto add = [&](const Result& result) {
    for (int i = 0; i < 3; ++i) sums.at(i) += result.item(i);
  };
  co_await for_each_batch(*score_, (windows + shape[0] - 1) / shape[0], make_batch, add);
  const auto [loss, hits, count] = sums;
  co_return {loss / count, hits / count, static_cast<int64_t>(count)};
}

}  // namespace fg
