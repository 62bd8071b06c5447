#include <cmath>
#include <numeric>

#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

TEST(Sample, DrawsEachTokenAsOftenAsItShould) {
  const std::vector<float> logits = {std::log(0.1F), std::log(0.4F), std::log(0.2F),
                                     std::log(0.3F)};
  const std::vector<std::pair<Sampling, std::array<double, 4>>> expectations = {
      {{.temperature = 1}, {0.1, 0.4, 0.2, 0.3}},
      {{.temperature = 0}, {0, 1, 0, 0}},
      {{.temperature = 0.5}, {1 / 30.0, 16 / 30.0, 4 / 30.0, 9 / 30.0}},
      {{.temperature = 1, .top_k = 2}, {0, 4 / 7.0, 0, 3 / 7.0}},
      {{.temperature = 1, .top_p = 0.75}, {0, 4 / 9.0, 2 / 9.0, 3 / 9.0}},
  };
  Random random(0);
  for (const auto& [sampling, expected] : expectations) {
    std::array<double, 4> shares{};
    for (int draw = 0; draw < 20000; ++draw)
      shares.at(sample(logits, sampling, random)) += 1 / 20000.0;
    for (size_t id = 0; id < 4; ++id)
      EXPECT_NEAR(shares.at(id), expected.at(id), expected.at(id) == 0 ? 0 : 0.012);
  }
}

class SmallLanguageModel : public testing::Test {
 protected:
  SmallLanguageModel() {
    model.place_on(test_device("cpu"));
    Random random(0);  // large weights, so that every token of the context matters
    for (const auto& [name, weight] : model.network().parameters())
      weight.set(init::normal(0.7)(weight.shape(), random));
  }

  /// The oracle's, for the token after the last.
  std::vector<double> log_probabilities(std::span<const int32_t> seen) const {
    const std::vector inputs{Array({1, std::ssize(seen)}, std::vector(seen.begin(), seen.end()))};
    const auto body = [&](const Tensor& window) {
      return slice(log_softmax(model.network()(window)), 1, -1);
    };
    return Oracle(body, inputs)(to_exact(inputs))[0].values;
  }

  LanguageModel model{{.layers = 1, .heads = 2, .width = 8, .context = 6},
                      Tokenizer(word_salad(9))};
  std::vector<int32_t> ids = model.tokenizer().encode(word_salad(9)).ids;
};

TEST_F(SmallLanguageModel, EvaluatesEachTokenOnceInConsecutiveWindows) {
  double loss = 0;
  for (size_t next = 1; next < ids.size(); ++next) {
    const size_t start = (next - 1) / 6 * 6;
    loss -= log_probabilities(std::span(ids).subspan(start, next - start))[ids[next]];
  }
  const Evaluation evaluation = model.evaluate(ids).get();
  EXPECT_EQ(evaluation.examples, std::ssize(ids) - 1);
  EXPECT_NEAR(evaluation.loss, loss / static_cast<double>(evaluation.examples), 1e-5);
}

TEST_F(SmallLanguageModel, GivesProbabilitiesAndEmbeddings) {
  const std::vector start(ids.begin(), ids.begin() + 6);
  const Analysis analysis = model.analyze(start, {.hidden = true}).get();
  for (size_t next = 1; next < 6; ++next)
    EXPECT_NEAR(analysis.probabilities.at(next - 1),
                std::exp(log_probabilities(std::span(ids).first(next))[ids[next]]), 1e-6);
  const Completion next =
      model.complete({start}, {.tokens = 1, .with_probabilities = true}).get()[0];
  EXPECT_NEAR(next.probabilities.at(0), std::exp(log_probabilities(start)[next.ids[0]]), 1e-6);

  std::vector<double> total(8);
  for (const Array& states :
       {analysis.hidden.back(),
        model.analyze({ids[6], ids[7], ids[8]}, {.hidden = true}).get().hidden.back()}) {
    for (int64_t i = 0; i < states.size(); ++i) total[i % 8] += states.floats()[i];
  }
  const double length =
      std::sqrt(std::inner_product(total.begin(), total.end(), total.begin(), 0.0));
  for (double& value : total) value /= length;
  EXPECT_TRUE(is_close(Array({8}, model.embed({ids.begin(), ids.begin() + 9}).get()), total));
}

TEST_F(SmallLanguageModel, EndsBeforeAStopStringAndNeverShowsItsStart) {
  GenerateOptions options{.tokens = 40, .sampling = {.temperature = 3}};
  const std::string whole = model.complete({{}}, options).get()[0].text;
  options.stop = {"never", whole.substr(20, 4)};
  std::string shown;
  options.on_text = [&](std::string_view piece) { return shown.append(piece).size() < 100; };
  const Completion cut = model.complete({{}}, options).get()[0];
  EXPECT_EQ(cut.text, whole.substr(0, whole.find(options.stop[1])));
  EXPECT_EQ(shown, cut.text);
  EXPECT_EQ(model.tokenizer().decode(cut.ids), cut.text);
  EXPECT_EQ(cut.ending, Completion::stop_string);
}

