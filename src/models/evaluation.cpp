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

void Confusions::add(std::span<const int32_t> actual, std::span<const int32_t> predicted) {
  const auto is_actual = [&](int32_t id) { return std::ranges::find(actual, id) != actual.end(); };
  for (const int32_t id : actual) ++tallies_[id].mentions;
  for (const int32_t id : predicted) {
    ++tallies_[id].mentions;
    if (is_actual(id)) ++tallies_[id].hits;
  }
  ++examples_;
  if (predicted.empty() ? actual.empty() : is_actual(predicted[0])) {
    ++right_;
  } else if (!actual.empty() && !predicted.empty()) {
    ++mistakes_[{actual[0], predicted[0]}];
  }
}

double Confusions::accuracy() const { return right_ / examples_; }

// F1 = 2 hits / (occurrences + predictions)
double Confusions::macro_f1() const {
  double total = 0;
  for (const auto& [id, tally] : tallies_) total += 2 * tally.hits / tally.mentions;
  return total / static_cast<double>(tallies_.size());
}

double Confusions::micro_f1() const {
  Tally all;
  for (const auto& [id, tally] : tallies_)
    all = {all.hits + tally.hits, all.mentions + tally.mentions};
  return 2 * all.hits / all.mentions;
}

std::vector<Confusions::Entry> Confusions::worst(size_t count) const {
  std::vector<Entry> mistakes;
  mistakes.reserve(mistakes_.size());
  for (const auto& [classes, times] : mistakes_)
    mistakes.push_back({classes.first, classes.second, times});
  std::ranges::stable_sort(mistakes, std::greater(), &Entry::count);
  mistakes.resize(std::min(count, mistakes.size()));
  return mistakes;
}

}  // namespace fg
