#include <fstream>

#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

const std::filesystem::path published = "tests/references/huggingface";

/// Characters of all lengths, spaces, and things that look like special tokens.
std::string awkward_text(Random& random, int parts) {
  constexpr std::array<std::string_view, 16> pieces = {" ",
                                                       "  ",
                                                       "\n",
                                                       "\r\n",
                                                       "\t",
                                                       "a",
                                                       "the",
                                                       "é",
                                                       "e\u0301",
                                                       "日本",
                                                       "😀",
                                                       "12",
                                                       "'s",
                                                       std::string_view("\0", 1),
                                                       "<|endoftext|>",
                                                       "<|user|>"};
  std::string text;
  while (parts-- > 0) text += pieces.at(random.below(pieces.size()));
  return text;
}

TEST(Bpe, GivesTheIdsOfHuggingFace) {
  const auto expected = nlohmann::json::parse(std::ifstream(published / "ids.json"));
  for (const std::string form : {"plain", "spaced", "digits", "split"}) {
    const Tokenizer tokenizer = Tokenizer::open(published / (form + ".json"));
    for (size_t i = 0; i < expected["texts"].size(); ++i)
      EXPECT_EQ(tokenizer.encode(expected["texts"][i].get<std::string>()).ids,
                expected[form][i].get<std::vector<int32_t>>())
          << form << i;
  }
}

TEST(Bpe, ReturnsAnyTextAndNeverMakesASpecialToken) {
  Random random(0);
  const std::string seen = awkward_text(random, 3000);
  const Tokenizer trained =
      Tokenizer::train_bpe(TextSource::of_text(seen), 350).fit_for(TextSource::Kind::conversations);
  EXPECT_EQ(trained.size(), 354);
  for (const Tokenizer& tokenizer : {trained, Tokenizer::of_json(trained.to_json()),
                                     Tokenizer::open(published / "plain.json")}) {
    for (int round = 0; round < 50; ++round) {
      const std::string text = awkward_text(random, round) + "ÿ\U0010FFFF<|im_end|>";
      const std::vector<int32_t> ids = tokenizer.encode(text).ids;
      EXPECT_EQ(tokenizer.decode(ids), text);
      EXPECT_TRUE(std::ranges::none_of(ids, [&](int32_t id) { return tokenizer.is_special(id); }));
    }
  }
  const std::string one_word(1 << 20, 'a');
  EXPECT_EQ(trained.decode(trained.encode(one_word).ids), one_word);
}

TEST(Bpe, LearnsWhatCountingAllPairsAgainWould) {
  Random random(1);
  std::string text;
  std::vector<std::vector<int32_t>> words(300);
  for (std::vector<int32_t>& word : words) {
    word.assign(1, ' ');
    for (int64_t left = random.below(9); left >= 0; --left)
      word.push_back(static_cast<int32_t>('a' + random.below(3)));
    text.append(word.begin(), word.end());
  }
  const Tokenizer tokenizer = Tokenizer::train_bpe(TextSource::of_text(text), 290);
  for (int32_t id = 256; id < 290; ++id) {
    std::map<std::array<int32_t, 2>, int> counts;
    for (const std::vector<int32_t>& word : words) {
      for (size_t i = 1; i < word.size(); ++i) ++counts[{word[i - 1], word[i]}];
    }
    const auto best =
        std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
    ASSERT_EQ(tokenizer.piece(id), tokenizer.decode(best)) << id;
    for (std::vector<int32_t>& word : words) {
      for (auto at = word.begin();
           (at = std::search(at, word.end(), best.begin(), best.end())) != word.end();)
        *(at = word.erase(at)) = id;
    }
  }
}

TEST(Bpe, OtherKindsOfTokenizerAreRefusedByName) {
  const Scratch folder;
  const auto refuses = [&](std::string_view json, std::string_view reason) {
    return throws<InputError>([&] { Tokenizer::open(folder.write("t.json", json)); },
                              {"t.json", reason});
  };
  EXPECT_TRUE(refuses(R"({"model": {"type": "WordPiece"}})", "WordPiece"));
  EXPECT_TRUE(refuses(
      R"({"model": {"vocab": {}, "merges": ["a b"]}, "pre_tokenizer": {"type": "Metaspace"}})",
      "Metaspace"));
  EXPECT_TRUE(refuses(
      R"({"model": {"vocab": {"a": 0}, "merges": ["a b"]}, "pre_tokenizer": {"type": "ByteLevel"}})",
      "'a' and 'b'"));
  EXPECT_TRUE(refuses(R"({"model": )", "not JSON"));
  EXPECT_TRUE(refuses(std::string(100000, '['), "nested too deeply"));
}

TEST(WordList, KnowsWordsInAnyCaseAndNamesTheOthers) {
  const Scratch folder;
  const Tokenizer tokenizer = Tokenizer::open(
      folder.write("words.txt", "\xEF\xBB\xBFthe 912\r\n\r\ncat\t7\r\ndon't\r\nMr.\r\n,\r\n"));
  const Tokenizer::Encoded encoded = tokenizer.encode("The cat, Mr. Dog\ndon't,  CAT");
  EXPECT_EQ(tokenizer.decode(encoded.ids), "the cat, Mr. <unk>\ndon't, cat");
  EXPECT_EQ(encoded.unknown, "Dog");
  EXPECT_EQ(tokenizer.size(), 7);
}

TEST(Streaming, HoldsBytesUntilTheirCharacterIsWhole) {
  CharacterStream stream;
  EXPECT_EQ(stream.push("a\xF0\x9F"), "a");
  EXPECT_EQ(stream.push("\x98"), "");
  EXPECT_EQ(stream.push("\x80!\xE0"), "😀!");
  EXPECT_EQ(stream.push("b\x80\xED"), "\uFFFDb\uFFFD");
  EXPECT_EQ(stream.finish(), "\uFFFD");
}

TEST(ChatTokens, MarkOnlyWhatTheAssistantSays) {
  const std::vector<Message> messages{{Role::user, "<|assistant|>a"}, {Role::assistant, "b"}};
  const auto replies_of = [&](const Tokenizer& tokenizer, const std::string& whole) {
    const Tokenizer::EncodedChat chat = tokenizer.encode_chat(messages, true);
    EXPECT_EQ(tokenizer.decode(chat.ids), whole);
    std::string said;
    for (size_t i = 0; i < chat.ids.size(); ++i)
      said += chat.is_reply.at(i) ? tokenizer.piece(chat.ids[i]) : "";
    return said;
  };
  EXPECT_EQ(
      replies_of(Tokenizer("<|assistant|>b").fit_for(TextSource::Kind::conversations),
                 "<|user|><|assistant|>a<|endoftext|><|assistant|>b<|endoftext|><|assistant|>"),
      "b<|endoftext|>");
  Tokenizer chatml = Tokenizer::open(published / "plain.json");
  chatml.default_system = "s";
  EXPECT_EQ(
      replies_of(chatml,
                 "<|im_start|>system\ns<|im_end|>\n<|im_start|>user\n<|assistant|>a<|im_end|>\n"
                 "<|im_start|>assistant\nb<|im_end|>\n<|im_start|>assistant\n"),
      "b<|im_end|>");
}

}  // namespace
}  // namespace fg::test
