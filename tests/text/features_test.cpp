#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

std::vector<uint64_t> hashes_of(std::string_view text, size_t most = 1000) {
  std::vector<uint64_t> hashes;
  hash_ngrams(normalize_text(text), most, hashes);
  return hashes;
}

TEST(Normalizing, FoldsFormCaseAndSpacesInAnyScript) {
  for (const auto& [text, normal] : std::vector<std::pair<std::string, std::string>>{
           {"  Don’t\tSTOP,now!\n", "don't stop , now !"},
           {"CAFE\u0301 Straße ＡＢ１ ﬁn\u00A0x", "café strasse ab1 fin x"},
           {"ΣΟΦΟΣ Привет नमस्ते", "σοφοσ привет नमस्ते"},
           {"東京へ行くok", "東 京 へ 行 く ok"},
           {"hi❤️🍕 'a'", "hi ❤ 🍕 ' a'"},
           {" \n", ""}})
    EXPECT_EQ(normalize_text(text), normal);
  EXPECT_THROW(normalize_text("caf\xE9"), InputError);
}

// Saved models depend on these. They were computed apart, in Python, from docs/model-file.md.
TEST(Ngrams, HashesNeverChange) {
  EXPECT_EQ(hashes_of("Né à"),
            (std::vector<uint64_t>{0x96a96e3774feae98, 0x881d3ecb39d54bba, 0x31f17039114eafbc,
                                   0x1198df20e07f603c, 0xec087e728945ac60, 0x98d2ec2be8b0bf1,
                                   0xaa04b104d1909656, 0xb66e4cf2373fb5a1, 0x863a187fbfaf1ceb,
                                   0x5ad2d6b3e6d9a01f, 0x2f23e4b7e8bd05a5, 0xc0230a7510986da1}));
  EXPECT_EQ(hashes_of("Ne\u0301 A\u0300"), hashes_of("né à"));
  EXPECT_EQ(hashes_of("né à", 3).size(), 3U);
}

TEST(Unigram, ReadsTheCompactTableAndFindsTheBestCut) {
  using namespace std::string_literals;
  // Scores times 8: taking the longest piece first would cost 3 + 9, and not 2 + 2 + 2.
  const std::string table =
      "ETK2\x07\x00"s
      "\x05<unk>\x00"s
      "\x03▁\xF0"
      "\x01"
      "a\xF0"
      "\x05▁ab\xE8"
      "\x02"
      "bc\xF0"
      "\x01"
      "c\xB8"
      "\x01"
      "b\x80";
  const UnigramTokenizer tokenizer(table);
  EXPECT_EQ(tokenizer.encode("abc"), (std::vector{1, 2, 4}));
  EXPECT_EQ(tokenizer.encode("ab 日c"), (std::vector{3, 1, 0, 5}));
  EXPECT_EQ(tokenizer.encode("ab 日c", 2), (std::vector{3, 1}));
  EXPECT_EQ(tokenizer.table(), table);
  for (size_t length = 0; length < table.size(); ++length)
    EXPECT_THROW(UnigramTokenizer(table.substr(0, length)), InputError);
}

TEST(Unigram, LearnsTheWordsThatATextIsMadeOf) {
  const std::vector texts{normalize_text(word_salad(300))};
  const UnigramTokenizer tokenizer(UnigramTokenizer::train(texts, 28).table());
  EXPECT_EQ(tokenizer.size(), 28);
  std::string pieces;
  for (const int32_t id : tokenizer.encode("the warm café cat"))
    pieces += tokenizer.piece(id) + "|";
  EXPECT_EQ(pieces, "▁the|▁warm|▁café|▁cat|");
}

}  // namespace
}  // namespace fg::test
