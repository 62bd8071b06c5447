#include "coverage.h"

#include <algorithm>
#include <array>
#include <bit>

namespace fg::fuzz {
namespace {

constexpr size_t slots = 1 << 18;
std::array<uint8_t, slots> counts;
std::array<uint8_t, slots> magnitudes;  // a bit for each that a count has had

}  // namespace

bool found_new_branches() {
  bool found = false;
  for (size_t slot = 0; slot < slots; ++slot) {
    if (counts[slot] == 0) continue;
    const unsigned magnitude = 1U << (std::bit_width(counts[slot]) + 1U) / 3;
    found |= (magnitudes[slot] & magnitude) == 0;
    magnitudes[slot] |= magnitude;
  }
  counts = {};
  return found;
}

int64_t branches_seen() { return std::ssize(magnitudes) - std::ranges::count(magnitudes, 0); }

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::no_sanitize("address", "undefined")]] void __sanitizer_cov_trace_pc() {
  // From a place in the program, so that a run repeats wherever the program is loaded.
  const uintptr_t place = reinterpret_cast<uintptr_t>(__builtin_return_address(0)) -
                          reinterpret_cast<uintptr_t>(&counts);
  uint8_t& count = reinterpret_cast<uint8_t*>(&counts)[place * 0x9e3779b97f4a7c15 >> 46U];
  count += count < 255 ? 1 : 0;
}

}  // namespace fg::fuzz
