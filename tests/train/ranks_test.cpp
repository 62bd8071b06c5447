// Real ranks, under Open MPI's mpirun, against one process with their batches together.
#include <format>

#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

constexpr const char* gpt_with_dropout =
    "gpt numbers.txt --layers 1 --heads 2 --width 16 --context 16 --dropout 0.2 --sample-tokens 0";

std::string mpirun(int count) {
  return std::format("timeout 100 mpirun --allow-run-as-root --oversubscribe --bind-to none -n {} ",
                     count);
}

std::string training(std::string_view what, std::string_view options,
                     std::string_view device = "cpu") {
  return std::format("fusegrad train {} --device {} --dtype f32 --threads 1 {}", what, device,
                     options);
}

class WithRanks {
 protected:
  WithRanks() {
    setenv("ASAN_OPTIONS", "detect_leaks=0", 1);  // Open MPI has many
    setenv("PMIX_MCA_gds", "hash", 1);  // its default wants an address that a sanitizer has taken
    folder.shell(write_small_data);
  }
  ~WithRanks() { unsetenv("ASAN_OPTIONS"); }

  Outcome succeed(const std::string& command) const {
    Outcome outcome = folder.shell(command);
    EXPECT_EQ(outcome.status, 0) << command << '\n' << outcome.err;
    return outcome;
  }

  /// Adam turns the rounding of a gradient near zero into a step, so single weights may differ
  /// more.
  void expect_same_weights(const std::string& one, const std::string& other) const {
    const ModelFile a(folder / one);
    const ModelFile b(folder / other);
    double error = 0;
    double size = 0;
    for (const auto& [name, entry] : a.entries()) {
      if (name.starts_with("optimizer.") || entry.dtype != "F32") continue;
      const std::array pair{a.read(name), b.read(name)};
      for (int64_t i = 0; i < pair[0].size(); ++i) {
        error += std::pow(pair[0].floats()[i] - pair[1].floats()[i], 2);
        size += std::pow(pair[0].floats()[i], 2);
      }
    }
    EXPECT_LT(std::sqrt(error / size), 1e-4);
  }

  Scratch folder;
};

class RanksOfModel : public WithRanks, public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(
    Each, RanksOfModel,
    testing::Values(gpt_with_dropout,
                    "gpt chat.jsonl --layers 1 --heads 1 --width 16 --context 64 --recipe classic "
                    "--sample-tokens 0",
                    "classifier texts.csv --rows 256 --width 8 --hidden 8 --embedding 8",
                    "mlp rows.csv --hidden 32", "cnn rows.csv --channels 4 --hidden 8"));

TEST_P(RanksOfModel, MatchOneProcessWithAllTheirRows) {
  std::string chat;
  for (int i = 0; i < 40; ++i)
    chat += std::format(
        R"({{"messages": [{{"role": "user", "content": "{}"}}, {{"role": "assistant", "content": "{}"}}]}})"
        "\n",
        i, std::string(1 + i % 17, "abc"[i % 3]));
  folder.write("chat.jsonl", chat);
  const nlohmann::json alone =
      succeed(training(GetParam(), "--steps 8 --batch 12 --out alone --json")).json();
  const nlohmann::json shared =
      succeed(mpirun(3) + training(GetParam(), "--steps 8 --batch 4 --out shared --json")).json();
  for (const char* key : {"train_loss", "val_loss"})
    EXPECT_NEAR(shared[key], alone[key], 1e-4) << key;
  expect_same_weights("alone", "shared");
}

class RanksOnGpu : public WithRanks, public OnDevice {};
INSTANTIATE_TEST_SUITE_P(On, RanksOnGpu, testing::Values("webgpu", "cuda"),
                         [](const auto& test) { return test.param; });

// On one card, one rank goes through NCCL, and two through MPI.
TEST_P(RanksOnGpu, MatchOneProcess) {
  constexpr const char* mlp = "mlp rows.csv --hidden 32";
  succeed(training(mlp, "--steps 8 --batch 12 --out alone"));
  for (const int count : {1, 2}) {
    succeed(mpirun(count) +
            training(mlp, std::format("--steps 8 --batch {} --out shared --force", 12 / count),
                     kind()));
    expect_same_weights("alone", "shared");
  }
}

class SeveralRanks : public WithRanks, public testing::Test {};

