// Weights in 16, 8 or 4 bits. For 8 and 4, each 32 neighbours are a block: a bfloat16 scale, then
// their signed multiples of it. Of two in a byte, the first is the low half.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace fg {

int64_t packed_bytes(int64_t elements, int bits);
std::vector<std::byte> pack_floats(std::span<const float> values, int bits);
void unpack_floats(std::span<const std::byte> bytes, int bits, std::span<float> values);

inline constexpr float largest_half = 65504;
float from_bfloat(uint16_t bits);

}  // namespace fg
