// What docs/limits.md says that threads may share. `./run sanitize` also looks for races in it.
#include <future>
#include <latch>

#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

/// Threads that start together, so that they also meet in what is set up on first use, must each
/// get what one gets alone.
void expect_same_on_threads(const auto& work) {
  constexpr int threads = 3;
  std::latch start(threads);
  std::array<std::future<decltype(work())>, threads> results;
  for (auto& result : results) {
    result = std::async(std::launch::async, [&] {
      start.arrive_and_wait();
      return work();
    });
  }
  for (const auto& result : results) result.wait();
  const auto alone = work();
  for (auto& result : results) EXPECT_TRUE(result.get() == alone);
}

TEST(Threads, ShareTokenizers) {
  const std::string text = word_salad(200);
  for (const Tokenizer& tokenizer : {Tokenizer(text), Tokenizer::of_words({"cat", "café"}),
                                     Tokenizer::open("tests/references/huggingface/split.json")})
    expect_same_on_threads([&] { return tokenizer.decode(tokenizer.encode(text).ids); });
  const UnigramTokenizer pieces = UnigramTokenizer::train(std::array{normalize_text(text)}, 30);
  expect_same_on_threads([&] { return pieces.encode(normalize_text(text)); });
}

TEST(Threads, ShareACorpusThatLiesInAFile) {
  std::vector<int32_t> ids((32 << 20) + 1);
  for (int32_t at = 0; at < 4000; ++at) ids[at] = at % 3;
  const TokenCorpus corpus(ids, Tokenizer("abc"));
  expect_same_on_threads([&] {
    std::vector<std::vector<int32_t>> read(2000);
    for (int64_t first = 0; first < std::ssize(read); ++first)
      read[first] = corpus.read({first, first + 5});
    return read;
  });
}

TEST(Threads, ShareAStoredModelAndTheCpu) {
  const StoredGpt stored = open_gpt(ModelFile("tests/references/version1/gpt.safetensors"));
  const ModelFile emoji = open_model_file("builtin:emoji");
  const Device cpu("cpu", {.threads = 2});
  expect_same_on_threads([&] {
    LanguageModel model(stored);
    model.place_on(cpu);
    const TextClassifier classifier(emoji);
    classifier.place_on(cpu);
    return std::pair(model.generate({1}, {.tokens = 30}).get(),
                     classifier.predict({"pizza tonight?"}).get()[0][0].probability);
  });
  EXPECT_EQ(cpu.live_bytes(), 0);
}

TEST(Threads, TrainSeparateModelsOnOneCpuOrOnTheirOwn) {
  const Device shared("cpu", {.threads = 2});
  for (const bool shares : {true, false}) {
    expect_same_on_threads([&] {
      const Gpt model({.layers = 1, .heads = 2, .width = 16, .context = 16, .vocab = 11});
      model.reset(1);
      const Trainer step = compile_training(
          model, AdamW{}, [&](const Tensor& ids) { return cross_entropy(model(ids), ids); },
          {.device = shares ? shared : Device("cpu", {.threads = 2})});
      std::array<double, 30> losses{};
      for (double& loss : losses) loss = step(Array({8, 16}, DType::i32)).item();
      return losses;
    });
  }
}

}  // namespace
}  // namespace fg::test
