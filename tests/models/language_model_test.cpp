#include <cmath>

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

TEST_F(SmallLanguageModel, TakesTheLikeliestTokensAlsoPastItsContext) {
  std::vector<int32_t> text(ids.begin(), ids.begin() + 2);
  for (const int32_t id :
       model.generate(text, {.tokens = 12, .sampling = {.temperature = 0}}).get()) {
    const std::vector<double> scores =
        log_probabilities(std::span(text).last(std::min<size_t>(text.size(), 6)));
    EXPECT_EQ(id, std::ranges::max_element(scores) - scores.begin());
    text.push_back(id);
  }
  EXPECT_EQ(text.size(), 14U);
}

}  // namespace
}  // namespace fg::test
