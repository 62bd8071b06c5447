// What the command tells about itself, and about a model.
#include <format>
#include <regex>
#include <set>

#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

std::set<std::string> matches_in(const std::string& text, const char* pattern) {
  const std::regex expression(pattern, std::regex::multiline);
  return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1), {}};
}

TEST(Help, EachCommandHasExamplesThatParseAndCompletesItsOptions) {
  const Scratch folder;
  const auto completions = [&](const std::string& words) {
    return matches_in(folder.shell("fusegrad __complete " + words).out, "^(\\S+)");
  };
  std::vector<std::string> commands{""};
  for (const std::string parent : {"", "train "}) {
    for (const std::string& name : completions(parent + "''")) commands.push_back(parent + name);
  }
  EXPECT_GE(commands.size(), 17U);
  for (const std::string& command : commands) {
    const std::string help = folder.shell("fusegrad " + command + " --help").out;
    const size_t footer = help.find("EXAMPLES:\n  fusegrad " + command);
    ASSERT_NE(footer, std::string::npos) << command;
    for (const std::string& example : matches_in(help.substr(footer), "^  (fusegrad .*)")) {
      const Outcome outcome = folder.shell("HF_HUB_OFFLINE=1 HF_HOME=. " + example + "\n");
      EXPECT_EQ(outcome.err.find("see --help"), std::string::npos) << outcome.err;
    }
    const std::set<std::string> offered = completions(command + " --");
    for (const std::string& option : matches_in(help, "^ {2,12}(?:-h, +)?(--[\\w-]+)"))
      EXPECT_TRUE(offered.contains(option)) << command << ' ' << option;
  }
  EXPECT_TRUE(
      std::regex_match(folder.shell("fusegrad --version").out, std::regex("\\d+\\.\\d+\\.\\d+\n")));
}

TEST(Help, BashCompletesCommandsOptionsAndChoices) {
  const Scratch folder;
  const auto offered = [&](const std::string& words) {
    return folder
        .shell(std::format(
            "bash -c 'source <(fusegrad completion bash); COMP_WORDS=(fusegrad {}); "
            "COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _fusegrad fusegrad; echo ${{COMPREPLY[@]}}'",
            words))
        .out;
  };
  EXPECT_EQ(offered("train c"), "classifier cnn\n");
  EXPECT_EQ(offered("train gpt a.txt --res"), "--resume\n");
  EXPECT_EQ(offered("train gpt --resume --he"), "--help --heads --head-size\n");
  EXPECT_EQ(offered("train gpt --norm \"\""), "layer rms\n");
  EXPECT_EQ(offered("eval --device = w"), "webgpu\n");
  EXPECT_EQ(offered("completion z"), "zsh\n");
  EXPECT_EQ(offered("train gpt --out \"\""), "\n");  // which leaves files to the shell
  EXPECT_EQ(folder.shell("fusegrad __complete export --bits=1").out, "--bits=16\n");
}

TEST(Inspect, ShowsAndDrawsTheLossCurve) {
  const Scratch folder;
  folder.shell(write_small_data);
  const auto trained = folder.shell("fusegrad train mlp rows.csv --out m --steps 95 --json").json();
  const auto curve = folder.shell("fusegrad inspect m --json").json()["curve"];
  EXPECT_EQ(curve["training"].size(), 10U);
  EXPECT_EQ(curve["validation"].back()["step"], 95);
  EXPECT_NEAR(curve["training"].back()["loss"], trained["train_loss"], 1e-4);
  EXPECT_TRUE(
      contains(folder.shell("fusegrad inspect m").out, {". training: ", "at step 95", " o"}));

  copy(folder / "m", folder / "<b>&\x01\xff é");
  ASSERT_EQ(folder.shell("fusegrad inspect ./'<'* --svg loss.svg").status, 0);
  const std::string svg = folder.read("loss.svg");
  EXPECT_TRUE(contains(svg, {">&lt;b&gt;&amp;\\x01\uFFFD é</text>", "<polyline"}));
  EXPECT_EQ(svg.find("<b>"), std::string::npos);

  EXPECT_TRUE(contains(folder.shell("fusegrad inspect m --svg loss.svg").err, {"--force"}));
  EXPECT_TRUE(contains(folder.shell("fusegrad inspect m --svg m --force").err, {"destroy"}));
  EXPECT_TRUE(contains(folder.shell("fusegrad inspect builtin:emoji --svg loss.svg --force").err,
                       {"no loss curve"}));
  EXPECT_EQ(folder.read("loss.svg"), svg);
}

TEST(Inspect, DrawsAnyCurveAndRefusesWhatIsNone) {
  const Scratch folder;
  const auto inspect = [&](const std::string& curve) {
    write_model_file(folder / "m", {}, {{"training.curve", curve}});
    return folder.shell("fusegrad inspect m --svg loss.svg --force");
  };
  for (const char* curve : {"1 0", "1 -3 2 -3", "1 1e308 9223372036854775807 -1e308", "5 1e-300"}) {
    EXPECT_EQ(inspect(curve).status, 0) << curve;
    EXPECT_TRUE(matches_in(folder.read("loss.svg"), "(nan|inf)").empty()) << curve;
  }
  for (const char* curve : {"1", "2 1 1 1", "1 nan", "steps"})
    EXPECT_TRUE(contains(inspect(curve).err, {"m: 'training.curve' is not"})) << curve;
}

}  // namespace
}  // namespace fg::test
