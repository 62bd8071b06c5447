// REINFORCE balances a pole on a cart. The world runs on the host, so the policy is called
// thousands of times on tiny batches: a job for the CPU.
#include <fusegrad/fusegrad.h>

#include <cmath>
#include <iostream>

constexpr int64_t carts = 32;
constexpr int64_t horizon = 200;

struct Policy : fg::Module {
  fg::nn::Linear hidden{this, "hidden", 4, 32}, out{this, "out", 32, 2};

  fg::Tensor operator()(const fg::Tensor& state) const { return out(fg::tanh(hidden(state))); }
};

/// Barto, Sutton and Anderson's dynamics, for 20 ms. Returns whether the pole still stands.
static bool push(std::span<float> state, bool to_the_right) {
  auto [x, speed, angle, spin] = std::tie(state[0], state[1], state[2], state[3]);
  const float thrust =
      ((to_the_right ? 10.0F : -10.0F) + 0.05F * spin * spin * std::sin(angle)) / 1.1F;
  const float torque = (9.8F * std::sin(angle) - std::cos(angle) * thrust) /
                       (2 / 3.0F - std::cos(angle) * std::cos(angle) / 22);
  x += 0.02F * speed;
  speed += 0.02F * (thrust - torque * std::cos(angle) / 22);
  angle += 0.02F * spin;
  spin += 0.02F * torque;
  return std::abs(x) < 2.4F && std::abs(angle) < 0.21F;
}

/// One episode for each cart: the states, the actions, and 1 wherever the pole stood afterwards.
static std::vector<fg::Array> play(const fg::Function& act, fg::Random& random) {
  fg::Array states({horizon, carts, 4});
  fg::Array actions({horizon, carts}, fg::DType::i32);
  fg::Array rewards({horizon, carts});
  std::ranges::fill(actions.ints(), fg::ignored_target);
  fg::Array now = fg::init::uniform(-0.05, 0.05)({carts, 4}, random);
  for (int64_t first = 0; first < horizon * carts; first += carts) {
    std::ranges::copy(now.floats(), &states.floats()[4 * first]);
    const fg::Array chosen = act(now).array();
    for (int64_t cart = 0; cart < carts; ++cart) {
      if (first > 0 && rewards.floats()[first - carts + cart] == 0) continue;
      actions.ints()[first + cart] = chosen.ints()[cart];
      rewards.floats()[first + cart] =
          push(now.floats().subspan(4 * cart, 4), chosen.ints()[cart] == 1) ? 1 : 0;
    }
  }
  return {states, actions, rewards};
}

int main() try {
  fg::set_default_device(fg::Device("cpu"));
  const Policy policy;
  const auto act =
      fg::compile([&](const fg::Tensor& state) { return fg::categorical(policy(state)); });
  const auto loss = [&](const fg::Tensor& states, const fg::Tensor& actions,
                        const fg::Tensor& rewards) {
    const fg::Tensor to_come = fg::flip(fg::cumsum(fg::flip(rewards, 0), 0), 0);
    const fg::Tensor advantage = to_come - fg::mean(to_come, 1, true);
    const fg::Tensor surprise =
        fg::cross_entropy(policy(states), actions, {.reduction = fg::Reduction::none});
    return std::pair(fg::mean(surprise * advantage), fg::sum(rewards) / carts);
  };
  const auto train = fg::compile_training(policy, fg::Adam{.lr = 0.01}, loss);

  fg::Random random(0);
  for (int round = 1; round <= 100; ++round) {
    const fg::Result result = train.call(play(act, random));
    if (round == 1 || round % 20 == 0)
      std::cout << "round " << round << ", steps that the pole stands: " << result.item(1) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
