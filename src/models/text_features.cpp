#include <bit>

#include "fusegrad/classifier.h"

namespace fg {
namespace {

int64_t length_at(int level, int64_t most, int64_t least) {
  constexpr std::array<int64_t, TextFeatures::levels> twelfths = {2, 3, 4, 5, 7, 12};
  return std::min(most, std::max(least, (most * twelfths.at(level) + 11) / 12));
}

int64_t ngrams_at(int level, const ClassifierConfig& config) {
  return length_at(level, config.ngrams, 64);
}
int64_t tokens_at(int level, const ClassifierConfig& config) {
  return length_at(level, config.tokens, 8);
}

}  // namespace

void TextFeatures::extract(std::string_view normalized, const ClassifierConfig& config,
                           const std::optional<UnigramTokenizer>& tokenizer) {
  hash_ngrams(normalized, config.ngrams, ngrams);
  if (tokenizer) tokens = tokenizer->encode(normalized, config.tokens);
}

int TextFeatures::level(const ClassifierConfig& config) const {
  int level = 0;
  while (level + 1 < levels &&
         (std::ssize(ngrams) > ngrams_at(level, config) ||
          (!config.ngrams_only && std::ssize(tokens) > tokens_at(level, config))))
    ++level;
  return level;
}

std::vector<Array> TextFeatures::make_batch(const ClassifierConfig& config, int level,
                                            int64_t texts) {
  const Shape picks{texts, 2 * ngrams_at(level, config)};
  std::vector batch{Array(picks, DType::i32), Array(picks)};
  if (config.ngrams_only) return batch;
  batch.emplace_back(Shape{texts, tokens_at(level, config)}, DType::i32);
  batch.emplace_back(Shape{texts}, DType::i32);
  return batch;
}

// Each half of a hash gives a row by its low bits, and a sign by its highest.
void TextFeatures::write_to(std::span<Array> batch, int64_t row,
                            const ClassifierConfig& config) const {
  const int64_t picks = batch[0].shape()[1];
  int32_t* const rows = &batch[0].ints()[row * picks];
  float* const weights = &batch[1].floats()[row * picks];
  const int64_t used = std::min<int64_t>(2 * std::ssize(ngrams), picks);
  const float share = 2 / static_cast<float>(std::max<int64_t>(used, 1));
  const auto mask = static_cast<uint32_t>(config.rows - 1);
  for (int64_t pick = 0; pick < used; ++pick) {
    const auto half = static_cast<uint32_t>(ngrams[pick / 2] >> (pick % 2 * 32));
    rows[pick] = static_cast<int32_t>(half & mask);
    weights[pick] = std::bit_cast<float>(std::bit_cast<uint32_t>(share) | (half & 0x80000000U));
  }
  std::fill(weights + used, weights + picks, 0.0F);
  if (config.ngrams_only) return;

  // An empty text is one unknown piece.
  const int64_t time = batch[2].shape()[1];
  const std::span<int32_t> ids = batch[2].ints().subspan(row * time, time);
  const int64_t length = std::min<int64_t>(std::ssize(tokens), time);
  std::fill(std::copy_n(tokens.begin(), length, ids.begin()), ids.end(), 0);
  batch[3].ints()[row] = static_cast<int32_t>(std::max<int64_t>(length, 1));
}

}  // namespace fg
