#include "harness/reference_run.h"

namespace fg::test {
namespace {

ON_DEVICES(Training, "cpu", "portable", "cuda");

TEST_P(Training, AGptTakesTheStepsThatPyTorchTakes) {
  const Gpt model({.layers = 2, .heads = 2, .width = 12, .context = 9, .vocab = 17});
  const Trainer trainer =
      compile_training(model, AdamW{.lr = 0.01, .beta2 = 0.99, .weight_decay = 0.1},
                       [&](const Tensor& x, const Tensor& y) { return cross_entropy(model(x), y); },
                       {.schedule = schedule::warmup(3, schedule::cosine(7, 0.1)),
                        .clip_norm = 1,
                        .device = device()});
  expect_steps_of_pytorch(ModelFile("tests/references/gpt_steps.safetensors"), "", model, trainer);
}

struct OneWeight : Module {
  Parameter weight{this, "weight", {1}, init::constant(1)};
};

TEST_P(Training, AdamsEpsilonStandsOutsideTheRoot) {
  const OneWeight model;
  compile_training(model, Adam{.lr = 0.1, .epsilon = 1e-8},
                   [&] { return sum(model.weight * 1e-8); }, {.device = device()})();
  EXPECT_NEAR(model.weight.read().item(), 0.95, 1e-6);
}

TEST_P(Training, AForwardFunctionSeesTheLiveWeights) {
  const nn::Linear model(nullptr, "", 3, 2);
  const Function predict =
      compile([&](const Tensor& x) { return sum(model(x)); }, {.device = device()});
  const Array ones({1, 3}, {1.0F, 1.0F, 1.0F});
  const double before = predict(ones).item();  // before the trainer lays the weights end to end
  const Trainer train = compile_training(
      model, SGD{.lr = 0.5}, [&](const Tensor& x) { return sum(model(x)); }, {.device = device()});
  EXPECT_NEAR(train(ones).item(), before, 1e-6);
  EXPECT_NEAR(predict(ones).item(), before - 0.5 * 8, 1e-5);
}

TEST_P(Training, DropoutActsOnlyInATrainingStep) {
  const OneWeight model;
  const auto mean_square = [&] {
    return mean(square(nn::Dropout{0.5}(broadcast_to(model.weight, {4096}))));
  };
  EXPECT_EQ(run(device(), mean_square)[0].floats()[0], 1);
  EXPECT_NEAR(compile_training(model, SGD{}, mean_square, {.device = device()})().item(), 2, 0.15);
}

TEST(TrainingOnTheCpu, TheNumberOfThreadsDoesNotChangeTheBits) {
  const auto trained_with = [](int threads) {
    manual_seed(3);
    const Gpt model(
        {.layers = 1, .heads = 3, .width = 96, .context = 100, .vocab = 65, .dropout = 0.1});
    const Trainer train = compile_training(
        model, AdamW{},
        [&](const Tensor& x, const Tensor& y) { return cross_entropy(model(x), y); },
        {.clip_norm = 1, .device = Device("cpu", {.threads = threads})});
    for (int step = 0; step < 3; ++step)
      train.call(random_arrays(std::vector<InputSpec>(2, {{7, 100}, DType::i32, 0, 65}), step));
    return model.tokens.weight.read().array();
  };
  EXPECT_TRUE(have_same_bits(trained_with(1), trained_with(5)));
}

}  // namespace
}  // namespace fg::test
