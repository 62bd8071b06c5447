// Learns merges. Each distinct word is handled once, with its count; each pair knows the words that
// it occurs in, so a merge touches only those.
#include <queue>

#include "io/utf8.h"
#include "text/bpe.h"

namespace fg {
namespace {

TextMap<int64_t> count_words(const TextSource& source) {
  constexpr size_t longest = 256;  // a merge goes over the whole of each word that it touches
  constexpr size_t most_kept = 2 << 20;
  const Pattern words(gpt2_words);
  TextMap<int64_t> counts;
  const Pattern::Visitor count = [&](std::string_view word, bool) {
    for (; !word.empty(); word.remove_prefix(std::min(word.size(), longest))) {
      const auto known = counts.find(word.substr(0, longest));
      ++(known != counts.end() ? known : counts.emplace(word.substr(0, longest), 0).first)->second;
    }
  };
  source.read({[&](std::string_view piece) {
    require_utf8(piece);
    words.split(piece, count);
    if (counts.size() < most_kept) return;
    for (int64_t rare = 1; counts.size() > most_kept / 2; rare *= 2)
      std::erase_if(counts, [&](const auto& entry) { return entry.second <= rare; });
  }});
  return counts;
}

class MergeLearner {
 public:
  explicit MergeLearner(const TextMap<int64_t>& counts) {
    for (const auto& [text, count] : counts) {
      const auto number = static_cast<int32_t>(words_.size());
      words_.push_back({count, symbols_.size(), text.size()});
      for (const unsigned char byte : text) symbols_.push_back(byte);
      for (size_t at = words_.back().first; at + 1 < symbols_.size(); ++at)
        add(symbols_[at], symbols_[at + 1], number);
    }
  }

  /// The most frequent pair, if one occurs twice. Among equals, that of the earliest tokens.
  std::optional<std::pair<int32_t, int32_t>> best_pair() {
    for (const uint64_t key : std::exchange(risen_, {})) {
      Pair& pair = pairs_[key];
      pair.has_risen = false;
      heap_.emplace(pair.count, ~key);
    }
    while (!heap_.empty()) {
      const auto [count, key] = std::pair(heap_.top().first, ~heap_.top().second);
      heap_.pop();
      const int64_t now = pairs_[key].count;
      if (now == count && count >= 2)
        return std::pair(static_cast<int32_t>(key >> 32U), static_cast<int32_t>(key));
      if (now >= 2 && now < count) heap_.emplace(now, ~key);
    }
    return std::nullopt;
  }

  void merge(int32_t left, int32_t right, int32_t result) {
    for (const int32_t number : std::exchange(pairs_[pair_key(left, right)].words, {})) {
      Word& word = words_[number];
      int32_t* const symbols = &symbols_[word.first];
      size_t kept = 0;
      for (size_t at = 0; at < word.size; ++at, ++kept) {
        if (symbols[at] != left || at + 1 == word.size || symbols[at + 1] != right) {
          symbols[kept] = symbols[at];
          continue;
        }
        if (kept > 0) {
          pairs_[pair_key(symbols[kept - 1], left)].count -= word.count;
          add(symbols[kept - 1], result, number);
        }
        if (++at + 1 < word.size) {
          pairs_[pair_key(right, symbols[at + 1])].count -= word.count;
          add(result, symbols[at + 1], number);
        }
        symbols[kept] = result;
      }
      word.size = kept;
    }
    pairs_[pair_key(left, right)].count = 0;
  }

 private:
  struct Word {
    int64_t count;
    size_t first, size;  // in `symbols_`
  };

  struct Pair {
    int64_t count = 0;
    std::vector<int32_t> words;
    bool has_risen = false;
  };

  void add(int32_t left, int32_t right, int32_t word) {
    Pair& pair = pairs_[pair_key(left, right)];
    pair.count += words_[word].count;
    if (pair.words.empty() || pair.words.back() != word) pair.words.push_back(word);
    if (!std::exchange(pair.has_risen, true)) risen_.push_back(pair_key(left, right));
  }

  std::vector<Word> words_;
  std::vector<int32_t> symbols_;
  std::unordered_map<uint64_t, Pair> pairs_;
  std::vector<uint64_t> risen_;
  std::priority_queue<std::pair<int64_t, uint64_t>> heap_;  // a count there may have fallen since
};

}  // namespace

Json train_bpe(const TextSource& source, int64_t size) {
  std::vector<std::string> spellings;
  Json vocabulary = Json::object();
  // Two merges may spell the same token.
  const auto id_for = [&](const std::string& spelling) -> int32_t {
    const auto [entry, is_new] = vocabulary.emplace(spelling, spellings.size());
    if (is_new) spellings.push_back(spelling);
    return *entry;
  };
  for (int byte = 0; byte < 256; ++byte)
    id_for(spell_bytes(std::string(1, static_cast<char>(byte))));

  MergeLearner learner(count_words(source));
  Json merges = Json::array();
  while (std::ssize(spellings) < size) {
    const auto pair = learner.best_pair();
    if (!pair) break;
    const auto [left, right] = *pair;
    merges.push_back(Json::array({spellings[left], spellings[right]}));
    learner.merge(left, right, id_for(spellings[left] + spellings[right]));
  }
  return tokenizer_json(std::move(vocabulary), std::move(merges), true);
}

}  // namespace fg
