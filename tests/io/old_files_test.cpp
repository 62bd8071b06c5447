// Files of earlier format versions, with the figures that the release which wrote them gave.
#include <format>

#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

TEST(Version1, OpensAndResumes) {
  const Scratch folder;
  copy("tests/references/version1", folder / "old");
  folder.shell(
      R"(seq 1 400 > numbers.txt; seq 1 60 | awk '{print $1%7","$1%5","$1%3","$1%4","($1%7>3?"high":"low")}' > rows.csv)");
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

}  // namespace
}  // namespace fg::test
