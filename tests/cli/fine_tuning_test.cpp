#include <format>

#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

class FineTuning : public testing::Test {
 protected:
  FineTuning() {
    std::string other = word_salad(300, 1);
    for (char& letter : other) letter = letter == 'a' ? 't' : letter == 't' ? 'a' : letter;
    folder.write("text.txt", word_salad(400));
    folder.write("other.txt", other);
    run("train gpt text.txt --out base --layers 2 --width 32 --context 24 --steps 60");
  }

  nlohmann::json run(const std::string& command) const {
    const Outcome outcome = folder.shell("fusegrad " + command + " --json");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.json();
  }

  double loss_of(const std::string& model) const {
    return run("eval " + model + " other.txt")["loss"];
  }

  std::vector<std::string> changed_weights(const std::string& name) const {
    const ModelFile base(folder / "base");
    std::vector<std::string> names;
    for (const auto& [key, weight] : open_gpt(base).weights) {
      if (!have_same_bits(weight.read(), ModelFile(folder / name).read(key))) names.push_back(key);
    }
    return names;
  }

  Scratch folder;
};

TEST_F(FineTuning, AnAdapterLearnsAndCanBeSavedAttachedAndMerged) {
  run("train gpt other.txt --from base --lora 4 --out tuned");
  const double loss = loss_of("tuned");
  EXPECT_LT(loss, loss_of("base") / 2);
  EXPECT_TRUE(changed_weights("tuned").empty());

  EXPECT_LT(run("export tuned --adapter-only --out adapter")["bytes"], 20000);
  EXPECT_EQ(loss_of("base --adapter adapter"), loss);
  run("export base --adapter adapter --out merged");
  EXPECT_EQ(changed_weights("merged").size(), 8U);
  const auto logits = [&](const char* name) {
    LanguageModel model(open_gpt(folder / name));
    model.place_on(test_device("cpu"));
    return Exact(model.analyze({1, 2, 3, 4, 5}, {.logits = true}).get().logits);
  };
  EXPECT_TRUE(is_close(logits("merged"), logits("tuned")));
  EXPECT_TRUE(
      contains(folder.shell("fusegrad generate merged --adapter adapter").err, {"another model"}));
  EXPECT_TRUE(contains(folder.shell("fusegrad generate adapter").err, {"--adapter"}));
}

TEST_F(FineTuning, APatternChoosesTheWeightsAndARunResumesExactly) {
  const std::string train =
      "train gpt other.txt --from base --only 'blocks.1.up*,head.*' --context 16 --steps 40 --out ";
  run(train + "whole");
  EXPECT_EQ(changed_weights("whole"),
            (std::vector<std::string>{"blocks.1.up.weight", "head.weight"}));
  run(train + "parts --stop-after 13");
  run(train + "parts --stop-after 20 --resume");
  run("train gpt other.txt --out parts --resume");
  EXPECT_TRUE(folder.read("parts") == folder.read("whole"));
  EXPECT_TRUE(
      contains(folder.shell("fusegrad " + train + "new --only nothing").err, {"'nothing'"}));
  EXPECT_TRUE(contains(folder.shell("fusegrad " + train + "new --width 64").err, {"width = 32"}));
}

TEST_F(FineTuning, ConversationsTeachAModelToChat) {
  std::string lines;
  for (int i = 0; i < 200; ++i) {
    const std::string question = i == 7 ? std::string(30, 'a') : i % 2 == 0 ? "cat" : "the";
    lines += nlohmann::json{{"messages",
                             {{{"role", "user"}, {"content", question}},
                              {{"role", "assistant"}, {"content", i % 2 == 0 ? "warm" : "a mat"}}}}}
                 .dump() +
             "\n";
  }
  folder.write("chat.jsonl", lines);
  for (const char* start : {"--from base --lr 0.01",
                            "--layers 1 --width 32 --context 24 --tokenizer bpe --vocab 260"}) {
    const auto trained = run(std::format("train gpt chat.jsonl --out chat --force {}", start));
    EXPECT_EQ(trained["skipped_conversations"], 1);
    EXPECT_LT(trained["val_loss"], 0.02) << start;  // with the questions counted, it could not be
    EXPECT_EQ(
        folder.shell("printf 'cat\\n/reset\\nthe\\n' | fusegrad chat chat --temperature 0").out,
        "warm\na mat\n");
  }
  EXPECT_EQ(folder.shell("yes cat | head -n 20 | fusegrad chat base --tokens 9 --json")
                .json()["messages"]
                .size(),
            40U);
}

}  // namespace
}  // namespace fg::test
