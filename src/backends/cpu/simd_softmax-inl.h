// The part of attention that stands between its matrix products.
#if defined(FUSEGRAD_SIMD_SOFTMAX) == defined(HWY_TARGET_TOGGLE)
#ifdef FUSEGRAD_SIMD_SOFTMAX
#undef FUSEGRAD_SIMD_SOFTMAX
#else
#define FUSEGRAD_SIMD_SOFTMAX
#endif

#include "backends/cpu/simd_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fg::cpu::HWY_NAMESPACE {

HWY_INLINE int64_t visible_keys(const ScoreRows& rows, int64_t row) {
  return std::clamp<int64_t>(rows.visible + row * rows.growth, 0, rows.keys);
}

/// `x` where the weight at (row, col) is kept, scaled to make up for those that are not.
HWY_INLINE Floats after_dropout(const ScoreRows::Dropout& dropout, int64_t row, int64_t col,
                                Floats x) {
  if (!dropout.enabled) return x;
  const auto first = static_cast<int32_t>(dropout.first_index + row * dropout.index_stride + col);
  const Ints bits = hash(hn::Set(di, dropout.key), hn::Add(hn::Iota(di, 0), hn::Set(di, first)));
  return hn::IfThenZeroElse(hn::RebindMask(df, hn::Lt(bits, hn::Set(di, dropout.threshold))),
                            hn::Mul(x, splat(dropout.keep_scale)));
}

inline void softmax(const ScoreRows& given) {
  const ScoreRows rows = given;  // a copy, which stores to the scores cannot alias
  for (int64_t row = 0; row < rows.rows; ++row) {
    float* scores = rows.scores + row * rows.stride;
    const int64_t visible = visible_keys(rows, row);
    const auto scaled = [&](int64_t col) HWY_ATTR {
      return hn::IfThenElse(hn::FirstN(df, visible - col),
                            hn::Mul(hn::LoadU(df, scores + col), splat(rows.scale)),
                            splat(-infinity));
    };
    Floats largest = splat(std::numeric_limits<float>::lowest());
    for (int64_t col = 0; col < visible; col += lanes) largest = hn::Max(largest, scaled(col));
    largest = hn::MaxOfLanes(df, largest);

    Floats total = hn::Zero(df);
    for (int64_t col = 0; col < visible; col += lanes) {
      const Floats weights = exp2(hn::Sub(scaled(col), largest));
      total = hn::Add(total, weights);
      hn::StoreU(weights, df, scores + col);
    }
    const float sum = hn::ReduceSum(df, total);
    // Infinity makes the backward pass find zero weights for a row that sees nothing.
    rows.log_sum_exp[row * rows.log_sum_exp_stride] =
        sum == 0 ? infinity : hn::GetLane(largest) + std::log2(sum);

    const Floats normalizer = splat(sum == 0 ? 0 : 1 / sum);
    int64_t col = 0;
    for (; col < visible; col += lanes) {
      hn::StoreU(
          after_dropout(rows.dropout, row, col, hn::Mul(hn::LoadU(df, scores + col), normalizer)),
          df, scores + col);
    }
    for (; col < rows.keys; col += lanes) hn::StoreU(hn::Zero(df), df, scores + col);
  }
}

// With weights p and their gradient g, the gradient of a score is p (g - delta) times the scale.
inline void softmax_backward(const ScoreRows& given, float* grads, const float* delta,
                             int64_t delta_stride) {
  const ScoreRows rows = given;
  const Floats natural_scale = splat(rows.scale * std::numbers::ln2_v<float>);
  for (int64_t row = 0; row < rows.rows; ++row, grads += rows.stride) {
    float* scores = rows.scores + row * rows.stride;
    const int64_t visible = visible_keys(rows, row);
    const Floats log_sum_exp = splat(rows.log_sum_exp[row * rows.log_sum_exp_stride]);
    const Floats row_delta = splat(delta[row * delta_stride]);
    int64_t col = 0;
    for (; col < visible; col += lanes) {
      const auto seen = hn::FirstN(df, visible - col);
      const Floats weights = hn::IfThenElseZero(
          seen, exp2(hn::MulSub(hn::LoadU(df, scores + col), splat(rows.scale), log_sum_exp)));
      const Floats kept = after_dropout(rows.dropout, row, col, splat(1));
      const Floats slope = hn::MulSub(hn::MaskedLoad(seen, df, grads + col), kept, row_delta);
      hn::StoreU(hn::Mul(weights, kept), df, scores + col);
      hn::StoreU(hn::Mul(hn::Mul(weights, natural_scale), slope), df, grads + col);
    }
    for (; col < rows.keys; col += lanes) {
      hn::StoreU(hn::Zero(df), df, scores + col);
      hn::StoreU(hn::Zero(df), df, grads + col);
    }
  }
}

}  // namespace fg::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
