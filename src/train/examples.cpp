#include "examples.h"

#include <algorithm>
#include <numeric>

namespace fg {

void shuffle(std::vector<int64_t>& items, Random random) {
  for (int64_t left = std::ssize(items); left > 1; --left)
    std::swap(items[left - 1], items[random.below(left)]);
}

std::pair<std::vector<int64_t>, std::vector<int64_t>> hold_out(std::span<const float> targets,
                                                               bool are_classes, size_t period) {
  std::vector<int64_t> order(targets.size());
  std::iota(order.begin(), order.end(), 0);
  if (order.size() < 20) return {order, order};

  shuffle(order, Random(0, "split"));
  std::ranges::stable_sort(order, {}, [&](int64_t example) { return targets[example]; });
  std::vector<int64_t> training;
  std::vector<int64_t> validation;
  for (size_t i = 0; i < order.size(); ++i) {
    const bool is_first_of_class =
        are_classes && i > 0 && targets[order[i]] != targets[order[i - 1]];
    (i % period == period / 2 && !is_first_of_class ? validation : training).push_back(order[i]);
  }
  if (validation.empty()) validation = order;
  shuffle(validation, Random(0, "checks"));  // so that any first part is a fair sample
  std::ranges::sort(training);
  return {training, validation};
}

}  // namespace fg
