// A GPT with its tokenizer, as a model of text.
#pragma once

#include "fusegrad/corpus.h"
#include "fusegrad/evaluation.h"
#include "fusegrad/function.h"
#include "fusegrad/stored_gpt.h"

namespace fg {

struct Sampling {
  /// 0 always takes the likeliest token.
  double temperature = 0.8;
  /// Only this many of the likeliest tokens can be drawn; 0 is all.
  int64_t top_k = 0;
  /// Of those, only the fewest whose probabilities add up to this.
  double top_p = 1;
};

/// Draws a token from one row of logits.
int32_t sample(std::span<const float> logits, const Sampling& sampling, Random& random);

struct GenerateOptions {
  int64_t tokens = 500;
  Sampling sampling{};
  uint64_t seed = 0;
  /// Gets the text as it comes, in whole characters; while some is held back, an empty piece for
  /// each token. Returning false ends it.
  std::function<bool(std::string_view piece)> on_text{};
  /// It ends before the first of these that it writes.
  std::vector<std::string> stop{};
  /// Whether it ends at a special token, such as the end of a text.
  bool stops_at_special = true;
  /// False computes the whole window again for each token: slow, for checking.
  bool cached = true;
  /// Whether to fill in Completion::probabilities.
  bool with_probabilities = false;
};

struct Completion {
  enum Ending : uint8_t { length, special_token, stop_string, cancelled };

  /// Without the prompt, and without what ended it.
  std::vector<int32_t> ids;
  std::string text;
  /// The model's own for each token, before temperature, top-k and top-p.
  std::vector<float> probabilities;
  Ending ending = length;
};

struct AnalysisOptions {
  bool logits = false;
  bool attention = false;
  bool hidden = false;
};

/// What a model makes of some tokens.
struct Analysis {
  /// For each token but the first, its probability after those before it.
  std::vector<float> probabilities;
  /// [time, vocab]: for the token after each.
  Array logits;
  /// For each block, [heads, time, time].
  std::vector<Array> attention;
  /// [time, width]: what goes into each block, and then the output of the last norm.
  std::vector<Array> hidden;
};

class Decoder;

/// It must outlive its jobs.
class LanguageModel {
 public:
  /// With new weights. The vocabulary is at least the tokenizer's.
  LanguageModel(const GptConfig& config, Tokenizer tokenizer);
  explicit LanguageModel(const StoredGpt& stored);
  explicit LanguageModel(const ModelFile& file) : LanguageModel(open_gpt(file)) {}

  const Gpt& network() const { return network_; }
  const Tokenizer& tokenizer() const { return tokenizer_; }
  /// With the weights that it has when they are read.
  StoredGpt stored() const;
  /// What a model file needs beside the weights.
  Metadata metadata() const { return stored().metadata(); }
  /// Chooses the device, before the first job. Otherwise it is `default_device()`.
  void place_on(const Device& device) { device_ = device; }

  /// The tokens that follow the prompt. An empty prompt stands for the start of a text or a line.
  /// Past the context, the oldest tokens are forgotten, a quarter of the context at a time.
  Job<std::vector<int32_t>> generate(std::vector<int32_t> prompt, GenerateOptions options);
  /// The same for a batch of prompts, of any lengths.
  Job<std::vector<Completion>> complete(std::vector<std::vector<int32_t>> prompts,
                                        GenerateOptions options);

  /// On consecutive windows of one context; or, if there are more than `most_windows`, on that
  /// many, evenly spread. Each token but the first is predicted once.
  Job<Evaluation> evaluate(std::span<const int32_t> ids,
                           int64_t most_windows = std::numeric_limits<int64_t>::max());
  Job<Evaluation> evaluate(Excerpts excerpts, int64_t most = std::numeric_limits<int64_t>::max());

  /// For at most one context of tokens.
  Job<Analysis> analyze(std::vector<int32_t> ids, AnalysisOptions options = {});
  /// The mean of the last hidden state over all tokens, with a length of 1.
  Job<std::vector<float>> embed(std::vector<int32_t> ids);

 private:
  friend class Chat;
  /// `decoder` is replaced if it does not fit; otherwise what it holds of a prompt is used again.
  Job<std::vector<Completion>> complete_with(std::shared_ptr<Decoder>& decoder,
                                             std::vector<std::vector<int32_t>> prompts,
                                             const GenerateOptions& options, size_t first_prompt);

  Tokenizer tokenizer_;
  Gpt network_;
  std::optional<Device> device_;
  std::shared_ptr<Decoder> idle_decoder_;
  std::optional<Function> score_, pool_;
  std::array<std::optional<Function>, 8> analyses_;  // for each set of options
};

/// A conversation with a model. Its cache stays, so each turn costs only its own tokens. A model
/// without tokens for roles is shown a plain transcript.
class Chat {
 public:
  explicit Chat(LanguageModel& model) : model_(model) {}

  /// Adds both messages. The oldest turns are left out once the context is nearly full.
  Job<Completion> reply(std::string message, GenerateOptions options);

  std::vector<Message> messages;

 private:
  std::vector<int32_t> prompt(int64_t room) const;

  LanguageModel& model_;
  std::shared_ptr<Decoder> decoder_;
};

}  // namespace fg