// The next test runs this one, in each of three ranks.
TEST(InEachRank, DISABLED_ATrainerStepsByTheMeanGradient) {
  const int rank = join_ranks().rank;
  const nn::Linear layer(nullptr, "", 1, 1, {.bias = false, .init = init::constant(0)});
  const Trainer train =
      compile_training(layer, SGD{.lr = 1}, [&](const Tensor& x) { return sum(layer(x)); },
                       {.accumulate = 2, .device = Device("cpu")});
  for (const float x : {1.0F, 3.0F}) train(Array({1, 1}, {x * static_cast<float>(1 + rank)}));
  EXPECT_FLOAT_EQ(layer.weight.read().item(), -4);  // the mean of 1, 3, 2, 6, 3 and 9
  EXPECT_EQ(largest_over_ranks(rank), 2);

  struct Noisy {
    double lr;
    Tensor operator()(const Step& step) const { return step.weight + uniform(step.weight.shape()); }
  };
  compile_training(layer, Noisy{1}, [&](const Tensor& x) { return sum(layer(x)); },
                   {.device = train.function().device()})(Array({1, 1}));
  const auto bits = std::bit_cast<int64_t>(layer.weight.read().item());
  EXPECT_EQ(largest_over_ranks(bits), bits);
}

TEST_F(SeveralRanks, AProgramOfOnesOwnAveragesItsGradients) {
  const Outcome outcome =
      succeed("unset GTEST_TOTAL_SHARDS GTEST_SHARD_INDEX; " + mpirun(3) +
              "fusegrad_tests --gtest_also_run_disabled_tests --gtest_filter='InEachRank.*'");
  EXPECT_TRUE(contains(outcome.out, {"1 test."}));
}

TEST_F(SeveralRanks, OnlyTheFirstWritesAndPrints) {
  const Outcome outcome = succeed(
      "mkdir 0 1; " + mpirun(2) + "sh -c 'cd $OMPI_COMM_WORLD_RANK; " +
      training("mlp ../rows.csv", "--seconds 3 --out m --log log --json'") + "; ls 0 1 > listing");
  EXPECT_GT(outcome.json()["steps"], 0);
  EXPECT_EQ(folder.read("listing"), "0:\nlog\nm\n\n1:\n");
  EXPECT_EQ(outcome.err.find("in each of 2 ranks"), outcome.err.rfind("in each of"));
}

TEST_F(SeveralRanks, ADeadOneEndsTheJobAndLeavesAFileThatResumes) {
  const std::string command = training(gpt_with_dropout, "--batch 4 --steps 1000000 ");
  const Outcome killed =
      folder.shell(mpirun(2) + "sh -c 'echo $$ > pid$OMPI_COMM_WORLD_RANK; exec " + command +
                   "--out m' & job=$!; until [ -e m ] || ! kill -0 $job; do sleep 0.02; done; kill "
                   "-KILL $(cat pid1); wait $job");
  constexpr int timed_out = 124;
  EXPECT_TRUE(killed.status != 0 && killed.status != timed_out) << killed.err;
  const std::string end =
      std::format("--stop-after {} ", ModelFile(folder / "m").integer("training.step") + 5);
  succeed(mpirun(2) + command + end + "--out m --resume");
  succeed(mpirun(2) + command + end + "--out whole");
  EXPECT_TRUE(folder.read("m") == folder.read("whole"));
}

TEST_F(SeveralRanks, ARunGoesOnWithAnotherNumberOfThem) {
  succeed(training(gpt_with_dropout, "--steps 8 --batch 8 --out alone"));
  succeed(training(gpt_with_dropout, "--steps 8 --batch 8 --out m --stop-after 4"));
  EXPECT_TRUE(contains(folder.shell(mpirun(3) + training(gpt_with_dropout, "--out m --resume")).err,
                       {"3 ranks cannot share a batch of 8"}));
  succeed(mpirun(2) + training(gpt_with_dropout, "--out m --resume"));
  expect_same_weights("alone", "m");
}

TEST_F(SeveralRanks, OtherDataOrAnotherLauncherIsRefused) {
  const Outcome outcome =
      folder.shell("seq 1 500 > 0.txt; seq 2 501 > 1.txt; " + mpirun(2) + "sh -c '" +
                   training("gpt $OMPI_COMM_WORLD_RANK.txt", "--steps 2 --out m'"));
  EXPECT_EQ(outcome.status, 2);
  EXPECT_TRUE(contains(outcome.err, {"rank 1: this rank differs from rank 0 in"}));
  EXPECT_TRUE(contains(folder.shell("PMI_SIZE=2 " + training("mlp rows.csv", "--out m")).err,
                       {"not Open MPI's"}));
  EXPECT_FALSE(exists(folder / "m"));
}

TEST_F(SeveralRanks, OnTwoHostsMatchOneProcess) {
  const Outcome outcome = folder.shell(std::format(
      "timeout 100 '{}' {}", std::filesystem::absolute("tests/train/two_hosts.sh").string(),
      training(gpt_with_dropout, "--steps 8 --batch 4 --out shared")));
  if (outcome.status == 77) GTEST_SKIP() << "network namespaces cannot be made here";
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  succeed(training(gpt_with_dropout, "--steps 8 --batch 8 --out alone"));
  expect_same_weights("alone", "shared");
}

}  // namespace
}  // namespace fg::test
