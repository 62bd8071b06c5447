// Starts from all frequent parts of words. In turn, it fits their probabilities over all ways to
// cut each word, and drops those that would be missed least (Kudo, 2018).
#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>

#include "fusegrad/error.h"
#include "fusegrad/text_features.h"
#include "graph/sorting.h"
#include "text/unigram_table.h"
#include "text/vocabulary.h"

namespace fg {
namespace {

constexpr size_t longest_word =
    48;  // in bytes; the product of so many probabilities still fits a double
constexpr size_t longest_piece = 24;

using Counted = std::pair<std::string, double>;

/// The greatest first and, among equals, by their text.
std::vector<Counted> greatest(std::vector<Counted> all, size_t most) {
  sort_by(all, [](const Counted& entry) {
    return std::pair<double, std::string_view>(-entry.second, entry.first);
  });
  all.resize(std::min(all.size(), most));
  return all;
}

bool starts_character(std::string_view text, size_t at) {
  return at == text.size() || (static_cast<unsigned char>(text[at]) & 0xC0U) != 0x80U;
}

bool is_one_character(std::string_view text) {
  return std::ranges::none_of(std::views::iota(size_t{1}, text.size()),
                              [&](size_t at) { return starts_character(text, at); });
}

/// In the order of their starts.
void for_each_part(std::string_view word, const auto& visit) {
  for (size_t start = 0; start < word.size(); ++start) {
    for (size_t end = start + 1;
         starts_character(word, start) && end <= std::min(word.size(), start + longest_piece);
         ++end) {
      if (starts_character(word, end)) visit(start, end, word.substr(start, end - start));
    }
  }
}

std::vector<Counted> frequent_words(std::span<const std::string> texts) {
  TextMap<double> counts;
  for (const std::string& text : texts) {
    for (const auto part : std::views::split(text, ' ')) {
      if (part.size() + word_start.size() <= longest_word)
        ++counts[std::string(word_start).append(part.begin(), part.end())];
    }
  }
  return greatest({counts.begin(), counts.end()}, 20'000);
}

class UnigramLearner {
 public:
  UnigramLearner(std::vector<Counted> words, size_t size) : words_(std::move(words)) {
    TextMap<double> counts;
    for (const auto& [word, count] : words_)
      for_each_part(
          word, [&](size_t, size_t, std::string_view part) { counts[std::string(part)] += count; });
    std::array<std::vector<Counted>, 2> parts;
    for (const auto& [part, count] : counts) {
      if (is_one_character(part) || count >= 2)
        parts.at(is_one_character(part) ? 0 : 1).emplace_back(part, count);
    }
    pieces_ = greatest(parts[0], size * 3 / 4);
    characters_ = pieces_.size();
    std::ranges::copy(greatest(parts[1], 10 * size), std::back_inserter(pieces_));
  }

  std::vector<Counted> learn(size_t size) {
    while (true) {
      index();
      for (int round = 0; round < 2; ++round) fit();
      if (pieces_.size() <= size) return greatest(pieces_, size);
      std::vector<Counted> losses;
      for (const auto& [piece, probability] : std::span(pieces_).subspan(characters_))
        losses.emplace_back(piece, probability * std::log(probability / best_without(piece)));
      std::vector<Counted> kept(pieces_.begin(),
                                pieces_.begin() + static_cast<int64_t>(characters_));
      for (const auto& [piece, loss] :
           greatest(losses, std::max(pieces_.size() * 3 / 4, size) - characters_))
        kept.push_back(pieces_[ids_.at(piece)]);
      pieces_ = std::move(kept);
    }
  }

 private:
  struct Edge {
    size_t start, end, piece;
  };

  void index() {
    ids_.clear();
    for (const auto& [piece, weight] : pieces_) ids_.emplace(piece, ids_.size());
    edges_.clear();
    for (const auto& [word, count] : words_) edges_.push_back(edges_of(word));
    normalize();
  }

  std::vector<Edge> edges_of(std::string_view word) const {
    std::vector<Edge> edges;
    for_each_part(word, [&](size_t start, size_t end, std::string_view part) {
      if (const auto found = ids_.find(part); found != ids_.end())
        edges.push_back({start, end, found->second});
    });
    return edges;
  }

  void normalize() {
    double total = 0;
    for (const auto& [piece, weight] : pieces_) total += weight;
    for (auto& [piece, weight] : pieces_) weight /= total;
  }

  /// One step of expectation-maximisation, by sums from both ends of each word.
  void fit() {
    std::vector<double> uses(pieces_.size(), 0.05);
    for (size_t word = 0; word < words_.size(); ++word) {
      const size_t length = words_[word].first.size();
      std::array<double, longest_word + 1> before{1};
      std::array<double, longest_word + 1> after{};
      after.at(length) = 1;
      for (const Edge& edge : edges_[word])
        before.at(edge.end) += before.at(edge.start) * pieces_[edge.piece].second;
      if (before.at(length) < 1e-300) continue;  // it has a character that is too rare to be kept
      for (const Edge& edge : std::views::reverse(edges_[word])) {
        const double onward = pieces_[edge.piece].second * after.at(edge.end);
        after.at(edge.start) += onward;
        uses[edge.piece] +=
            words_[word].second * before.at(edge.start) * onward / before.at(length);
      }
    }
    for (size_t piece = 0; piece < uses.size(); ++piece) pieces_[piece].second = uses[piece];
    normalize();
  }

  /// The probability of the best way to spell a piece with others.
  double best_without(const std::string& piece) const {
    std::array<double, longest_piece + 1> best{1};
    for (const auto& [start, end, part] : edges_of(piece)) {
      if (end - start < piece.size())
        best.at(end) = std::max(best.at(end), best.at(start) * pieces_[part].second);
    }
    return std::max(best.at(piece.size()), 1e-100);
  }

  std::vector<Counted> words_;
  std::vector<std::vector<Edge>> edges_;  // for each word
  std::vector<Counted> pieces_;           // the single characters come first, and always stay
  size_t characters_;
  TextMap<size_t> ids_;
};

}  // namespace

UnigramTokenizer UnigramTokenizer::train(std::span<const std::string> normalized, int64_t size) {
  if (size < 8 || size > 65535)
    throw InputError(std::format("a unigram vocabulary has 8 to 65535 pieces, not {}", size));
  std::vector<Counted> pieces =
      UnigramLearner(frequent_words(normalized), size - 1).learn(size - 1);
  pieces.insert(pieces.begin(), {"<unk>", 1});
  std::string table = std::string(unigram_magic) + static_cast<char>(pieces.size() % 256) +
                      static_cast<char>(pieces.size() / 256);
  for (const auto& [piece, probability] : pieces)
    table += static_cast<char>(piece.size()) + piece +
             static_cast<char>(std::lround(std::max(8 * std::log(probability), -128.0)));
  return UnigramTokenizer(std::move(table));
}

}  // namespace fg
