// Counter-based random numbers: a value depends only on its key and its position, so it is the same
// on every device and in any order of evaluation.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "fusegrad/tensor.h"

namespace fg {

/// Restarts the sequence from which new parameters and compiled functions take their seeds.
void manual_seed(uint64_t seed);
/// The next seed of that sequence.
uint64_t next_seed();

/// A stream of random numbers on the host.
class Random {
 public:
  /// Streams that differ in `purpose` or `index` are independent.
  explicit Random(uint64_t seed, std::string_view purpose = {}, uint64_t index = 0);

  uint64_t bits();
  /// An integer in [0, bound).
  int64_t below(int64_t bound);
  /// What stands at `position` in a random order of 0 to count - 1. Equal streams give one order.
  int64_t shuffled(int64_t position, int64_t count);
  /// A number in [0, 1).
  double uniform();
  /// Numbers from N(0, 1).
  void fill_normal(std::span<float> values);

 private:
  uint64_t key_;
  uint64_t counter_ = 0;
};

// While tracing. Each call of the compiled function draws new values.

/// Numbers in [0, 1).
Tensor uniform(const Shape& shape, CallSite site = CallSite::current());
/// Numbers from N(0, 1).
Tensor normal(const Shape& shape, CallSite site = CallSite::current());
/// For each row of [..., classes], an i32 drawn with the probabilities softmax(logits).
Tensor categorical(const Operand& logits);
/// Zeroes each element with probability `rate`, and scales the others by 1 / (1 - rate).
Tensor dropout(const Operand& x, double rate);

}  // namespace fg
