#include <cmath>
#include <format>

#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

/// Sorted by class, with features of very different scales: so it takes shuffling and scaling.
std::string rings(uint64_t seed) {
  Random random(seed);
  std::string table = "east,north,ring,area\n";
  for (int row = 0; row < 300; ++row) {
    const int ring = row / 100;
    const double radius = ring + 0.6 * random.uniform();
    const double angle = 6.28 * random.uniform();
    table += std::format("{},{},{},{}\n", 5000 + 1000 * radius * std::cos(angle),
                         radius * std::sin(angle) / 1000,
                         std::array{"inner", "middle", "outer"}.at(ring), 1e4 * radius * radius);
  }
  return table;
}

TEST(PredictorCommands, AnMlpClassifiesATable) {
  const Scratch folder;
  folder.write("train.csv", rings(0));
  folder.write("test.csv", rings(1));
  const auto trained =
      folder.shell("fusegrad train mlp train.csv --ignore area --out m --json").json();
  EXPECT_EQ(trained["validation"]["examples"], 30);
  const auto measured = folder.shell("fusegrad eval m test.csv --json").json();
  EXPECT_GT(measured["accuracy"], 0.97);
  EXPECT_GT(measured["macro_f1"], 0.97);

  const auto predictions =
      folder.shell("fusegrad predict m 5000,0 7400,0 --top 9 --json").json()["predictions"];
  EXPECT_EQ(predictions[0][0]["label"], "inner");
  EXPECT_EQ(predictions[1][0]["label"], "outer");
  EXPECT_EQ(predictions[1].size(), 3U);
  EXPECT_EQ(folder.shell("fusegrad predict m --file test.csv").out,
            folder.shell("cat test.csv | fusegrad predict m").out);
  EXPECT_EQ(folder.shell("fusegrad predict m 1,2,3,4").status, 2);
  EXPECT_TRUE(contains(folder.shell("fusegrad generate m").err, {"'mlp'"}));

  folder.shell("fusegrad train mlp train.csv --ignore area --out parts --stop-after 333");
  folder.shell("fusegrad train mlp train.csv --ignore area --out parts --resume");
  EXPECT_TRUE(folder.read("parts") == folder.read("m"));
}

TEST(PredictorCommands, AnMlpFitsANumberInItsOwnUnits) {
  const Scratch folder;
  folder.write("train.csv", rings(0));
  folder.write("test.csv", rings(1));
  ASSERT_EQ(
      folder.shell("fusegrad train mlp train.csv --label AREA --ignore ring --regression --out m")
          .status,
      0);
  EXPECT_GT(folder.shell("fusegrad eval m test.csv --json").json()["r_squared"], 0.99);
  EXPECT_NEAR(std::stod(folder.shell("fusegrad predict m 7200,0").out), 48400, 3000);
}

TEST(PredictorCommands, ACnnClassifiesIdxImages) {
  using namespace std::string_literals;
  const Scratch folder;
  Random random(0);
  std::string images = "\0\0\x08\3\0\0\1\0\0\0\0\x09\0\0\0\x0B"s;  // 256 of 9 x 11
  std::string labels = "\0\0\x08\1\0\0\1\0"s;
  for (int image = 0; image < 256; ++image) {
    std::string pixels(99, '\0');
    const int64_t start = random.below(6) * 11 + random.below(8);
    for (int64_t i = 0; i < 4; ++i)
      pixels[start + i * (image % 2 == 0 ? 1 : 11)] = '\xC8';  // a stroke, across or down
    images += pixels;
    labels += static_cast<char>(image % 2);
  }
  folder.write("images", images);
  folder.write("strokes", labels);
  for (const std::string device : {"cpu", "webgpu"}) {
    ASSERT_EQ(folder
                  .shell("fusegrad train cnn images --labels strokes --channels 8,8 --steps 100 "
                         "--lr 0.01 --out m --force --device " +
                         device)
                  .status,
              0);
    EXPECT_GT(folder.shell("fusegrad eval m images --labels strokes --json").json()["accuracy"],
              0.98)
        << device;
  }
}

// The files are from make_references.py.
TEST(PredictorCommands, ParquetIsReadLikeCsv) {
  const Scratch folder;
  folder.write("t.csv", "size,count,kind\n0.25,1,a rather long name\n1.5,2,b\n-3,3,b\n");
  copy(std::filesystem::path("tests/references/clean.parquet"), folder / "it's [a]*.parquet");
  copy(std::filesystem::path("tests/references/missing.parquet"), folder / "missing.parquet");
  folder.shell(
      "fusegrad train mlp t.csv --out from_csv --steps 5; fusegrad train mlp it*.parquet --out "
      "from_parquet --steps 5");
  EXPECT_FALSE(folder.read("from_csv").empty());
  EXPECT_TRUE(folder.read("from_csv") == folder.read("from_parquet"));
  EXPECT_TRUE(contains(folder.shell("fusegrad train mlp missing.parquet --out m").err,
                       {"missing.parquet: row 2: column 1 ('size'): the value is missing"}));
  EXPECT_EQ(folder.shell("head -c 99 missing.parquet > cut; fusegrad train mlp cut --out m").status,
            2);
}

TEST(ConfusionCounts, GiveMacroF1AndTheWorstMistakes) {
  Confusions confusions;
  for (const auto& [actual, predicted] : {std::pair(0, 0), {0, 0}, {0, 1}, {1, 1}, {2, 1}, {2, 1}})
    confusions.add(actual, predicted);
  EXPECT_DOUBLE_EQ(confusions.accuracy(), 0.5);
  EXPECT_DOUBLE_EQ(confusions.macro_f1(), (0.8 + 0.4 + 0) / 3);
  EXPECT_EQ(confusions.worst(1).at(0).actual, 2);
}

}  // namespace
}  // namespace fg::test
