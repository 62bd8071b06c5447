#include <format>

#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

std::string tokens_of(const std::vector<std::filesystem::path>& paths,
                      const TextOptions& options = {}) {
  const TextSource source(paths, options);
  const TokenCorpus corpus(source, Tokenizer::of_characters(source));
  return corpus.tokenizer().decode(corpus.read({0, corpus.size()}));
}

TEST(TextSources, EachWayOfSavingTextsGivesTheSameTokens) {
  const Scratch folder;
  const std::vector<std::pair<const char*, const char*>> files = {
      {"a.csv", "id,text\n1,\"one, \"\"1\"\"\"\n2,\" two\nlines\"\n"},
      {"b.CSV",
       "\xEF\xBB\xBFMy texts\r\n\r\nID;Text\r\n1;\"one, \"\"1\"\"\"\r\n;\r\n3;\r\n2;\" "
       "two\r\nlines\""},
      {"c.tsv", "n\tstory\n1\tone, \"1\"\n2\t\" two\nlines\"\n"},
      {"d.jsonl", "{\"n\": 1, \"text\": \"one, \\\"1\\\"\"}\r\n\r\n{\"text\": \" two\\nlines\"}"},
      {"e.json", "[\n \"one, \\\"1\\\"\",\n \" two\\nlines\"\n]"},
  };
  for (const auto& [name, bytes] : files)
    EXPECT_EQ(tokens_of({folder.write(name, bytes)}),
              "one, \"1\"<|endoftext|> two\nlines<|endoftext|>")
        << name;
  EXPECT_EQ(tokens_of({folder / "a.csv"}, {.plain = true}), files[0].second);
  EXPECT_EQ(tokens_of({folder / "a.csv"}, {.column = "ID"}), "1<|endoftext|>2<|endoftext|>");
  EXPECT_EQ(tokens_of({"tests/references/chat.parquet"}),
            "<|user|>a \"b\"<|endoftext|><|assistant|>c<|endoftext|>");
}

TEST(TextSources, FaultsHaveTheirPlace) {
  const Scratch folder;
  const auto refuses = [&](const char* name, const std::string& bytes,
                           std::initializer_list<std::string_view> parts) {
    return throws<InputError>([&] { tokens_of({folder.write(name, bytes)}); }, parts);
  };
  const std::string chat = R"({"messages": [{"role": "user", "content": "a"}]})"
                           "\n";
  EXPECT_TRUE(refuses("a.csv", "left,right\nx,y\n", {"a.csv:1", "'left', 'right'", "--text"}));
  EXPECT_TRUE(refuses("b.jsonl", "{\"text\": \"a\"}\n\n{\"text\": ", {"b.jsonl:3", "not JSON"}));
  EXPECT_TRUE(refuses("c.jsonl", chat + R"({"messages": [{"role": "tool", "content": "a"}]})",
                      {"c.jsonl:2", "'tool'"}));
  EXPECT_TRUE(refuses("d.jsonl", chat + R"({"text": "a"})", {"d.jsonl:2", "messages"}));
  EXPECT_TRUE(refuses("e.jsonl", "\"a\"\n\"caf\xE9\"\n", {"e.jsonl:2", "UTF-8"}));
  EXPECT_TRUE(throws<InputError>(
      [&] { tokens_of({folder.write("f.txt", "a"), folder.write("g.jsonl", chat)}); },
      {"g.jsonl", "both"}));
}

TEST(TextSources, LongFilesReadAsIfWhole) {
  const Scratch folder;
  const std::string text = word_salad(9000) + std::string(70000, 'x') + "é日😀 end";
  const TextSource source({folder.write("t.txt", text)});
  const Tokenizer tokenizer = Tokenizer::train_bpe(source, 280);
  const std::vector<int32_t> whole = tokenizer.encode(word_salad(9000)).ids;
  const TokenCorpus corpus(source, tokenizer);
  EXPECT_EQ(corpus.read({0, std::ssize(whole)}), whole);
  EXPECT_EQ(tokenizer.decode(corpus.read({0, corpus.size()})), text);

  std::string table = "n,text\n";
  std::string expected;
  for (int row = 0; row < 1500; ++row) {
    const std::string cell = word_salad(row % 200, row) + "日";
    table += std::format("{},\"{}\"\n", row, cell);
    expected += cell + "<|endoftext|>";
  }
  EXPECT_TRUE(tokens_of({folder.write("t.csv", table)}) == expected);
  EXPECT_TRUE(throws<InputError>([&] { tokens_of({folder.write("t.csv", table + "1,2,3\n")}); },
                                 {std::format("t.csv:{}:", std::ranges::count(table, '\n') + 1)}));
}

TEST(TokenCorpora, ThoseInAFileReadBackFromAnyPlace) {
  std::string text;
  for (int number = 0; text.size() < 40 << 20; ++number) text += std::to_string(number);
  const TokenCorpus corpus(TextSource::of_text(text), Tokenizer("0123456789"));
  for (const int64_t first : {0, 12345678, (32 << 20) - 100000, (40 << 20) - 200000})
    EXPECT_TRUE(corpus.tokenizer().decode(corpus.read({first, first + 200000})) ==
                text.substr(first, 200000))
        << first;
}

TEST(TokenCorpora, AConversationCountsOnlyItsRepliesWithinTheContext) {
  const Scratch folder;
  const auto line = [](const char* question, const char* answer) {
    return std::format(
        R"({{"messages": [{{"role": "User", "content": "{}"}}, {{"role": "assistant", "content": "{}"}}]}})"
        "\n",
        question, answer);
  };
  const TextSource source(
      {folder.write("c.jsonl", line("a", "b") + line("aaaaa", "b") + line("aaaa", "bbb"))});
  const Excerpts excerpts(TokenCorpus(source, Tokenizer::of_characters(source)), 7);
  EXPECT_EQ(std::tuple(excerpts.size(), excerpts.skipped, excerpts.cut), std::tuple(2, 1, 1));
  std::vector<int32_t> inputs(7);
  std::vector<int32_t> targets(7);
  excerpts.corpus().fill(excerpts[0], inputs, targets);  // a b end system user assistant
  EXPECT_EQ(inputs, (std::vector{4, 0, 2, 5, 1, 0, 0}));
  EXPECT_EQ(targets, (std::vector{-100, -100, -100, 1, 2, -100, -100}));
}

}  // namespace
}  // namespace fg::test
