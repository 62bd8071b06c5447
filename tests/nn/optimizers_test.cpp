#include <cmath>

#include "harness/reference_run.h"

namespace fg::test {
namespace {

ON_DEVICES(Optimizers, "cpu", "portable", "cuda");

/// As in make_references.py.
struct ManyLayers : Module {
  nn::Conv2d image{this, "image", 2, 4, 3, {.padding = 1}};
  nn::Conv1d signal{this, "signal", 4, 3, 2, {.stride = 2}};
  nn::RMSNorm rms{this, "rms", 12};
  nn::Linear hidden{this, "hidden", 12, 17};
  nn::LayerNorm norm{this, "norm", 17};
  nn::Linear out{this, "out", 17, 3};

  Tensor operator()(const Tensor& x) const {
    const Tensor pooled = flatten(max_pool2d(tanh(image(x)), 2), 2);
    return out(norm(tanh(hidden(rms(flatten(signal(pooled), 1))))));
  }
};

/// A user's own: it has no `batching`, so it is given one parameter at a time.
struct Adagrad {
  double lr;

  Tensor operator()(const Step& step) const {
    const Variable squares = step.slot("squares");
    squares.assign(squares + square(step.grad));
    return step.weight - step.lr * step.grad / (sqrt(squares) + 1e-3);
  }
};

TEST_P(Optimizers, TakeTheStepsThatPyTorchTakes) {
  const std::map<std::string, Recipe> runs = {
      {"sgd", {SGD{.lr = 0.05}, {.schedule = schedule::staircase(3, 0.5)}}},
      {"momentum",
       {SGD{.lr = 0.02, .momentum = 0.9, .weight_decay = 0.1},
        {.schedule = schedule::multi_step({2, 7}, 0.3)}}},
      {"nesterov",
       {SGD{.lr = 0.02, .momentum = 0.8, .nesterov = true},
        {.schedule = schedule::linear(8, 0.2)}}},
      {"adam", {Adam{.lr = 0.01, .weight_decay = 0.1}, {.schedule = schedule::cosine(10, 0.1)}}},
      {"adamw",
       {AdamW{.lr = 0.01, .weight_decay = 0.5}, {.clip_norm = 0.5, .frozen = {"image.*"}}}},
      {"muon",
       {SGD{.lr = 0.01},
        {.groups = {{"hidden.weight", Muon{}}, {"out.weight", Muon{.nesterov = false}}}}}},
      {"accumulated", {Adam{.lr = 0.01}, {.accumulate = 2}}},
      {"normalized", {SGD{.lr = 0.02}, {.normalize_gradients = true}}},
      {"adagrad",
       {Adagrad{.lr = 0.02}, {.schedule = [](const Tensor& step) { return rsqrt(step + 1); }}}},
  };
  const ModelFile file("tests/references/optimizer_steps.safetensors");
  std::vector<Trainer> kept;  // with their pipelines, which the later ones share
  std::deque<ManyLayers> models;
  for (auto [name, recipe] : runs) {
    const ManyLayers& model = models.emplace_back();
    recipe.options.device = device();
    const auto loss = [&](const Tensor& x, const Tensor& y) { return cross_entropy(model(x), y); };
    expect_steps_of_pytorch(file, name + ".", model,
                            kept.emplace_back(model, recipe.optimizer, loss, recipe.options));
  }
}

TEST_P(Optimizers, RatesAndResetsNeedNoCompiling) {
  const nn::Linear model(nullptr, "", 1, 1, {.init = init::constant(1)});
  const Trainer train = compile_training(model, SGD{.lr = 0.1, .momentum = 0.5},
                                         [&] { return sum(model.weight) + sum(*model.bias); },
                                         {.groups = {{"bias", SGD{.lr = 1}}}, .device = device()});
  const auto weight_after_a_step = [&] {
    train();
    return model.weight.read().item();
  };
  EXPECT_NEAR(weight_after_a_step(), 0.9, 1e-6);
  train.set_learning_rate(0.2);
  train.set_learning_rate(3, "bias");
  EXPECT_NEAR(weight_after_a_step(), 0.9 - 0.2 * 1.5, 1e-6);
  EXPECT_NEAR(model.bias.value().read().item(), -4, 1e-6);
  train.reset_optimizer();
  model.reset();
  EXPECT_NEAR(weight_after_a_step(), 0.8, 1e-6);
  EXPECT_EQ(train.function().compilations(), 1);
}

TEST(OptimizerOptions, APatternThatFitsNothingIsAMistake) {
  const ManyLayers model;
  const auto make = [&] {
    compile_training(model, SGD{}, [] { return zeros({}); },
                     {.frozen = {"hiden.*"}, .device = test_device("cpu")});
  };
  EXPECT_TRUE(throws<InputError>(make, {"'hiden.*'", "hidden.weight"}));
}

TEST(Initializers, HaveTheirSpread) {
  const std::vector<std::tuple<Initializer, double, double>> cases = {
      {init::normal(0.5, 2), 2, 0.5},
      {init::uniform(0, 6), 3, std::numbers::sqrt3},
      {init::kaiming_normal(), 0, 0.1},
      {init::kaiming_uniform(2), 0, std::sqrt(0.02)}};
  Random random(0);
  for (const auto& [initializer, centre, deviation] : cases) {
    const auto moments = [](const Tensor& x) { return std::pair(mean(x), sqrt(variance(x))); };
    const std::vector<Array> found =
        run(test_device("cpu"), moments, {initializer({500, 8, 5, 5}, random)});
    EXPECT_NEAR(found[0].floats()[0], centre, 0.015 * deviation);
    EXPECT_NEAR(found[1].floats()[0], deviation, 0.01 * deviation);
  }
}

// Of a diagonal gradient, the singular values can be read off the step.
TEST(QuickMuon, BringsSingularValuesNearOne) {
  for (const Shape& shape : {Shape{5, 8}, Shape{8, 5}}) {
    Module model;
    const Parameter weight(&model, "w", shape, init::constant(0));
    Array gradient(shape);
    for (int i = 0; i < 5; ++i)
      gradient.floats()[i * shape[1] + i] = std::pow(-0.3F, static_cast<float>(i));
    compile_training(model, Muon{.lr = 1, .quick = true},
                     [&](const Tensor& g) { return sum(weight * g); },
                     {.device = test_device("cpu")})(gradient);
    const Array moved = weight.read().array();
    for (int64_t i = 0; i < moved.size(); ++i) {
      const double wanted = gradient.floats()[i] == 0 ? 0 : gradient.floats()[i] > 0 ? -1 : 1;
      EXPECT_NEAR(moved.floats()[i] / std::sqrt(std::max(1.0, static_cast<double>(shape[0]) /
                                                                  static_cast<double>(shape[1]))),
                  wanted, 0.58 * std::abs(wanted));
    }
  }
}

}  // namespace
}  // namespace fg::test
