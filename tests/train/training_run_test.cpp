#include "backends/backend.h"
#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

constexpr GptPreset little{"little",
                           {.layers = 1, .heads = 2, .width = 16, .context = 8, .dropout = 0.1},
                           {.steps = 30, .batch = 4, .lr = 0.01}};

Report train_little(const Device& device, const RunOptions& options,
                    const std::string& text = word_salad(60)) {
  GptTask task(text, little);
  return TrainingRun(options).fit(task, device).get();
}

ON_DEVICES(Runs, "cpu", "portable", "cuda");

TEST_P(Runs, ResumingGivesTheSameBits) {
  const Scratch folder;
  const Report whole = train_little(device(), {.out = folder / "whole", .steps = 20, .seed = 5});
  EXPECT_EQ(
      train_little(device(), {.out = folder / "parts", .steps = 20, .seed = 5, .stop_after = 10})
          .step,
      10);
  EXPECT_EQ(
      train_little(device(), {.out = folder / "parts", .resume = true, .stop_after = 13}).step, 13);
  const Report resumed = train_little(device(), {.out = folder / "parts", .resume = true});
  EXPECT_EQ(resumed.train_loss, whole.train_loss);
  EXPECT_TRUE(folder.read("parts") == folder.read("whole"));
}

TEST_P(Runs, AnExplodingLossNamesItsStepAndSavesNothing) {
  const Scratch folder;
  EXPECT_TRUE(throws<Diverged>([&] { train_little(device(), {.out = folder / "m", .lr = 1e6}); },
                               {"at step 2:"}));
  EXPECT_TRUE(folder.names().empty());
}

TEST(RunOnAGpu, ResumesAfterTheDeviceWasLost) {
  const Scratch folder;
  const Device doomed("webgpu");
  int steps = 0;
  const auto lose_it = [&] {
    if (++steps == 17) doomed.backend()->destroy();
    return false;
  };
  EXPECT_THROW(train_little(doomed, {.out = folder / "m", .save_every = 7, .interrupted = lose_it}),
               DeviceLost);
  EXPECT_EQ(ModelFile(folder / "m").integer("training.step"), 14);
  train_little(test_device("webgpu"), {.out = folder / "m", .resume = true});
  train_little(test_device("webgpu"), {.out = folder / "whole"});
  EXPECT_TRUE(folder.read("m") == folder.read("whole"));
}

TEST(RunOnTheCpu, KeepsTheBestWeightsOfARunThatOverfits) {
  const Scratch folder;
  const std::string text = word_salad(5);
  const Report report =
      train_little(test_device("cpu"), {.out = folder / "m", .steps = 1000}, text);
  EXPECT_LT(report.kept_step, 1000);
  LanguageModel kept{ModelFile(folder / "m")};
  kept.place_on(test_device("cpu"));
  const std::vector<int32_t> ids = kept.tokenizer().encode(text).ids;
  EXPECT_EQ(kept.evaluate(std::span(ids).subspan(ids.size() * 9 / 10)).get().loss,
            report.validation.value().loss);

  train_little(test_device("cpu"), {.out = folder / "parts", .steps = 1000, .stop_after = 850},
               text);
  train_little(test_device("cpu"), {.out = folder / "parts", .resume = true}, text);
  EXPECT_TRUE(folder.read("parts") == folder.read("m"));
}

TEST(RunOnTheCpu, MeasuringForADeadlineLeavesNoTrace) {
  const Scratch folder;
  const Report hurried = train_little(
      test_device("cpu"), {.out = folder / "timed", .deadline = std::chrono::steady_clock::now()});
  ASSERT_EQ(hurried.step, 1);
  train_little(test_device("cpu"), {.out = folder / "counted", .steps = 1});
  EXPECT_TRUE(folder.read("timed") == folder.read("counted"));
}

TEST(RunOnTheCpu, HoldsItsFileOnlyUntilItHasEnded) {
  const Scratch folder;
  GptTask task(word_salad(60), little);
  const TrainingRun first({.out = folder / "m", .stop_after = 5});
  Job<Report> job = first.fit(task, test_device("cpu"));
  const RunOptions resuming{.out = folder / "m", .resume = true};
  EXPECT_TRUE(throws<InputError>([&] { return TrainingRun(resuming); }, {"another run"}));
  job.get();
  EXPECT_EQ(train_little(test_device("cpu"), resuming).step, 30);
}

TEST(RunOnTheCpu, KeepsAShortCurveOfALongRun) {
  const Scratch folder;
  std::map<int64_t, double> losses;
  train_little(test_device("cpu"),
               {.out = folder / "m", .steps = 4001, .on_progress = [&](const Progress& now) {
                  losses[now.step] = now.loss;
                }});
  const LossCurve curve = stored_curve(ModelFile(folder / "m"));
  EXPECT_LE(curve.training.size(), 256U);
  EXPECT_GE(curve.training.size(), 128U);
  EXPECT_EQ(curve.training.back().step, 4001);
  EXPECT_EQ(curve.validation.back().step, 4001);
  for (const auto& [step, loss] : curve.training) EXPECT_NEAR(loss, losses.at(step), 1e-4);
}

TEST(RunOnTheCpu, CanBeAdvancedWithoutEverWaiting) {
  GptTask task(word_salad(60), little);
  const TrainingRun training({});
  Job<Report> job = training.fit(task, test_device("cpu"));
  int pauses = 0;
  for (; !job.done(); job.advance()) pauses += job.ready() ? 1 : 0;
  EXPECT_GT(pauses, 3);
  EXPECT_EQ(job.get().step, 30);
}

}  // namespace
}  // namespace fg::test
