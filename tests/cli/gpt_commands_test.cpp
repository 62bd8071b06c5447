#include <cmath>

#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

class GptCommands : public testing::Test {
 protected:
  GptCommands() { folder.write("text.txt", word_salad(400)); }

  Outcome train(const std::string& more) const {
    return folder.shell("fusegrad train gpt --layers 1 --width 32 --context 16 --device cpu " +
                        more);
  }

  static testing::AssertionResult is_refusal(const Outcome& outcome,
                                             std::initializer_list<std::string_view> parts) {
    if (outcome.status == 2 && outcome.out.empty() && std::ranges::count(outcome.err, '\n') == 1)
      return contains(outcome.err, parts);
    return testing::AssertionFailure()
           << "status " << outcome.status << ": " << outcome.out << outcome.err;
  }

  Scratch folder;
};

TEST_F(GptCommands, TrainThenUseTheModel) {
  const auto trained = train("text.txt --out m --steps 300 --log log --json").json();
  EXPECT_EQ(trained["steps"], 300);
  EXPECT_EQ(trained["device"], "cpu");
  EXPECT_LT(trained["val_loss"],
            1.0);  // a guess costs ln 17, and the text holds about 0.6 nats a character
  const auto line = folder.shell("tail -n 1 log").json();
  EXPECT_EQ(line["step"], 300);
  for (const char* key :
       {"loss", "accuracy", "perplexity", "grad_norm", "tokens_per_second", "val_perplexity"})
    EXPECT_GT(line[key], 0.05) << key;
  EXPECT_GE(line["sample"].get<std::string>().size(), 64U);

  EXPECT_NEAR(folder.shell("fusegrad eval m text.txt --json").json()["loss"], trained["val_loss"],
              0.1);
  EXPECT_EQ(folder.shell("fusegrad inspect m --json").json()["metadata"]["config.width"], "32");
  EXPECT_EQ(folder.shell("fusegrad generate m --prompt 'a wa' --tokens 2 --temperature 0").out,
            "a warm\n");

  const std::string sampling =
      "fusegrad generate m --tokens 50 --top-k 5 --top-p 0.9 --json --seed ";
  const auto sampled = folder.shell(sampling + "1").json();
  EXPECT_EQ(sampled["ids"].size(), 50U);
  EXPECT_EQ(sampled["text"], folder.shell(sampling + "1 --device webgpu").json()["text"]);
  EXPECT_NE(sampled["text"], folder.shell(sampling + "2").json()["text"]);

  const Outcome unseen = folder.shell("fusegrad generate m --prompt 'the Ω' --tokens 5");
  EXPECT_EQ(unseen.status, 0);
  EXPECT_TRUE(contains(unseen.err, {"never saw: Ω"}));
}

TEST_F(GptCommands, EachOptimiserAndTokenizerLearnsAndResumesExactly) {
  folder.write("words.txt", "the\ncat\na\n");
  for (const std::string choice :
       {"--optimizer sgd --no-qk-norm --tokenizer words.txt",
        "--optimizer adam --bias --tied-head --dropout 0.1",
        "--recipe classic --optimizer muon --activation swiglu --key-heads 2",
        "--vocab 270 --recompute"}) {
    const std::string command = "text.txt --steps 60 --force --json " + choice;
    const double before = train(command + " --out parts --stop-after 1").json()["val_loss"];
    EXPECT_LT(train(command + " --out whole").json()["val_loss"], before - 0.3) << choice;
    EXPECT_EQ(train("text.txt --out parts --resume " + choice).status, 0);
    EXPECT_TRUE(folder.read("parts") == folder.read("whole")) << choice;
  }
}

TEST_F(GptCommands, ASmallTextIsNotLearntByHeart) {
  // A word is one of ten and takes 4 characters with its space, so no model can truly get below ln
  // 10 / 4.
  folder.write("small.txt", word_salad(600));
  const auto trained =
      folder.shell("cat small.txt | fusegrad train gpt /dev/stdin --out m --json").json();
  const double entropy = std::numbers::ln10 / 4;
  EXPECT_GT(trained["train_loss"], entropy - 0.03);
  EXPECT_LT(trained["val_loss"], entropy + 0.12);
}

