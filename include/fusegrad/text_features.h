// What a text classifier sees of a text: hashed n-grams, and the pieces of a unigram tokenizer.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace fg {

/// Of a longer text, a classifier reads only the start.
inline constexpr size_t most_classified_bytes = 1 << 15;

/// Unicode's form KC in folded case, as words with one space between them. Each sign and emoji is
/// a word, and so is each character of the scripts that are written without spaces.
/// Throws InputError if it is not UTF-8.
std::string normalize_text(std::string_view text);

/// Of a normalised text, at most `most`: its words, its pairs of words, and then the runs of 4, 3
/// and 2 characters in each word with its two ends. They are the same on every machine.
void hash_ngrams(std::string_view normalized, size_t most, std::vector<uint64_t>& hashes);

/// Cuts text into the pieces whose scores add up to the most. As in SentencePiece, "▁" starts each
/// word.
class UnigramTokenizer {
 public:
  /// With at most `size` pieces, by expectation-maximisation.
  static UnigramTokenizer train(std::span<const std::string> normalized, int64_t size);
  /// From the compact table: "ETK2", a little-endian 16-bit count, and for each piece a length
  /// byte, its bytes, and its score times 8 as a signed byte. Piece 0 stands for an unknown
  /// character.
  explicit UnigramTokenizer(std::string table);

  const std::string& table() const { return table_; }
  int64_t size() const { return std::ssize(pieces_); }
  const std::string& piece(int32_t id) const { return pieces_.at(id).text; }
  /// The first `most`.
  std::vector<int32_t> encode(std::string_view normalized, size_t most = SIZE_MAX) const;

 private:
  struct Piece {
    std::string text;
    int score;
  };

  std::string table_;
  std::vector<Piece> pieces_;
  // A trie: from 256 times a node plus a byte, to the next node; and the piece that ends at each.
  std::unordered_map<int64_t, int32_t> children_;
  std::vector<int32_t> endings_{0};
  size_t longest_ = 4;
};

}  // namespace fg
