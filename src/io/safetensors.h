// What the reader and the writer of model files agree on. A file is a 64-bit length, a JSON header
// of that length, and the tensors' bytes end to end. Everything is little-endian.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "fusegrad/array.h"

namespace fg::safetensors {

static_assert(std::endian::native == std::endian::little);

inline constexpr int64_t format_version = 1;
inline constexpr uint64_t longest_header = 100'000'000;  // the format's own limit
inline constexpr const char* metadata_key = "__metadata__";
inline constexpr const char* version_key = "format_version";
/// One number for each tensor, in the order of their names, divided by spaces.
inline constexpr const char* checksums_key = "checksums";

inline bool is_finite(const Array& array) {
  return array.dtype() != DType::f32 ||
         std::ranges::all_of(array.floats(), [](float x) { return std::isfinite(x); });
}

}  // namespace fg::safetensors
