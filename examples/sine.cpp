// Fits a sine wave: a model, a training step, and a forward function on the same weights.
#include <fusegrad/fusegrad.h>

#include <cmath>
#include <iostream>

struct Net : fg::Module {
  fg::nn::Linear first{this, "first", 1, 32}, second{this, "second", 32, 32},
      out{this, "out", 32, 1};

  fg::Tensor operator()(const fg::Tensor& x) const {
    return out(fg::tanh(second(fg::tanh(first(x)))));
  }
};

int main() try {
  constexpr int steps = 6000;
  const Net net;
  const auto loss = [&](const fg::Tensor& x) { return fg::mse_loss(net(x), fg::sin(x)); };
  const auto train = fg::compile_training(net, fg::Adam{.lr = 0.01}, loss,
                                          {.schedule = fg::schedule::cosine(steps)});
  const auto predict = fg::compile([&](const fg::Tensor& x) { return net(x); });

  fg::Random random(0);
  const auto points = [&](int64_t count) { return fg::init::uniform(-4, 4)({count, 1}, random); };
  for (int step = 1; step <= steps; ++step) {
    const fg::Result result = train(points(128));  // nothing is read unless it is asked for
    if (step % 1000 == 0) std::cout << "step " << step << ", loss " << result.item() << '\n';
  }

  const fg::Array x = points(1000);
  const fg::Array y = predict(x).array();
  float worst = 0;
  for (int i = 0; i < 1000; ++i)
    worst = std::max(worst, std::abs(y.floats()[i] - std::sin(x.floats()[i])));
  std::cout << "largest error: " << worst << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
