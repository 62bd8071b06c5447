#include "nn/loss_scale.h"

#include <limits>

#include "fusegrad/ops.h"

namespace fg {
namespace {

constexpr double first_exponent = 14, most_doublings = 10;

}  // namespace

Tensor LossScale::factor() const {
  return floor(pow(2.0, floor(doublings_) + first_exponent) + 0.5);
}

Tensor LossScale::adapt(const Tensor& squares) const {
  const Tensor is_finite = squares <= std::numeric_limits<float>::max();
  // What overflows without any scaling has diverged, and is left to show.
  const Tensor overflowed = (is_finite == 0) & (doublings_ >= 1 - first_exponent);
  doublings_.assign(
      where(overflowed, doublings_ - 1, minimum(doublings_ + 1.0 / 512, most_doublings)));
  return overflowed;
}

}  // namespace fg
