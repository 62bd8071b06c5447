// A transformer learns to add two-digit numbers. Only the answer's digits count in the loss, and a
// capture shows where its attention goes.
#include <fusegrad/fusegrad.h>

#include <iostream>

constexpr int64_t length =
    6;  // 47 + 85 is 4 7 8 5, then the sum from its last digit: 2 3 (and 1 to predict)
constexpr int64_t heads = 4;

struct Adder : fg::Module {
  fg::nn::Embedding digits{this, "digits", 10, 64}, places{this, "places", length, 64};
  fg::ModuleList<fg::nn::TransformerBlock> blocks{
      this, "blocks", 2, 64, heads, fg::nn::TransformerBlockOptions{.causal = true}};
  fg::nn::RMSNorm norm{this, "norm", 64};
  fg::nn::Linear out{this, "out", 64, 10};

  fg::Tensor operator()(const fg::Tensor& x) const {
    return out(norm(blocks(digits(x) + places.weight)));
  }
};

static std::vector<fg::Array> problems(int64_t count, fg::Random& random) {
  std::vector<int32_t> inputs;
  std::vector<int32_t> targets;
  for (int64_t i = 0; i < count; ++i) {
    const auto a = static_cast<int32_t>(random.below(100));
    const auto b = static_cast<int32_t>(random.below(100));
    const int32_t sum = a + b;
    inputs.insert(inputs.end(), {a / 10, a % 10, b / 10, b % 10, sum % 10, sum / 10 % 10});
    targets.insert(targets.end(), 3, fg::ignored_target);
    targets.insert(targets.end(), {sum % 10, sum / 10 % 10, sum / 100});
  }
  return {fg::Array({count, length}, inputs), fg::Array({count, length}, targets)};
}

int main() try {
  const Adder adder;
  const auto loss = [&](const fg::Tensor& x, const fg::Tensor& y) {
    return fg::cross_entropy(adder(x), y);
  };
  const auto train = fg::compile_training(
      adder, fg::AdamW{.lr = 3e-3, .beta2 = 0.99}, loss,
      {.schedule = fg::schedule::warmup(50, fg::schedule::cosine(950)), .clip_norm = 1});
  fg::Random random(0);
  for (int step = 1; step <= 1000; ++step) {
    const fg::Result result = train.call(problems(64, random));
    if (step % 200 == 0) std::cout << "step " << step << ", loss " << result.item() << '\n';
  }

  const auto share_right = [&](const fg::Tensor& x, const fg::Tensor& y) {
    return fg::mean(fg::min((fg::argmax(adder(x), -1) == y) | (y == fg::ignored_target), 1));
  };
  const fg::Result result = fg::compile(share_right, {.captures = {"blocks.0.attention.weights"}})
                                .call(problems(1000, random));
  const fg::Array weights =
      result.array("blocks.0.attention.weights");  // [problem, head, query, key]
  std::cout << "attention to the four digits, for the last digit of the first sum:\n";
  for (int64_t head = 0; head < heads; ++head) {
    for (const float weight : weights.floats().subspan((head * length + 3) * length, 4))
      std::cout << '\t' << std::fixed << weight;
    std::cout << '\n';
  }
  std::cout << "share of sums that are right: " << result.item() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
