// A GPT's key-value cache, and the compiled functions that use it.
#pragma once

#include "fusegrad/gpt.h"

namespace fg {

/// At least `length`, out of few values, so that few shapes are compiled.
int64_t padded_length(int64_t length, const Device& device);

class Decoder {
 public:
  using Window = std::span<const int32_t>;

  Decoder(const Gpt& network, const Device& device, int64_t rows, int64_t capacity, bool cached);
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  bool fits(int64_t rows, int64_t capacity, bool cached) const;
  /// For when the weights may have changed.
  void forget();
  /// The logits [rows, vocab] for the token after each row's window; an empty one is idle. Only
  /// what the cache lacks of a window is computed.
  Result next(std::span<const Window> windows);

 private:
  Result feed(Window window);

  const Gpt& network_;
  int64_t capacity_;
  std::vector<std::vector<int32_t>> held_;  // the tokens in each row of the cache
  std::vector<nn::KeyValueCache> caches_;
  Function forward_;
  // A batch reads its prompts one by one, with no padding, and copies them into its rows.
  std::unique_ptr<Decoder> single_;
  Function adopt_;
};

}  // namespace fg