TEST(Generating, AnEmojiOfSeveralTokensIsStreamedWhole) {
  std::string text;
  while (text.size() < 2000) text += "😀";
  const TextSource source = TextSource::of_text(text);
  GptPreset preset = gpt_preset("tiny");
  std::tie(preset.config.layers, preset.config.width, preset.config.context) = std::tuple(1, 32, 8);
  GptTask task(TokenCorpus(source, Tokenizer::train_bpe(source, 256)), preset);
  TrainingRun({}).fit(task, test_device("cpu")).get();
  std::vector<std::string> pieces;
  const auto collect = [&](std::string_view piece) {
    return pieces.emplace_back(piece).size() < 5;
  };
  LanguageModel& model = task.language_model();
  model
      .generate(model.tokenizer().encode("😀").ids,
                {.tokens = 6, .sampling = {.temperature = 0}, .on_text = collect})
      .get();
  EXPECT_EQ(pieces, (std::vector<std::string>{"", "", "", "😀", "", "\uFFFD"}));
}

/// Between them, every choice that a GPT offers.
std::vector<GptConfig> gpt_forms() {
  return {{.layers = 2, .heads = 2, .width = 8, .context = 8, .bias = true},
          {.layers = 2,
           .heads = 4,
           .width = 8,
           .context = 8,
           .positions = Positions::rotary,
           .norm = nn::NormKind::rms,
           .activation = Activation::swiglu,
           .key_heads = 2,
           .head_size = 16,
           .qk_norm = true,
           .tied_head = false,
           .lora_rank = 2},
          {.layers = 1,
           .heads = 1,
           .width = 6,
           .context = 8,
           .positions = Positions::rotary,
           .activation = Activation::relu_squared,
           .output_projection = false}};
}

ON_DEVICES(EachGpt, "cpu", "portable", "cuda");

TEST_P(EachGpt, ACacheAndABatchGiveTheOraclesTokensAlsoPastTheContext) {
  for (const GptConfig& config : gpt_forms()) {
    LanguageModel model(config, Tokenizer(word_salad(9)));
    model.place_on(device());
    for (const auto& [name, weight] : model.network().parameters())
      weight.initialize(1, init::normal(0.6));
    const std::vector<std::vector<int32_t>> prompts{
        {3}, {1, 2, 3, 4, 5}, {9, 8, 7, 6, 5, 4, 3, 2, 1, 0, 1}};
    const GenerateOptions options{
        .tokens = 9, .sampling = {.temperature = 0}, .with_probabilities = true};
    const std::vector<Completion> batch = model.complete(prompts, options).get();
    for (size_t row = 0; row < prompts.size(); ++row) {
      std::vector<int32_t> text = prompts[row];
      for (size_t i = 0; i < 9; ++i) {
        const size_t seen = text.size() <= 8 ? text.size() : 8 - text.size() % 2;
        const std::vector inputs{
            Array({1, static_cast<int64_t>(seen)}, std::vector(text.end() - seen, text.end()))};
        const auto body = [&](const Tensor& ids) {
          return slice(softmax(model.network()(ids)), 1, -1);
        };
        const std::vector<double> expected = Oracle(body, inputs)(to_exact(inputs))[0].values;
        text.push_back(batch[row].ids.at(i));
        ASSERT_EQ(text.back(), std::ranges::max_element(expected) - expected.begin());
        EXPECT_NEAR(batch[row].probabilities[i], expected[text.back()], 2e-5);
      }
      EXPECT_EQ(model.generate(prompts[row], options).get(), batch[row].ids);
    }
    GenerateOptions uncached = options;
    uncached.cached = false;
    EXPECT_EQ(model.generate(prompts[1], uncached).get(), batch[1].ids);
  }
}

TEST_P(EachGpt, ACacheIsWrittenInPlace) {
  const Variable cache({2, 3, 5, 4});
  const Body body = [&](const Tensor& x, const Tensor& start) {
    cache.assign(update_slice(cache, x * 2, 2, start));
    return sum(cache, {1, 3});
  };
  const std::vector inputs{random_arrays({{{2, 3, 2, 4}}})[0], Array({2}, {3, 1})};
  EXPECT_TRUE(
      contains(compile(body, {.device = device()}).listing(inputs).plan, {"map 48", " row v"}));
  EXPECT_TRUE(matches_oracle(device(), body, inputs));
}

TEST(Recomputing, GivesTheSameGradientsInLessMemory) {
  const std::vector<Array> batch =
      random_arrays({{{8, 64}, DType::i32, 0, 20}, {{8, 64}, DType::i32, 0, 20}});
  std::vector<std::pair<Array, int64_t>> outcomes;
  for (const bool recomputes : {false, true}) {
    const Device device("cpu");
    manual_seed(0);
    const Gpt gpt({.layers = 6,
                   .heads = 2,
                   .width = 32,
                   .vocab = 20,
                   .dropout = 0.2,
                   .recompute = recomputes});
    const auto gradient = [&](const Tensor& ids, const Tensor& targets) {
      return grad(gpt.score(ids, targets).loss, {gpt.tokens.weight});
    };
    const Array values =
        compile(gradient, {.device = device, .training = true}).call(batch).array();
    outcomes.emplace_back(values, device.peak_bytes());
  }
  EXPECT_TRUE(is_close(Exact(outcomes[1].first), Exact(outcomes[0].first)));
  EXPECT_LT(2 * outcomes[1].second, outcomes[0].second);
}

}  // namespace
}  // namespace fg::test
