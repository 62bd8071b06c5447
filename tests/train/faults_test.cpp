// Whatever befalls a run, its last good file stays, and leads to the end that it would have had.
#include <chrono>
#include <csignal>
#include <format>
#include <iostream>

#include "harness/checks.h"
#include "harness/scratch.h"
#include "io/files.h"

namespace fg::test {
namespace {

constexpr const char* small_gpt =
    "gpt numbers.txt --layers 1 --heads 1 --width 16 --context 8 --dropout 0.1 --sample-tokens 0";

class Faults : public testing::Test {
 protected:
  Faults() {
    folder.shell(write_small_data);
    EXPECT_EQ(folder.shell(training(small_gpt) + "--steps 3 --out base").status, 0);
  }

  static std::string training(std::string_view what = small_gpt) {
    return std::format("fusegrad train {} --device cpu --threads 1 ", what);
  }

  /// Runs `meanwhile` once a run on `m` that would never end has taken a step.
  Outcome during_a_run(const std::string& meanwhile) const {
    return folder.shell(std::format(
        "env --default-signal {} --out m --steps 100000000 --log log 2>/dev/null & run=$!; "
        "until [ -s log ] || ! kill -0 $run; do sleep 0.02; done; {}; wait $run",
        training(), meanwhile));
  }

  size_t hidden_files(std::string_view ending = "") const {
    return std::ranges::count_if(folder.names(), [&](const std::string& name) {
      return name.starts_with('.') && name.ends_with(ending);
    });
  }

