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
  float largest = -INFINITY;
  bool has_nan = false;
  for (const float logit : logits) {
    largest = logit > largest ? logit : largest;
    has_nan |= std::isnan(logit);
  }
  if (!std::isfinite(largest) || has_nan) throw Diverged("the model's logits are not finite");
  if (temperature == 0)
    return static_cast<int32_t>(std::ranges::find(logits, largest) - logits.begin());

  // All that lie below this add up to less than an f32 can tell, and need no exponential.
  const double least = largest + temperature * std::log(1e-8 / static_cast<double>(logits.size()));
  std::vector<std::pair<float, int32_t>> candidates;  // minus the weight, and the id
  for (int32_t id = 0; id < std::ssize(logits); ++id) {
    if (logits[id] >= least) candidates.emplace_back(-logits[id], id);
  }
  if (top_k > 0 && top_k < std::ssize(candidates)) {
    std::ranges::partial_sort(candidates, candidates.begin() + top_k);
    candidates.resize(top_k);
  }
  double total = 0;
  for (auto& [weight, id] : candidates)
    total -= weight = -std::exp(static_cast<float>((-weight - largest) / temperature));

  if (top_p < 1) {
    // These cannot be in the nucleus even all together, so they need not be sorted.
    const double negligible = (1 - top_p) * total / static_cast<double>(candidates.size());
    std::erase_if(candidates, [&](const auto& candidate) { return -candidate.first < negligible; });
    std::ranges::sort(candidates);
    const double wanted = top_p * std::exchange(total, 0);
    size_t kept = 0;
    while (kept < candidates.size() && total < wanted) total -= candidates[kept++].first;
    candidates.resize(kept);
  }
  double left = random.uniform() * total;
  for (const auto& [weight, id] : candidates) {
    left += weight;
    if (left < 0) return id;
  }
  return candidates.back().second;
}

}  // namespace fg
