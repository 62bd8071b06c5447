// A variational autoencoder learns pictures of one round spot. The data, and the noise of the
// reparameterisation, are drawn inside the compiled step, so it has no inputs at all.
#include <fusegrad/fusegrad.h>

#include <iostream>

constexpr int64_t side = 12;
constexpr int64_t latent = 2;

struct Vae : fg::Module {
  fg::nn::Linear encode{this, "encode", side * side, 128},
      to_latent{this, "to_latent", 128, 2 * latent};
  fg::nn::Linear decode{this, "decode", latent, 128},
      to_pixels{this, "to_pixels", 128, side * side};

  fg::Tensor logits(const fg::Tensor& z) const { return to_pixels(fg::silu(decode(z))); }

  /// The negative evidence lower bound, in nats for each picture.
  fg::Tensor loss(const fg::Tensor& pictures) const {
    const fg::Tensors halves = fg::split(to_latent(fg::silu(encode(pictures))), 2, 1);
    const fg::Tensor& mean = halves[0];
    const fg::Tensor& log_variance = halves[1];
    const fg::Tensor z = mean + fg::exp(log_variance / 2) * fg::normal(mean.shape());
    const fg::Tensor divergence =
        fg::sum(fg::square(mean) + fg::exp(log_variance) - 1 - log_variance) / 2;
    return (fg::binary_cross_entropy_with_logits(logits(z), pictures, fg::Reduction::sum) +
            divergence) /
           pictures.size(0);
  }
};

static fg::Tensor spots(int64_t count) {
  const auto distances = [&] {
    return fg::square(fg::arange(side) - (2 + fg::uniform({count, 1}) * (side - 5)));
  };
  return fg::flatten(
      fg::cast(fg::unsqueeze(distances(), 1) + fg::unsqueeze(distances(), 2) < 7, fg::DType::f32),
      1);
}

int main() try {
  const Vae vae;
  const auto train =
      fg::compile_training(vae, fg::Adam{.lr = 0.01}, [&] { return vae.loss(spots(128)); },
                           {.schedule = fg::schedule::cosine(3000)});
  for (int step = 1; step <= 3000; ++step) {
    const fg::Result result = train();
    if (step == 1 || step % 1000 == 0)
      std::cout << "step " << step << ", loss " << result.item() << '\n';
  }

  constexpr int64_t shown = 5;
  const auto imagine = [&] {
    return fg::swap_axes(
        fg::reshape(vae.logits(fg::normal({shown, latent})) > 0, {shown, side, side}), 0, 1);
  };
  const fg::Array rows = fg::compile(imagine)().array();
  for (int64_t i = 1; const int32_t pixel : rows.ints()) {
    std::cout << (pixel != 0 ? '#' : '.')
              << (i % (shown * side) == 0 ? "\n"
                  : i % side == 0         ? "  "
                                          : "");
    ++i;
  }
  std::cout << "nats for each new picture: "
            << fg::compile([&] { return vae.loss(spots(1000)); })().item() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
