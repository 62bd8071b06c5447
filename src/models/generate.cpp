#include <bit>
#include <cmath>

#include "decoder.h"

namespace fg {
namespace {

/// One prompt and what has been written after it.
class Continuation {
 public:
  Continuation(std::vector<int32_t> prompt, size_t position, const Tokenizer& tokenizer,
               const GenerateOptions& options)
      : ids_(std::move(prompt)),
        tokenizer_(tokenizer),
        options_(options),
        random_(options.seed, "generate", position),
        is_done_(options.tokens <= 0) {
    if (!ids_.empty()) return;
    const std::optional<int32_t> start =
        tokenizer.start_of_text() ? tokenizer.start_of_text() : tokenizer.end_of_text();
    ids_ = start ? std::vector{*start} : tokenizer.encode("\n").ids;
    ids_.resize(1);
  }

  /// Empty once it is done. Where it starts depends on nothing but the length, so a text goes on in
  /// the same way however much of it was the prompt.
  Decoder::Window window(int64_t context) const {
    if (is_done_) return {};
    const int64_t hop = std::max<int64_t>(context / 4, 1);
    return std::span(ids_).subspan((std::max<int64_t>(std::ssize(ids_) - context, 0) + hop - 1) /
                                   hop * hop);
  }

  void go_on(std::span<const float> logits) {
    if (is_done_) return;
    const int32_t id = sample(logits, options_.sampling, random_);
    if (options_.stops_at_special && tokenizer_.is_special(id))
      return end(Completion::special_token);
    starts_.push_back(completion.text.size());
    // A published network may have more outputs than its tokenizer has tokens.
    const bool follows_text = !tokenizer_.is_special(ids_.back());
    if (id < tokenizer_.size())
      completion.text += characters_.push(
          tokenizer_.piece(id, follows_text ? std::optional(ids_.back()) : std::nullopt));
    completion.ids.push_back(ids_.emplace_back(id));
    if (options_.with_probabilities) {
      double total = 0;
      for (const float logit : logits) total += std::exp(static_cast<double>(logit - logits[id]));
      completion.probabilities.push_back(static_cast<float>(1 / total));
    }
    if (cut_at_stop()) return end(Completion::stop_string);
    if (std::ssize(completion.ids) >= options_.tokens) return end(Completion::length);
    if (!show(completion.text.size() - possible_stop_length())) {
      is_done_ = true;
      completion.ending = Completion::cancelled;
    }
  }

  Completion completion;

 private:
  bool cut_at_stop() {
    size_t first = std::string::npos;
    for (const std::string& stop : options_.stop)
      first = std::min(first, completion.text.find(stop, shown_));
    if (first == std::string::npos) return false;
    completion.text.resize(first);
    completion.ids.resize(std::ranges::lower_bound(starts_, first) - starts_.begin());
    completion.probabilities.resize(
        std::min(completion.probabilities.size(), completion.ids.size()));
    return true;
  }

  /// Of the longest end of the text that a stop string starts with.
  size_t possible_stop_length() const {
    std::string_view rest = std::string_view(completion.text).substr(shown_);
    while (!rest.empty() && std::ranges::none_of(options_.stop, [&](const std::string& stop) {
      return stop.starts_with(rest);
    }))
      rest.remove_prefix(1);
    return rest.size();
  }

  bool show(size_t end) {
    const std::string_view piece =
        std::string_view(completion.text).substr(0, end).substr(std::exchange(shown_, end));
    return !options_.on_text || options_.on_text(piece);
  }

  void end(Completion::Ending ending) {
    is_done_ = true;
    completion.ending = ending;
    if (ending != Completion::stop_string) completion.text += characters_.finish();
    show(completion.text.size());
  }

  std::vector<int32_t> ids_;
  const Tokenizer& tokenizer_;
  const GenerateOptions& options_;
  Random random_;
  bool is_done_;
  CharacterStream characters_;
  std::vector<size_t> starts_;  // of each new token, in the text
  size_t shown_ = 0;
};

}  // namespace

Job<std::vector<Completion>> LanguageModel::complete_with(std::shared_ptr<Decoder>& decoder,
                                                          std::vector<std::vector<int32_t>> prompts,
                                                          const GenerateOptions& options,
                                                          size_t first_prompt) {
  if (std::ranges::any_of(options.stop, &std::string::empty))
    throw InputError("a stop string cannot be empty");
  const auto [context, vocab, rows] =
      std::array<int64_t, 3>{network_.config.context, network_.config.vocab, std::ssize(prompts)};
  std::vector<Continuation> texts;
  size_t longest = 0;
  for (std::vector<int32_t>& prompt : prompts) {
    longest =
        std::max<size_t>(longest, prompt.size() + std::clamp<int64_t>(options.tokens, 1, context));
    texts.emplace_back(std::move(prompt), first_prompt + texts.size(), tokenizer_, options);
  }
  const int64_t capacity = std::min<int64_t>(context, std::bit_ceil(longest));
  if (!decoder || !decoder->fits(rows, capacity, options.cached))
    decoder = std::make_shared<Decoder>(network_, device_ ? *device_ : default_device(), rows,
                                        capacity, options.cached);

  std::vector<Decoder::Window> windows(rows);
  while (true) {
    std::ranges::transform(texts, windows.begin(),
                           [&](const Continuation& text) { return text.window(context); });
    if (std::ranges::all_of(windows, &Decoder::Window::empty)) break;
    const Result result = co_await decoder->next(windows);
    const Array logits = result.array();
    for (int64_t row = 0; row < rows; ++row)
      texts[row].go_on(logits.floats().subspan(row * vocab, vocab));
  }
  std::vector<Completion> completions;
  completions.reserve(rows);
  for (Continuation& text : texts) completions.push_back(std::move(text.completion));
  co_return completions;
}

Job<std::vector<Completion>> LanguageModel::complete(std::vector<std::vector<int32_t>> prompts,
                                                     GenerateOptions options) {
  const size_t most_rows = options.cached ? 24 : 1;
  std::shared_ptr<Decoder> decoder = std::move(idle_decoder_);
  if (decoder) decoder->forget();
  std::vector<Completion> all;
  while (all.size() < prompts.size()) {
    const std::span group =
        std::span(prompts).subspan(all.size(), std::min(most_rows, prompts.size() - all.size()));
    std::vector<Completion> some =
        co_await complete_with(decoder, {group.begin(), group.end()}, options, all.size());
    std::ranges::move(some, std::back_inserter(all));
  }
  idle_decoder_ = std::move(decoder);
  co_return all;
}

Job<std::vector<int32_t>> LanguageModel::generate(std::vector<int32_t> prompt,
                                                  GenerateOptions options) {
  std::vector<Completion> completions =
      co_await complete(std::vector(1, prompt), std::move(options));
  co_return std::move(completions[0].ids);
}

}  // namespace fg
