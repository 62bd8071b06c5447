#include "text/bpe.h"

#include <queue>

#include "io/utf8.h"

namespace fg {
namespace {

class BpeEncoder {
 public:
  explicit BpeEncoder(const Bpe& bpe) : bpe_(bpe) {}

  void operator()(std::string_view text, TokenSink& sink) {
    const auto encode_part = [&](std::string_view part, bool is_verbatim) {
      if (is_verbatim) return sink.ids.push_back(bpe_.whole_words.find(part)->second);
      cut(bpe_.composes ? map_unicode(part, UnicodeForm::composed) : part, 0, sink);
    };
    if (bpe_.verbatim) return bpe_.verbatim->split(text, encode_part);
    if (!text.empty()) encode_part(text, false);
  }

 private:
  struct Symbol {
    int32_t id, before, after;  // -1: joined to another, or no neighbour
  };

  void cut(std::string_view text, size_t stage, TokenSink& sink) {
    if (stage == bpe_.cuts.size()) return add_word(text, sink);
    const Bpe::Cut& rule = bpe_.cuts[stage];
    std::string spaced;
    if (rule.adds_space && !text.starts_with(' ')) text = spaced.append(" ").append(text);
    if (!rule.pattern) return cut(text, stage + 1, sink);
    rule.pattern->split(text, [&](std::string_view part, bool) { cut(part, stage + 1, sink); });
  }

  void add_word(std::string_view word, TokenSink& sink) {
    if (const auto known = known_.find(word); known != known_.end()) {
      for (int32_t i = known->second.first; i < known->second.second; ++i)
        sink.ids.push_back(known_ids_[i]);
      return;
    }
    const auto start = std::ssize(sink.ids);
    if (const auto whole = bpe_.whole_words.find(word); whole != bpe_.whole_words.end()) {
      sink.ids.push_back(whole->second);
    } else {
      merge(word, sink);
    }
    if (word.size() > 64 || known_.size() >= 1 << 19) return;
    const auto first = static_cast<int32_t>(known_ids_.size());
    known_ids_.insert(known_ids_.end(), sink.ids.begin() + start, sink.ids.end());
    known_.emplace(word, std::pair(first, static_cast<int32_t>(known_ids_.size())));
  }

  /// With a heap, so that a word of n bytes takes n log n.
  void merge(std::string_view word, TokenSink& sink) {
    symbols_.clear();
    for (const unsigned char byte : word) {
      const auto place = static_cast<int32_t>(symbols_.size());
      if (bpe_.byte_ids.at(byte) >= 0) {
        symbols_.push_back({bpe_.byte_ids.at(byte), place - 1, place + 1});
      } else {
        sink.note_unknown(word, " ");
      }
    }
    if (symbols_.empty()) return;
    symbols_.back().after = -1;

    const auto merge_at = [&](int32_t place) -> const Bpe::Merge* {
      if (place < 0 || symbols_[place].id < 0 || symbols_[place].after < 0) return nullptr;
      const auto found =
          bpe_.merges.find(pair_key(symbols_[place].id, symbols_[symbols_[place].after].id));
      return found == bpe_.merges.end() ? nullptr : &found->second;
    };
    const auto offer = [&](int32_t place) {
      if (const Bpe::Merge* merge = merge_at(place)) candidates_.emplace(merge->rank, place);
    };
    for (int32_t place = 0; place < std::ssize(symbols_); ++place) offer(place);
    while (!candidates_.empty()) {
      const auto [rank, place] = candidates_.top();
      candidates_.pop();
      const Bpe::Merge* merge = merge_at(place);
      if (!merge || merge->rank != rank) continue;
      Symbol& left = symbols_[place];
      Symbol& right = symbols_[left.after];
      left = {merge->result, left.before, right.after};
      right.id = -1;
      if (left.after >= 0) symbols_[left.after].before = place;
      offer(left.before);
      offer(place);
    }
    for (int32_t place = 0; place >= 0; place = symbols_[place].after)
      sink.ids.push_back(symbols_[place].id);
  }

  using Candidate = std::pair<int32_t, int32_t>;  // rank, place

  const Bpe& bpe_;
  TextMap<std::pair<int32_t, int32_t>> known_;  // words, to their ranges of `known_ids_`
  std::vector<int32_t> known_ids_;
  std::vector<Symbol> symbols_;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates_;
};

}  // namespace

Vocabulary::Encode Bpe::encoder() const { return BpeEncoder(*this); }

}  // namespace fg