  Scratch folder;
};

class Kills : public Faults, public testing::WithParamInterface<const char*> {};

INSTANTIATE_TEST_SUITE_P(
    Of, Kills,
    testing::Values(small_gpt, "gpt numbers.txt --from base --lora 2 --sample-tokens 0",
                    "classifier texts.csv --rows 256 --width 8 --hidden 8 --embedding 8",
                    "mlp rows.csv --hidden 32", "cnn rows.csv --channels 4 --hidden 8"));

TEST_P(Kills, LeaveAWholeFileOrNoneAndResumeToTheSameBits) {
  const std::string command = training(GetParam()) + "--steps 24 --check-every 5 --save-every 1 ";
  const auto start = std::chrono::steady_clock::now();
  ASSERT_EQ(folder.shell(command + "--out whole").status, 0);
  std::chrono::duration<double> length = std::chrono::steady_clock::now() - start;

  Random random(0, GetParam());
  size_t before_saving = 0;
  size_t in_saving = 0;
  for (int kills = 0; kills < 20;) {
    remove(folder / "m");
    const double moment = 1e-4 + random.uniform() * length.count();
    if (folder.shell(std::format("timeout --foreground -s KILL {:f} {} --out m", moment, command))
            .status != 128 + SIGKILL) {
      ASSERT_TRUE(folder.read("m") == folder.read("whole"));
      length *= 0.9;
      continue;
    }
    ++kills;
    in_saving += hidden_files(".part");
    if (exists(folder / "m")) {
      const ModelFile file(folder / "m");
      for (const auto& [name, entry] : file.entries()) file.verify(name);
    } else {
      ++before_saving;
    }
    const Outcome resumed = folder.shell(command + "--out m --resume");
    ASSERT_EQ(resumed.status, 0) << resumed.err;
    ASSERT_TRUE(folder.read("m") == folder.read("whole")) << resumed.err;
    ASSERT_EQ(hidden_files(), 0U);
  }
  std::cout << std::format("of 20 kills, {} left no file and {} a draft\n", before_saving,
                           in_saving);
}

TEST_F(Faults, AWriteRemovesTheDraftsOfTheDeadAndNoOthers) {
  folder.write(".fusegrad-notes.txt", "the user's own");
  AtomicFile living(folder / "slow");
  EXPECT_EQ(during_a_run("kill -KILL $run").status, 128 + SIGKILL);
  folder.write(".fusegrad-01234567.part", "half a model");
  EXPECT_EQ(hidden_files(), 4U);
  write_text(folder / "other", "");
  EXPECT_EQ(hidden_files(), 2U);
  living.commit();
  EXPECT_TRUE(exists(folder / "slow"));
}

TEST_F(Faults, NothingElseWritesTheFileOfARun) {
  const Outcome outcome = during_a_run(
      std::format("ln -s m link; for command in '{0} --out link --resume --log log' "
                  "'{0} --out ./m --force' 'fusegrad export base --out m'; do "
                  "($command; echo $?) & others=\"$others $!\"; done; wait $others; kill $run",
                  training()));
  EXPECT_EQ(outcome.out, "2\n2\n2\n");
  EXPECT_TRUE(contains(outcome.err, {"another run is writing link;", "another run is writing ./m;",
                                     "another run is writing m;"}));
  EXPECT_EQ(ModelFile(folder / "m").integer("training.steps"), 100000000);
  EXPECT_EQ(hidden_files(), 0U);
}

TEST_F(Faults, AClosedTerminalOrPipeDoesNotCostTheRun) {
  EXPECT_EQ(during_a_run("kill -HUP $run").status, 130);
  EXPECT_GT(ModelFile(folder / "m").integer("training.step"), 0);
  folder.shell(training() + "--out piped --steps 300 --check-every 1 2>&1 | head -n 2");
  EXPECT_EQ(ModelFile(folder / "piped").integer("training.step"), 300);
}

TEST_F(Faults, ResumingNamesEachDifference) {
  const auto refusal = [&](const std::string& what, const std::string& out) {
    const std::string before = folder.read(out);
    const Outcome outcome = folder.shell(training(what) + "--steps 9 --resume --out " + out);
    EXPECT_EQ(outcome.status, 2) << what;
    EXPECT_TRUE(folder.read(out) == before);
    return outcome.err;
  };
  for (const char* what :
       {"gpt numbers.txt --from base --lora 2 --out tuned", "mlp rows.csv --out mlp",
        "classifier texts.csv --ngrams-only --rows 256 --out classifier"})
    ASSERT_EQ(folder.shell(training(what) + "--steps 3").status, 0);
  folder.shell(training() + R"(--steps 1 --width 8 --out narrow
    sed 1s/1/2/ rows.csv > rows2.csv; sed s/59/58/ texts.csv > texts2.csv; sed s/399/993/ numbers.txt > numbers2.txt)");

  EXPECT_TRUE(contains(refusal("gpt numbers.txt --layers 2 --width 32", "base"),
                       {"config.layers = 1, not 2", "config.width = 16, not 32"}));
  EXPECT_TRUE(contains(refusal("gpt numbers2.txt", "base"), {"data = 1492 tokens, checksum"}));
  EXPECT_TRUE(contains(refusal("gpt numbers.txt --from narrow", "tuned"), {"width = 16, not 8"}));
  EXPECT_TRUE(contains(refusal("gpt numbers.txt --lora 3", "tuned"), {"lora_rank = 2, not 3"}));
  EXPECT_TRUE(contains(refusal("mlp rows2.csv", "mlp"), {"data = 60 examples"}));
  EXPECT_TRUE(contains(refusal("mlp rows.csv --hidden 5", "mlp"), {"config.hidden", "\"5\""}));
  EXPECT_TRUE(contains(refusal("cnn rows.csv", "mlp"), {"kind = mlp, not cnn; resume"}));
  EXPECT_TRUE(contains(refusal("classifier texts2.csv", "classifier"), {"data = 60 texts"}));
  EXPECT_TRUE(contains(refusal("classifier texts.csv --rows 512", "classifier"), {"256, not 512"}));

  folder.shell(
      "seq 1 60 | awk '{print $1\",class\"$1%30+10}' > a.csv; sed s/39$/99/ a.csv > b.csv; " +
      training("mlp a.csv --steps 3 --out classes"));
  EXPECT_TRUE(contains(refusal("mlp b.csv", "classes"), {"labels = …", "class39", "class99"}));
}

TEST_F(Faults, ARunGoesOnInAnotherPrecision) {
  const std::string command = "fusegrad train mlp rows.csv --hidden 16 --steps 9 --out m --resume ";
  for (const char* options : {"--device cpu --stop-after 3",
                              "--device webgpu --dtype f16 --stop-after 6", "--device cpu"}) {
    const Outcome outcome = folder.shell(command + options);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
  }
  EXPECT_EQ(ModelFile(folder / "m").integer("training.step"), 9);
}

/// In a namespace of its own, a test may mount a disk, and even root is held to permissions.
class Disks : public Faults {
 protected:
  void SetUp() override {
    if (folder.shell("mkdir disk && unshare -rm mount -t tmpfs none disk").status != 0)
      GTEST_SKIP() << "user namespaces are not allowed";
  }

