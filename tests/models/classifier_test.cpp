#include <cmath>
#include <format>

#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

constexpr ClassifierConfig little_classifier{.rows = 256,
                                             .ngram_width = 16,
                                             .vocab = 40,
                                             .embedding = 8,
                                             .width = 16,
                                             .layers = 1,
                                             .heads = 2,
                                             .feed_forward = 24,
                                             .hidden = 32};

/// One word in each text tells its class. One label in `noise` is drawn anew.
LabelledTexts fruit_texts(int count, uint64_t seed, int noise = 1 << 30) {
  constexpr std::array fruit = {"apple", "ブドウ", "слива"};
  Random random(seed);
  LabelledTexts data;
  while (count-- > 0) {
    const int64_t kind = random.below(3);
    data.add(word_salad(static_cast<int>(random.below(3)), random.bits()) + fruit.at(kind) + " " +
                 word_salad(1, random.bits()),
             {std::to_string(random.below(noise) == 0 ? random.below(3) : kind)});
  }
  return data;
}

TEST(Classifier, NetworkIsTheOneThatIsDescribed) {
  const ModelFile file("tests/references/classifier.safetensors");
  ClassifierConfig config = little_classifier;
  std::tie(config.ngrams, config.tokens) = std::pair(5, 6);
  const std::vector inputs{file.read("rows"), file.read("signs"), file.read("ids"),
                           file.read("lengths")};
  for (const char* name : {"cpu", "portable"}) {
    const ClassifierNetwork network(config, 3);
    file.read_into(network.variables(), "weights.");
    EXPECT_TRUE(
        is_close(Exact(run(
                     test_device(name), [&](const Tensors& in) { return network(in); }, inputs)[0]),
                 Exact(file.read("logits"))));
  }
}

TEST(Classifier, LearnsAndSurvivesPackingAnotherDeviceAndAnotherBatch) {
  const Scratch folder;
  const LabelledTexts test = fruit_texts(150, 1);
  const TextClassifier trained =
      TextClassifier::train(fruit_texts(300, 0), little_classifier, {}, test_device("cpu")).get();
  const auto expected = trained.predict(test.texts, 3).get();
  for (const auto& [bits, device] : {std::pair(32, "portable"), {8, "cpu"}, {4, "cpu"}}) {
    trained.save(folder / "m", bits);
    const TextClassifier model = TextClassifier::open(folder / "m");
    model.place_on(test_device(device));
    EXPECT_EQ(model.assess(test).get().evaluation.accuracy, 1) << bits;
    EXPECT_NEAR(model.predict(test.texts).get()[7][0].probability, expected[7][0].probability,
                bits == 32 ? 1e-5 : 0.02);
  }
  for (const size_t text : {0, 77, 149}) {
    const auto alone = trained.predict({"", test.texts[text]}, 3).get()[1];
    for (size_t rank = 0; rank < 3; ++rank)
      EXPECT_EQ(alone[rank].probability, expected[text][rank].probability);
  }
}

TEST(Classifier, ProbabilitiesMatchHowOftenItIsRight) {
  ClassifierConfig config = little_classifier;
  config.ngrams_only = true;
  const TextClassifier model =
      TextClassifier::train(fruit_texts(6000, 0, 2), config, {.steps = 300}, test_device("cpu"))
          .get();
  double mean = 0;
  for (const std::vector<Prediction>& best : model.predict(fruit_texts(200, 1).texts).get())
    mean += best[0].probability / 200;
  EXPECT_NEAR(mean, 2 / 3.0,
              0.07);  // half of the labels are kept, and a third of the others drawn right
}

TEST(Classifier, GivesEachOfSeveralLabels) {
  LabelledTexts data;
  for (int i = 0; i < 400; ++i) {
    std::vector<std::string> labels;
    std::string text = word_salad(1, i);
    for (const auto& [bit, word] : {std::pair(1, "apple"), {2, "plum"}, {4, "quince"}}) {
      if ((i & bit) != 0) text += " " + labels.emplace_back(word);
    }
    data.add(text, labels);
  }
  const TextClassifier model =
      TextClassifier::train(data, little_classifier, {.steps = 600}, test_device("cpu")).get();
  const auto found = model.predict({"the cat quince and apple", "a dog plum"}).get();
  ASSERT_EQ(std::pair(found[0].size(), found[1].size()), (std::pair<size_t, size_t>(2, 1)));
  EXPECT_NE(found[0][0].label, "plum");
  EXPECT_EQ(found[1][0].label, "plum");
  EXPECT_GT(model.assess(data).get().confusions.micro_f1(), 0.98);
}

