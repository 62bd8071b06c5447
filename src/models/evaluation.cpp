#include "fusegrad/evaluation.h"

#include <deque>

namespace fg {

Job<std::monostate> for_each_batch(Function function, int64_t batches,
                                   std::function<std::vector<Array>(int64_t batch)> make_batch,
                                   std::function<void(const Result&)> consume) {
  constexpr size_t ahead = 4;
  std::deque<Result> pending;
  for (int64_t next = 0; next < batches || !pending.empty(); pending.pop_front()) {
    while (next < batches && pending.size() < ahead)
      pending.push_back(function.call(make_batch(next++)));
    consume(co_await pending.front());
  }
  co_return {};
}

double Confusions::accuracy() const {
  double hits = 0;
  double all = 0;
  for (const auto& [classes, count] : counts_) {
    all += static_cast<double>(count);
    if (classes.first == classes.second) hits += static_cast<double>(count);
  }
  return hits / all;
}

// F1 = 2 hits / (occurrences + predictions)
double Confusions::macro_f1() const {
  std::map<int32_t, double> mentions;
  for (const auto& [classes, count] : counts_) {
    for (const int32_t id : {classes.first, classes.second})
      mentions[id] += static_cast<double>(count);
  }
  double total = 0;
  for (const auto& [classes, count] : counts_) {
    if (classes.first == classes.second)
      total += 2 * static_cast<double>(count) / mentions[classes.first];
  }
  return total / static_cast<double>(mentions.size());
}

std::vector<Confusions::Entry> Confusions::worst(size_t count) const {
  std::vector<Entry> mistakes;
  for (const auto& [classes, times] : counts_) {
    if (classes.first != classes.second) mistakes.push_back({classes.first, classes.second, times});
  }
  std::ranges::stable_sort(mistakes, std::greater(), &Entry::count);
  mistakes.resize(std::min(count, mistakes.size()));
  return mistakes;
}

}  // namespace fg
