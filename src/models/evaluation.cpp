#include "fusegrad/evaluation.h"

#include <deque>

#include "fusegrad/losses.h"
#include "fusegrad/ops.h"

namespace fg {

Tensors score_classes(const Tensor& logits, const Tensor& targets) {
  return {cross_entropy(logits, targets, {.reduction = Reduction::sum}),
          sum(argmax(logits, -1) == targets), sum(targets != ignored_target)};
}

Job<Evaluation> sum_scores(Function score, int64_t batches,
                           std::function<std::vector<Array>(int64_t batch)> make_batch) {
  constexpr size_t ahead = 4;  // so that the device never waits for the host
  Evaluation total;
  std::deque<Result> pending;
  for (int64_t next = 0; next < batches || !pending.empty(); pending.pop_front()) {
    while (next < batches && pending.size() < ahead)
      pending.push_back(score.call(make_batch(next++)));
    const Result sums = co_await pending.front();
    total.loss += sums.item(0);
    total.accuracy += sums.item(1);
    total.examples += static_cast<int64_t>(sums.item(2));
  }
  total.loss /= static_cast<double>(total.examples);
  total.accuracy /= static_cast<double>(total.examples);
  co_return total;
}

}  // namespace fg
