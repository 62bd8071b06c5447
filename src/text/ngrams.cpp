// Saved models depend on each of these numbers.
#include "fusegrad/text_features.h"
#include "io/utf8.h"

namespace fg {
namespace {

constexpr uint64_t extend(uint64_t hash, uint64_t item) {
  return (hash ^ item) * 0x9e3779b97f4a7c15;
}

/// So that both halves depend on every item.
constexpr uint64_t settle(uint64_t hash) {
  hash = (hash ^ hash >> 32U) * 0xd6e8feb86659fd93;
  return hash ^ hash >> 32U;
}

enum Seed : uint8_t { of_word = 1, of_pair, of_run };

}  // namespace

void hash_ngrams(std::string_view normalized, size_t most, std::vector<uint64_t>& hashes) {
  hashes.clear();
  if (normalized.empty()) return;
  std::vector<int32_t> codes(normalized.size() + 2, ' ');  // with a space at each end
  size_t size = 1;
  for_each_code_point(normalized, [&](int32_t code) { codes[size++] = code; });
  codes.resize(size + 1);

  // Each candidate is written, and the count moves on only if it is one: no branch to mispredict.
  hashes.resize(5 * codes.size());
  size_t count = 0;
  uint64_t word = extend(0, of_word);
  for (const int32_t code : std::span(codes).subspan(1)) {
    hashes[count] = settle(word);
    count += code == ' ' ? 1 : 0;
    word = code == ' ' ? extend(0, of_word) : extend(word, code);
  }
  for (size_t words = count, second = 1; second < words; ++second)
    hashes[count++] =
        settle(extend(extend(extend(0, of_pair), hashes[second - 1]), hashes[second]));

  const auto add_runs = [&]<size_t Length>() {
    for (size_t first = 0; first + Length <= codes.size() && count < most; ++first) {
      uint64_t run = extend(0, of_run);
      bool is_in_one_word = true;
      for (size_t at = 0; at < Length; ++at) {
        run = extend(run, codes[first + at]);
        is_in_one_word &= at == 0 || at == Length - 1 || codes[first + at] != ' ';
      }
      hashes[count] = settle(run);
      count += is_in_one_word ? 1 : 0;
    }
  };
  add_runs.operator()<4>();
  add_runs.operator()<3>();
  add_runs.operator()<2>();
  hashes.resize(std::min(count, most));
}

}  // namespace fg
