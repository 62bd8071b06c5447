#include "fusegrad/random.h"

#include <atomic>
#include <cmath>

#include "fusegrad/error.h"
#include "graph/format.h"

namespace fg {
namespace {

constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;

/// The output function of SplitMix64.
uint64_t mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

std::atomic<uint64_t> seed_sequence = 0;

}  // namespace

void manual_seed(uint64_t seed) { seed_sequence = mix(seed); }

uint64_t next_seed() { return mix(seed_sequence += golden_ratio); }

Random::Random(uint64_t seed, std::string_view purpose, uint64_t index)
    : key_(mix(seed + golden_ratio)) {
  for (const char letter : purpose) key_ = mix(key_ + static_cast<unsigned char>(letter));
  key_ = mix(key_ + index);
}

uint64_t Random::bits() { return mix(key_ + ++counter_ * golden_ratio); }

int64_t Random::below(int64_t bound) {
  if (bound < 1) throw InputError(std::format("there is no integer in [0, {})", bound));
  return static_cast<int64_t>(bits() % bound);
}

// A Feistel network permutes the numbers of so many bits. Those past the end go through it again.
int64_t Random::shuffled(int64_t position, int64_t count) {
  if (position < 0 || position >= count)
    throw InputError(std::format("there is no position {} among {}", position, count));
  const uint64_t key = bits();
  const auto half = static_cast<unsigned>(std::bit_width(static_cast<uint64_t>(count)) + 1) / 2;
  const uint64_t mask = (uint64_t{1} << half) - 1;
  auto value = static_cast<uint64_t>(position);
  do {
    for (uint64_t round = 0; round < 6; ++round)
      value = (value & mask) << half |
              (value >> half ^ (mix(key + round * golden_ratio + (value & mask)) & mask));
  } while (std::cmp_greater_equal(value, count));
  return static_cast<int64_t>(value);
}

double Random::uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

// Marsaglia's polar method: a point in the unit disc gives two.
void Random::fill_normal(std::span<float> values) {
  for (size_t filled = 0; filled < values.size();) {
    const uint64_t both = bits();
    const float x = static_cast<float>(static_cast<int32_t>(both)) * 0x1p-31F;
    const float y = static_cast<float>(static_cast<int32_t>(both >> 32U)) * 0x1p-31F;
    const float square = x * x + y * y;
    if (square >= 1 || square == 0) continue;
    const float factor = std::sqrt(-2 * std::log(square) / square);
    values[filled++] = x * factor;
    if (filled < values.size()) values[filled++] = y * factor;
  }
}

}  // namespace fg
