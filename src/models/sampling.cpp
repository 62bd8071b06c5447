#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>

#include "fusegrad/error.h"
#include "fusegrad/gpt.h"

namespace fg {

int32_t sample(std::span<const float> logits, const Sampling& sampling, Random& random) {
  const auto [temperature, top_k, top_p] = sampling;
  if (!(temperature >= 0) || top_k < 0 || !(top_p > 0 && top_p <= 1)) {
    throw InputError(
        std::format("cannot sample with temperature {}, top-k {} and top-p {}: the first two "
                    "cannot be negative, and top-p is in (0, 1]",
                    temperature, top_k, top_p));
  }
  const auto likeliest = std::ranges::max_element(logits);
  if (logits.empty() || !std::isfinite(*likeliest) ||
      std::ranges::any_of(logits, [](float x) { return std::isnan(x); })) {
    throw Diverged("the model's logits are not finite");
  }
  if (temperature == 0) return static_cast<int32_t>(likeliest - logits.begin());

  std::vector<int32_t> ids(logits.size());
  std::iota(ids.begin(), ids.end(), 0);
  const int64_t candidates = top_k > 0 ? std::min(top_k, std::ssize(ids)) : std::ssize(ids);
  if (candidates < std::ssize(ids) || top_p < 1) {
    std::ranges::partial_sort(ids, ids.begin() + candidates, {},
                              [&](int32_t id) { return std::pair(-logits[id], id); });
  }
  std::vector<double> running(candidates);
  double total = 0;
  for (int64_t i = 0; i < candidates; ++i)
    running[i] = total += std::exp((logits[ids[i]] - *likeliest) / temperature);
  const double nucleus = *std::ranges::lower_bound(running, top_p * total);
  return ids[std::ranges::upper_bound(running, random.uniform() * nucleus) - running.begin()];
}

}  // namespace fg