TEST(Packing, StaysWithinHalfAStepAndKeepsShapes) {
  const Scratch folder;
  Array values = random_arrays({{{7, 11}}})[0];
  for (int i = 32; i < 64; ++i) values.floats()[i] *= 1e-9F;
  for (const auto& [bits, step] : {std::pair(16, 1 / 1024.0), {8, 2 / 126.0}, {4, 2 / 7.0}}) {
    write_model_file(folder / "m",
                     {{"w", values}, {"zeros", Array({2, 3})}, {"gain", Array({1}, {0.1F})}}, {},
                     bits);
    const ModelFile file(folder / "m");
    const Array read = file.read("w");
    ASSERT_EQ(read.shape(), values.shape());
    // With 4 bits, the largest may be clipped by a step.
    for (int i = 0; i < 77; ++i)
      EXPECT_NEAR(read.floats()[i], values.floats()[i],
                  step * (bits == 4 ? 1.5 : 0.5) * (i / 32 == 1 && bits < 16 ? 1e-9 : 1))
          << bits;
    EXPECT_TRUE(have_same_bits(file.read("gain"), Array({1}, {0.1F})));
    EXPECT_EQ(std::ranges::count(Exact(file.read("zeros")).values, 0), 6);
  }
}

class ClassifierCommands : public testing::Test {
 protected:
  ClassifierCommands() {
    std::string table = "text,kind\n";
    const LabelledTexts data = fruit_texts(120, 0);
    for (size_t i = 0; i < data.texts.size(); ++i)
      table += std::format("\"{}\",c{}\n", data.texts[i], data.classes[data.labels[i][0]]);
    folder.write("t.csv", table + "kiwi,rare\n,c0\n");
  }

  Outcome train(const std::string& more) const {
    return folder.shell(
        "fusegrad train classifier --rows 256 --width 16 --feed-forward 16 --device cpu --json " +
        more);
  }

  Scratch folder;
};

TEST_F(ClassifierCommands, TrainResumeExportAndPredict) {
  ASSERT_EQ(train("t.csv --out whole").json()["validation"]["accuracy"], 1);
  train("t.csv --out parts --stop-after 73");
  EXPECT_EQ(
      folder.shell("fusegrad train classifier t.csv --out parts --resume --device cpu").status, 0);
  EXPECT_TRUE(folder.read("parts") == folder.read("whole"));

  EXPECT_EQ(folder
                .shell("fusegrad export whole --out m --bits 8 && fusegrad export m --out v "
                       "--format vocabulary")
                .status,
            0);
  EXPECT_TRUE(folder.read("v").starts_with("ETK2"));
  EXPECT_EQ(train("t.csv --out other --steps 1 --tokenizer v").status, 0);
  folder.write("new.csv", "KIND;TEXT\nC0;an apple\nunheard;apple\n");
  const auto scored = folder.shell("fusegrad eval m new.csv --json").json();
  EXPECT_EQ(scored["accuracy"], 0.5);
  EXPECT_EQ(scored["confusions"][0]["actual"], "unheard");

  const std::string by_argument =
      folder.shell("fusegrad predict m 'an APPLE' '' '[ブドウ,a]' --top 2").out;
  EXPECT_TRUE(by_argument.starts_with("c0\t0.9"));
  EXPECT_EQ(std::ranges::count(by_argument, '\n'), 3);
  EXPECT_EQ(folder.shell("printf 'an APPLE\\r\\n\\n[ブドウ,a]' | fusegrad predict m --top 2").out,
            by_argument);
  EXPECT_EQ(folder.shell("fusegrad predict m --file t.csv --json").json()["predictions"].size(),
            122U);
}

TEST_F(ClassifierCommands, OddInputGivesASoundResultOrAClearMessage) {
  std::string huge;
  while (huge.size() < 1 << 20) huge += "apple é ";
  folder.write("odd.csv", folder.read("t.csv") + huge + ",c0\n😀🎉,c1\n");
  ASSERT_EQ(train("odd.csv --out m --ngrams-only").status, 0);
  folder.write("lines", huge + "\n😀\n\n");
  const auto found =
      folder.shell("fusegrad predict m --file lines --top 9 --json").json()["predictions"];
  EXPECT_EQ(found[0][0]["label"], "c0");
  for (const auto& choices : found) {
    double total = 0;
    for (const auto& choice : choices) total += choice["probability"].get<double>();
    EXPECT_NEAR(total, 1, 1e-5);
  }

  folder.write("two.csv", "text,label\ngood day,yes\nbad night,no\n");
  EXPECT_TRUE(contains(train("two.csv --out two").err, {"too few examples"}));
  // Two texts leave a doubt of 1 / (2 + 2), of which half falls to the other class.
  EXPECT_TRUE(folder.shell("fusegrad predict two 'bad night'").out.starts_with("no\t0.8"));
  folder.write("one.csv", "text,label\ngood day,yes\nbad night,YES\n");
  EXPECT_TRUE(contains(train("one.csv --out new").err, {"the same label"}));
  EXPECT_TRUE(contains(train("t.csv --out new --rows 100").err, {"power of two"}));
  EXPECT_TRUE(contains(folder.shell("fusegrad generate m").err, {"'classifier'"}));
}

TEST(Emoji, AreSuggestedStraightAway) {
  const Scratch folder;
  const TextClassifier model = TextClassifier::open("builtin:emoji");
  EXPECT_GE(model.labels().classes.size(), 800U);
  EXPECT_LE(std::filesystem::file_size("models/emoji/emoji.safetensors"), 1'000'000U);
  EXPECT_EQ(
      folder.shell("fusegrad predict builtin:emoji 'pizza tonight?' 'two elephnts' | cut -f 1").out,
      "🍕\n🐘\n");
}

}  // namespace
}  // namespace fg::test
