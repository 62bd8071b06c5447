// Measuring a model on data.
#pragma once

#include <map>
#include <variant>

#include "fusegrad/function.h"
#include "fusegrad/job.h"

namespace fg {

/// How well a model predicts some data.
struct Evaluation {
  /// The mean cross-entropy in nats or, for a fitted number, the mean squared error.
  double loss = 0;
  /// From 0 to 1. Nothing for a fitted number.
  std::optional<double> accuracy{};
  /// For a language model, the tokens that it predicted.
  int64_t examples = 0;
};

/// Calls `function` on each batch, a few ahead so that the device never waits, and hands each
/// result to `consume` in order.
Job<std::monostate> for_each_batch(Function function, int64_t batches,
                                   std::function<std::vector<Array>(int64_t batch)> make_batch,
                                   std::function<void(const Result&)> consume);

/// How often each class was taken for each other one.
class Confusions {
 public:
  struct Entry {
    int32_t actual, predicted;
    int64_t count;
  };

  void add(int32_t actual, int32_t predicted) { add({&actual, 1}, {&predicted, 1}); }
  /// For several labels. The first that is predicted is the likeliest, and is right if it is any of
  /// them.
  void add(std::span<const int32_t> actual, std::span<const int32_t> predicted);

  double accuracy() const;
  /// The mean F1 over the classes that occur or are predicted.
  double macro_f1() const;
  /// The F1 of all labels together.
  double micro_f1() const;
  /// The most frequent mistakes, at most `count`.
  std::vector<Entry> worst(size_t count) const;

 private:
  struct Tally {
    double hits = 0;
    double mentions = 0;  // as actual and as predicted
  };

  std::map<std::pair<int32_t, int32_t>, int64_t> mistakes_;
  std::map<int32_t, Tally> tallies_;
  double examples_ = 0, right_ = 0;
};

struct Assessment {
  Evaluation evaluation;
  Confusions confusions;
  /// For a fitted number: the mean absolute error, and the share of the variance that is explained.
  double absolute_error = 0, r_squared = 0;
  /// For a text classifier: how far its first choice's probability is from how often that is right,
  /// on average over ten bands of probability.
  std::optional<double> calibration_error{};
};

}  // namespace fg
