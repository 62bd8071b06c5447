#include "io/packing.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "graph/integers.h"

namespace fg {
namespace {

constexpr int64_t block_values = 32;

int64_t block_bytes(int bits) { return 2 + block_values * bits / 8; }

float from_half(uint16_t bits) {
  // Read as an f32, the exponent is 127 - 15 too small. The product also puts denormals right.
  const float size = std::bit_cast<float>((bits & 0x7fffU) << 13U) * 0x1p112F;
  return (size >= 0x1p16F ? INFINITY : size) * ((bits & 0x8000U) != 0 ? -1.0F : 1.0F);
}

/// Drops the low bits, to the nearest and in a tie to the even.
uint32_t rounded_shift(uint32_t word, unsigned dropped) {
  return (word + (1U << (dropped - 1)) - 1 + (word >> dropped & 1U)) >> dropped;
}

uint16_t to_half(float x) {
  return static_cast<uint16_t>(rounded_shift(std::bit_cast<uint32_t>(std::abs(x) * 0x1p-112F), 13) |
                               (std::signbit(x) ? 0x8000U : 0U));
}

/// Tries a few scales, since clipping the largest value a little often serves the others better.
void pack_block(std::span<const float> values, int bits, std::byte* block) {
  const auto limit = static_cast<float>(1 << (bits - 1));
  const auto multiple = [&](float x, float inverse) {
    constexpr float rounder = 0x1.8p23F;  // adding it leaves no fraction
    return std::clamp(x * inverse, -limit, limit - 1) + rounder - rounder;
  };
  const float extreme = std::ranges::max(values, {}, [](float x) { return std::abs(x); });
  std::pair<float, uint16_t> best{INFINITY, 0};
  for (int trial = 0; trial < (bits == 4 ? 7 : 1) && std::abs(extreme) > 1e-30F; ++trial) {
    const auto stored = static_cast<uint16_t>(rounded_shift(
        std::bit_cast<uint32_t>(-extreme / (limit - 0.9F + 0.3F * static_cast<float>(trial))), 16));
    const float inverse = 1 / from_bfloat(stored);
    float error = 0;
    for (const float x : values)
      error += (x * inverse - multiple(x, inverse)) * (x * inverse - multiple(x, inverse));
    best = std::min(best, {error / (inverse * extreme * inverse * extreme), stored});
  }
  std::memcpy(block, &best.second, 2);
  const float inverse = best.second == 0 ? 0 : 1 / from_bfloat(best.second);
  for (size_t i = 0; i < values.size(); ++i) {
    const unsigned code = static_cast<int>(multiple(values[i], inverse)) & ((1U << bits) - 1);
    block[2 + i * bits / 8] |= static_cast<std::byte>(code << (i * bits % 8));
  }
}

}  // namespace

float from_bfloat(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16U); }

int64_t packed_bytes(int64_t elements, int bits) {
  return bits == 16 ? 2 * elements : ceil_div(elements, block_values) * block_bytes(bits);
}

std::vector<std::byte> pack_floats(std::span<const float> values, int bits) {
  std::vector<std::byte> bytes(packed_bytes(std::ssize(values), bits));
  for (int64_t first = 0; first < std::ssize(values); first += bits == 16 ? 1 : block_values) {
    if (bits == 16) {
      const uint16_t half = to_half(values[first]);
      std::memcpy(&bytes[2 * first], &half, 2);
    } else {
      pack_block(values.subspan(first, std::min(block_values, std::ssize(values) - first)), bits,
                 &bytes[first / block_values * block_bytes(bits)]);
    }
  }
  return bytes;
}

void unpack_floats(std::span<const std::byte> bytes, int bits, std::span<float> values) {
  const auto word_at = [&](int64_t at) {
    uint16_t word = 0;
    std::memcpy(&word, &bytes[at], 2);
    return word;
  };
  for (int64_t i = 0; bits == 16 && i < std::ssize(values); ++i)
    values[i] = from_half(word_at(2 * i));
  for (int64_t first = 0, at = 0; bits != 16 && first < std::ssize(values);
       first += block_values, at += block_bytes(bits)) {
    const float scale = from_bfloat(word_at(at));
    const auto* codes = reinterpret_cast<const int8_t*>(&bytes[at + 2]);
    std::array<int8_t, block_values> multiples{};
    if (bits == 8) std::copy_n(codes, block_values, multiples.begin());
    for (int64_t i = 0; bits == 4 && i < block_values / 2; ++i) {
      multiples[2 * i] = static_cast<int8_t>(static_cast<int8_t>(codes[i] << 4) >> 4);
      multiples[2 * i + 1] = static_cast<int8_t>(codes[i] >> 4);
    }
    std::array<float, block_values> block{};
    std::ranges::transform(multiples, block.begin(),
                           [&](int8_t multiple) { return scale * static_cast<float>(multiple); });
    std::copy_n(block.begin(), std::min(block_values, std::ssize(values) - first), &values[first]);
  }
}

}  // namespace fg
