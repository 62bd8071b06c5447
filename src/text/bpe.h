// Byte-level BPE: a text is cut into words, and in each word neighbouring tokens are joined, the
// pair that was learnt first each time.
#pragma once

#include "text/pattern.h"
#include "text/vocabulary.h"

namespace fg {

constexpr uint64_t pair_key(int32_t left, int32_t right) {
  return static_cast<uint64_t>(left) << 32U | static_cast<uint32_t>(right);
}

/// A tokenizer.json spells each byte as a printable character.
std::string spell_bytes(std::string_view bytes);

class Bpe final : public Vocabulary {
 public:
  struct Merge {
    int32_t rank, result;
  };

  /// One stage of cutting text into words.
  struct Cut {
    std::optional<Pattern> pattern;
    bool adds_space = false;
  };

  std::string_view kind() const override { return "bpe"; }
  Encode encoder() const override;
  Metadata metadata() const override { return {{"tokenizer.json", source}}; }
  Json to_json() const override { return Json::parse(source); }

  std::string source;                   // the tokenizer.json
  std::array<int32_t, 256> byte_ids{};  // -1 where there is none
  std::unordered_map<uint64_t, Merge> merges;
  std::optional<Pattern> verbatim;  // added tokens that are not special
  TextMap<int32_t> whole_words;     // those, and all tokens if merges are to be ignored for them
  bool composes = false;            // to Unicode's form C
  std::vector<Cut> cuts;
};

}  // namespace fg