  /// What `disk` holds at the end is left in `after`.
  Outcome on_a_disk_of(uintmax_t bytes, const std::string& command) const {
    return folder.shell(
        std::format("rm -rf after; unshare -rm sh -c 'mount -t tmpfs -o size={} none disk; {}; "
                    "status=$?; cp -r disk after; exit $status'",
                    bytes, command));
  }
};

TEST_F(Disks, AFullOneKeepsTheLastGoodFile) {
  const uintmax_t size = file_size(folder / "base");
  const std::string command = training() + "--steps 30 --save-every 10 --out ";
  const Outcome small = on_a_disk_of(size / 2, command + "disk/m");
  EXPECT_EQ(small.status, 1);
  EXPECT_TRUE(contains(small.err, {"disk/m: No space left on device; it takes at least"}));
  EXPECT_EQ(small.err.find("step "), std::string::npos);
  EXPECT_TRUE(std::filesystem::is_empty(folder / "after"));

  const Outcome filled = on_a_disk_of(size * 3 / 2, command + "disk/m");
  EXPECT_EQ(filled.status, 1);
  EXPECT_TRUE(
      contains(filled.err, {"No space left on device; it still holds step 10", "--resume"}));
  EXPECT_EQ(folder.shell("ls -A after").out, "m\n");
  folder.shell(command + "after/m --resume; " + command + "whole");
  EXPECT_TRUE(folder.read("after/m") == folder.read("whole"));
}

TEST_F(Disks, WhatCannotBeWrittenIsFoundBeforeTraining) {
  folder.shell("cp base disk/m; cp base fixed; chmod a-w disk fixed; ln -s loop loop");
  for (const std::string& out : std::vector<std::string>{"disk/m", "disk/new", "fixed", "loop",
                                                         "disk", "base/m", std::string(300, 'm')}) {
    const Outcome outcome = folder.shell("unshare --user " + training() + "--force --out " + out);
    EXPECT_EQ(outcome.status, 2) << out;
    EXPECT_TRUE(outcome.err.starts_with("fusegrad: cannot write ")) << outcome.err;
  }
  folder.shell("chmod u+w disk");
  EXPECT_TRUE(folder.read("disk/m") == folder.read("base"));
}

TEST_F(Disks, OneThatTurnsReadOnlyKeepsTheLastGoodFile) {
  const Outcome outcome =
      folder.shell(std::format("unshare --user {} --steps 100000000 --save-every 2 --out disk/m & "
                               "run=$!; until [ -e disk/m ] || ! kill -0 $run; do "
                               "sleep 0.02; done; chmod a-w disk; wait $run",
                               training()));
  folder.shell("chmod u+w disk");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(contains(outcome.err, {"Permission denied; it still holds step " +
                                     ModelFile(folder / "disk/m").text("training.step") + ","}));
  EXPECT_EQ(folder.shell("fusegrad inspect disk/m").status, 0);
}

}  // namespace
}  // namespace fg::test