TEST_F(GptCommands, BadInputGivesOneMessageAndHarmsNothing) {
  ASSERT_EQ(train("text.txt --out m --steps 2").status, 0);
  const std::string model = folder.read("m");
  folder.write("empty.txt", "");
  folder.write("short.txt", "twenty tokens of it.");
  folder.write("other.txt", word_salad(400, 1));
  folder.write("half", model.substr(0, model.size() / 2));
  const std::vector<std::string> names = folder.names();

  EXPECT_TRUE(is_refusal(train("absent.txt --out m --force"), {"absent.txt", "No such file"}));
  EXPECT_TRUE(is_refusal(train("empty.txt --out m --force"), {"0 tokens", "context of 16"}));
  EXPECT_TRUE(is_refusal(train("short.txt --out m --force --context 64"),
                         {"20 tokens", "context of 64", "at least 73"}));
  EXPECT_TRUE(is_refusal(train("text.txt --out m"), {"--resume", "--force"}));
  EXPECT_TRUE(is_refusal(train("text.txt --out text.txt --force"), {"destroy"}));
  EXPECT_TRUE(is_refusal(train("text.txt --out new --log text.txt"), {"destroy"}));
  EXPECT_TRUE(is_refusal(train("text.txt --out absent/m"), {"cannot write absent/m"}));
  EXPECT_TRUE(is_refusal(train("text.txt --out m --force --heads 5"), {"32", "5 heads"}));
  EXPECT_TRUE(is_refusal(train("text.txt --out m --force --steps 0"), {"steps"}));
  EXPECT_TRUE(is_refusal(train("text.txt --out m --force --lr nan"), {"--lr"}));
  EXPECT_TRUE(has_cuda() || is_refusal(train("text.txt --out m --force --device cuda"),
                                       {"cuda is not available"}));
  EXPECT_TRUE(
      is_refusal(train("text.txt --out m --resume --layers 2"), {"config.layers = 1, not 2"}));
  EXPECT_TRUE(is_refusal(train("other.txt --out m --resume"), {"data = "}));
  EXPECT_TRUE(is_refusal(train("text.txt --out half --resume"), {"half: the tensor '"}));
  EXPECT_TRUE(is_refusal(folder.shell("VK_DRIVER_FILES=none fusegrad generate m --device webgpu"),
                         {"webgpu is not available"}));
  EXPECT_TRUE(is_refusal(folder.shell("fusegrad generate half"), {"half: the tensor '"}));
  EXPECT_TRUE(is_refusal(folder.shell("fusegrad inspect text.txt"), {"not a model file"}));
  EXPECT_TRUE(is_refusal(folder.shell("fusegrad eval m empty.txt"), {"0 tokens"}));
  EXPECT_TRUE(is_refusal(folder.shell("fusegrad bench gpt:1,2"), {"no workload"}));

  const Outcome disk_full =
      folder.shell("ulimit -f 8; fusegrad train gpt text.txt --out m --resume --steps 4");
  EXPECT_EQ(disk_full.status, 1);
  EXPECT_TRUE(contains(disk_full.err, {"cannot write"}));
  EXPECT_TRUE(folder.read("m") == model);
  EXPECT_EQ(folder.names(), names);
}

TEST_F(GptCommands, AnInterruptSavesTheRun) {
  const Outcome outcome = train(
      "text.txt --out m --steps 100000000 --log log & until [ -s log ]; do sleep 0.02; done; kill "
      "-INT $!; wait $!");
  EXPECT_EQ(outcome.status, 130);
  EXPECT_EQ(ModelFile(folder / "m").integer("training.step"),
            folder.shell("tail -n 1 log").json()["step"]);
}

TEST_F(GptCommands, BenchAndDevicesRunWithNoEnvironment) {
  const auto result = folder
                          .shell(
                              "env -i $(command -v fusegrad) bench gpt:1,2,16,8,3,50 --seconds 0 "
                              "--device cpu --profile --json")
                          .json();
  EXPECT_NEAR(result["loss"], std::log(50), 0.2);
  for (const char* key : {"ms_per_step", "first_step_s", "kernels", "peak_bytes"})
    EXPECT_GT(result[key], 0) << key;
  EXPECT_FALSE(result["profile"].empty());
  EXPECT_TRUE(contains(folder.shell("VK_DRIVER_FILES=none fusegrad devices").out,
                       {"(auto)\nwebgpu  absent: no GPU"}));
}

}  // namespace
}  // namespace fg::test
