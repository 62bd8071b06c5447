#include "backends/cpu/simd.h"

#include <hwy/cache_control.h>

#include <array>
#include <limits>
#include <numbers>
#include <utility>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd.cpp"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
//
#include <hwy/highway.h>

#include "backends/cpu/simd_bags-inl.h"
#include "backends/cpu/simd_dots-inl.h"
#include "backends/cpu/simd_gemm-inl.h"
#include "backends/cpu/simd_moves-inl.h"
#include "backends/cpu/simd_softmax-inl.h"
#include "backends/cpu/simd_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fg::cpu::HWY_NAMESPACE {

const Simd& table() {
  static const Simd simd{.name = HWY_ARCH_WASM            ? "WebAssembly SIMD"
                                 : HWY_TARGET == HWY_AVX3 ? "AVX-512"
                                                          : hwy::TargetName(HWY_TARGET),
                         .lanes = lanes,
                         .strip_rows = strip_rows,
                         .panel_width = panel_vectors * lanes,
                         .map = map_function,
                         .map_pair = pair_function,
                         .reduce = reduce_function,
                         .sum_products = Reduction<ScalarOp::Add, true, true>::function,
                         .read_patches = read_patches,
                         .write_patches = write_patches,
                         .shuffle = shuffle,
                         .spread = spread,
                         .ramp = ramp,
                         .transpose = transpose,
                         .gemm = gemm,
                         .dots = dots,
                         .sum_rows = sum_rows,
                         .add_to_rows = add_to_rows,
                         .softmax = softmax,
                         .softmax_backward = softmax_backward};
  return simd;
}

}  // namespace fg::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fg::cpu {

HWY_EXPORT(table);

const Simd& best_simd([[maybe_unused]] bool with_avx512) {
#if (HWY_TARGETS & HWY_AVX2) != 0
  if (!with_avx512 && (hwy::SupportedTargets() & HWY_AVX2) != 0) return N_AVX2::table();
#endif
  return HWY_DYNAMIC_DISPATCH(table)();
}

}  // namespace fg::cpu
#endif
