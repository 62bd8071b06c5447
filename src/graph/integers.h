// Arithmetic on sizes.
#pragma once

#include <bit>
#include <cstdint>
#include <iterator>

namespace fg {

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

constexpr int64_t ceil_power_of_two(int64_t a) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(a)));
}

/// A container's size as the type that numbers its items.
constexpr int count(const auto& container) { return static_cast<int>(std::size(container)); }

}  // namespace fg
