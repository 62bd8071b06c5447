// Files of each format version, with the figures that the release which wrote them gave.
#include <format>

#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

TEST(Version1, OpensAndResumes) {
  const Scratch folder;
  copy("tests/references/version1", folder / "old");
  folder.shell(write_small_data);
  for (const auto& [kind, data, loss] : {std::tuple("gpt", "numbers.txt", 2.2240656),
                                         {"mlp", "rows.csv", 0.5916360},
                                         {"cnn", "rows.csv", 0.6458956}})
    EXPECT_NEAR(folder.shell(std::format("fusegrad eval old/{}.safetensors {} --json", kind, data))
                    .json()["loss"],
                loss, 1e-6);

  const auto resumed =
      folder.shell("fusegrad train gpt numbers.txt --out old/gpt.safetensors --resume --json")
          .json();
  EXPECT_EQ(resumed["kept_step"], 20);
  EXPECT_NEAR(resumed["train_loss"], 2.2044594, 1e-6);
  EXPECT_EQ(
      folder.shell("fusegrad train mlp rows.csv --out old/mlp.safetensors --resume --steps 60")
          .status,
      0);
}

class Version2 : public testing::Test {
 protected:
  Version2() {
    copy("tests/references/version2", folder / ".");
    folder.shell(write_small_data + std::string("cut -d, -f1-4 rows.csv > figures.csv"));
  }

  Scratch folder;
};

TEST_F(Version2, Opens) {
  for (const auto& [model, data, loss] :
       {std::tuple("gpt", "numbers.txt", 4.4641485),
        {"gpt_16", "numbers.txt", 4.4641340},
        {"gpt_8", "numbers.txt", 4.4672807},
        {"gpt_4", "numbers.txt", 4.4858606},
        {"lora", "numbers.txt", 4.4446567},
        {"gpt", "numbers.txt --adapter adapter.safetensors", 4.4446567},
        {"classifier", "texts.csv", 0.1096035},
        {"classifier_8", "texts.csv", 0.1099172},
        {"mlp", "rows.csv", 0.6396524},
        {"regression", "figures.csv", 1.3510460},
        {"cnn", "rows.csv", 0.6650816}}) {
    const Outcome outcome = folder.shell(
        std::format("fusegrad eval {}.safetensors {} --device cpu --json", model, data));
    EXPECT_NEAR(outcome.json()["loss"], loss, 3e-6) << model;
  }
}

// Each was paused at step 20 of 40.
TEST_F(Version2, Resumes) {
  for (const auto& [model, task, loss] : {std::tuple("gpt", "gpt numbers.txt", 4.5716505),
                                          {"lora", "gpt numbers.txt", 4.4292727},
                                          {"classifier", "classifier texts.csv", 0.5610974},
                                          {"mlp", "mlp rows.csv", 0.6595855},
                                          {"regression", "mlp figures.csv --regression", 1.0792652},
                                          {"cnn", "cnn rows.csv", 0.6703107}}) {
    const Outcome outcome = folder.shell(std::format(
        "fusegrad train {} --out {}.safetensors --resume --device cpu --json", task, model));
    EXPECT_NEAR(outcome.json()["train_loss"], loss, 1e-5) << model;
  }
}

}  // namespace
}  // namespace fg::test
