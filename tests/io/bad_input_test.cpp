// Small files that ask for much memory or time. The command reads each under a cap on both.
#include <format>

#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

using namespace std::string_literals;

std::string repeated(std::string_view text, int times) {
  std::string whole;
  while (times-- > 0) whole += text;
  return whole;
}

class BadInput : public testing::Test {
 protected:
  Outcome capped(const std::string& arguments) const {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    return folder.shell("fusegrad " + arguments);  // they reserve terabytes
#else
    return folder.shell("ulimit -d 400000 && ulimit -t 20 && fusegrad " + arguments);
#endif
  }

  testing::AssertionResult refuses(const std::string& arguments,
                                   std::initializer_list<std::string_view> parts) const {
    const Outcome outcome = capped(arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    return contains(outcome.err, parts);
  }

  /// Writes the model as "m", with other metadata.
  void forge(const ModelFile& model, Metadata changes) const {
    NamedArrays tensors;
    for (const auto& [name, entry] : model.entries()) tensors.emplace_back(name, model.read(name));
    changes.insert(model.metadata().begin(), model.metadata().end());
    write_model_file(folder / "m", tensors, changes);
  }

  void write_tokenizer(const std::string& pattern) const {
    auto json =
        nlohmann::json::parse(Tokenizer::train_bpe(TextSource::of_text("a"), 256).to_json());
    json["pre_tokenizer"] = {
        {"type", "Sequence"},
        {"pretokenizers",
         {{{"type", "Split"}, {"behavior", "Isolated"}, {"pattern", {{"Regex", pattern}}}},
          json["pre_tokenizer"]}}};
    folder.write("t.json", json.dump());
  }

  Scratch folder;
};

TEST_F(BadInput, AModelThatClaimsHugeSizesIsRefusedBeforeItIsBuilt) {
  const LanguageModel small({.layers = 1, .heads = 1, .width = 4}, Tokenizer("ab"));
  save(small.network(), folder / "gpt", small.metadata());
  const ModelFile gpt(folder / "gpt");
  forge(gpt, {{"config.layers", "1000000000"}});
  EXPECT_TRUE(refuses("generate m", {"m: ", "layers must be from 1 to 256"}));
  forge(gpt, {{"config.layers", "256"}, {"config.width", "16384"}, {"config.vocab", "2000000"}});
  EXPECT_TRUE(refuses("generate m", {"m: ", "[2000000, 16384]"}));
  forge(gpt, {{"tokenizer.kind", "words"}, {"tokenizer.words", "[]"}});
  EXPECT_TRUE(refuses("generate m", {"m: the word list is empty"}));
  forge(gpt, {{"tokenizer.kind", "bpe"}, {"tokenizer.json", repeated("[", 1 << 20)}});
  EXPECT_TRUE(refuses("generate m", {"m: it is nested too deeply"}));

  const ModelFile mlp("tests/references/version1/mlp.safetensors");
  forge(mlp, {{"config.hidden", to_metadata(std::vector(64, "65536"s))}});
  EXPECT_TRUE(refuses("predict m 1,2", {"fusegrad: m: the tensor"}));
  forge(mlp, {{"config.hidden", to_metadata(std::vector(100'000, "1"s))}});
  EXPECT_TRUE(refuses("predict m 1,2", {"m: a network has at most 64 layers"}));

  forge(open_model_file("builtin:emoji"),
        {{"config.rows", "16777216"}, {"config.ngram_width", "1024"}});
  EXPECT_TRUE(refuses("predict m hello", {"m: ", "[16777216, 1024]"}));
}

TEST_F(BadInput, AClassifierGivesProbabilitiesOrAnError) {
  const TextClassifier model(
      {.ngrams = 8, .rows = 8, .ngram_width = 2, .ngrams_only = true, .tokens = INT64_MAX},
      {"", "", {"a", "b"}, false}, {});
  EXPECT_GE(model.predict({"x"}).get()[0][0].probability, 0.5);
  model.network().temperature.set(Array());
  EXPECT_TRUE(throws<Diverged>([&] { model.predict({"x"}).get(); }, {"not finite"}));
}

TEST_F(BadInput, AGzipBombIsNotUnzippedFurtherThanItIsUsed) {
  // Gzip's members can be joined, so these are gigabytes.
  folder.shell("head -c 16777216 /dev/zero | gzip > zeros");
  const auto bomb = [&](const std::string& name, const std::string& header) {
    folder.write("header", header);
    folder.write(name, folder.shell("gzip < header").out + repeated(folder.read("zeros"), 128));
  };
  folder.write("images", "\0\0\x08\1\0\0\0\2\7\3"s);
  bomb("labels", "\0\0\x08\1\x40\0\0\0"s);
  EXPECT_TRUE(refuses("train mlp images --out m", {"labels: it is [1073741824]", "2 examples"}));
  bomb("images", "\0\0\x08\1\x7F\0\0\0"s);
  EXPECT_TRUE(refuses("train mlp images --out m", {"more than the limit"}));
  bomb("images", "\0\0\x08\1\0\0\0\2"s);
  EXPECT_TRUE(refuses("train mlp images --out m", {"does not end as its header says"}));
  folder.write("images", "\0\0\x0E\1\x40\0\0\0"s);
  EXPECT_TRUE(refuses("train mlp images --out m", {"cut short"}));
}

TEST_F(BadInput, ATokenizersPatternGetsOnlySoManyStepsForEachByte) {
  const auto refusal_of = [&](const std::string& pattern, const std::string& text) {
    write_tokenizer(pattern);
    return throws<LimitError>([&] { Tokenizer::open(folder / "t.json").encode(text); },
                              {"too much work"});
  };
  EXPECT_TRUE(refusal_of("(a+)+$", repeated("a", 40) + "!"));
  EXPECT_TRUE(refusal_of("(a+)+$", repeated(repeated("a", 18) + "!", 1000)));
  EXPECT_TRUE(refusal_of("a*a*a*a*[bc]", repeated("a", 300)));
  EXPECT_TRUE(refusal_of("a*+[bc]|a", repeated("a", 20'000)));
  for (const char* pattern : {"(a+)\\1", "\\w{60000}"}) {
    write_tokenizer(pattern);
    EXPECT_TRUE(
        throws<InputError>([&] { Tokenizer::open(folder / "t.json"); }, {"t.json", "may have no"}));
  }

  write_tokenizer(R"((?i:'s|'t)|[\x{3040}-\x{30ff}]+|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|)"
                  R"( ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)");
  const Tokenizer usual = Tokenizer::open(folder / "t.json");
  for (const char* run : {" ", "a", "7", "!", " \n", "\t x"})
    EXPECT_EQ(usual.decode(usual.encode(repeated(run, 50'000)).ids), repeated(run, 50'000));
}

TEST_F(BadInput, ATokenizerCannotGiveTextTheIdOfASpecialToken) {
  const auto with = [](std::string_view added, std::string_view vocabulary) {
    return Tokenizer::of_json(std::format(
        R"({{"added_tokens": {}, "pre_tokenizer": {{"type": "ByteLevel", "add_prefix_space": false}},
            "model": {{"vocab": {}, "merges": []}}}})",
        added, vocabulary));
  };
  constexpr const char* special = R"([{"id": 0, "content": "<s>", "special": true}])";
  EXPECT_TRUE(
      throws<InputError>([&] { with(special, R"({"a": 0})"); }, {"'a' has the id of a special"}));
  EXPECT_TRUE(throws<InputError>([&] { with(special, R"({"a": 1e30})"); }, {"not a whole number"}));
  EXPECT_TRUE(throws<InputError>([&] { with("{}", R"({"a": 0})"); }, {"not a list"}));
  const Tokenizer spaces = with(R"([{"id": 1, "content": "  "}])", R"({"a": 0, "  ": 1})");
  EXPECT_EQ(spaces.decode(spaces.encode("a  a").ids), "a  a");
}

TEST_F(BadInput, AnOverlongTokenizerFileIsRefused) {
  folder.shell("yes | head -c 100000001 > words.txt");
  folder.write("a.txt", word_salad(100));
  EXPECT_TRUE(
      refuses("train gpt a.txt --tokenizer words.txt --out m", {"words.txt", "at most 100 MB"}));
}

TEST_F(BadInput, LongRunsOfMarksAndOfBrokenBytesAreRead) {
  // In their canonical order, all of the second mark would come first.
  const std::string label = "a" + repeated("\u0301", 300'000) + repeated("\u0316", 300'000);
  folder.write("t.csv", std::format("x,label\n1,{}\n2,b\n", label));
  EXPECT_EQ(capped("train mlp t.csv --out m --steps 1 --device cpu --threads 1").status, 0);
  EXPECT_EQ(ModelFile(folder / "m").list("labels"), (std::vector{"b"s, label}));
  EXPECT_EQ(CharacterStream().push(repeated("\xFF", 1 << 20)), repeated("\uFFFD", 1 << 20));
}

TEST_F(BadInput, TheWidestTablesAreRead) {
  Schema schema{{65'535}, {}, "label", {"a", "b"}};
  std::string header = "label";
  nlohmann::json wide{{"text", "first"}};
  for (int column = 0; column < 65'535; ++column) {
    wide[schema.columns.emplace_back(std::format("c{}", column))] = 1;
    header += std::format(",C{}", 65'534 - column);
  }
  const Dataset data = read_dataset(*parse_csv(header + "\nb" + repeated(",0", 65'534) + ",7", "t"),
                                    {.schema = schema});
  EXPECT_EQ(data.features.front(), 7);

  const auto table =
      open_table(folder.write("t.jsonl", wide.dump() + repeated("\n{\"text\": \"a\"}", 50'000)));
  EXPECT_EQ(table->next_row().front(), "1");
  int rows = 0;
  for (auto row = table->next_row(); !row.empty(); row = table->next_row())
    rows += row.front().empty() && row.back() == "a" ? 1 : 0;
  EXPECT_EQ(rows, 50'000);
  wide["one more"] = 1;
  EXPECT_THROW(open_table(folder.write("t.jsonl", wide.dump())), LimitError);
}

}  // namespace
}  // namespace fg::test
