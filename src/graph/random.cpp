#include "fusegrad/random.h"

#include <atomic>
#include <cmath>
#include <numbers>

#include "graph/primitives.h"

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

Tensor hash(const Operand& key, const Operand& index) {
  return map(ScalarOp::Hash, DType::i32, {key, index});
}

Tensor random_bits(const Shape& shape) {
  const int32_t first = first_draw(shape);
  return hash(random_key(), first == 0 ? iota(shape) : iota(shape) + first);
}

/// Never 0, nor negative where a device's logarithm is loose.
Tensor exponential(const Shape& shape) { return maximum(-log(1 - uniform(shape)), 1e-30); }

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

int32_t first_draw(const Shape& shape) {
  const Trace& trace = Trace::current();
  return trace.training ? static_cast<int32_t>(trace.ranks.rank * shape.elements()) : 0;
}

Tensor random_key() {
  Trace& trace = Trace::current();
  if (!trace.random) trace.random.emplace(0);
  if (!trace.call_key.defined()) {
    const RandomState& state = *trace.random;
    state.calls.assign(state.calls + 1);
    trace.call_key = hash(state.seed, state.calls);
  }
  return hash(trace.call_key, trace.random_sites++);
}

Tensor uniform(const Shape& shape, CallSite site) {
  note_call_site(site);
  return map(ScalarOp::UnitFloat, DType::f32, {random_bits(shape)});
}

Tensor normal(const Shape& shape, CallSite site) {
  note_call_site(site);
  const Tensor radius = sqrt(2 * exponential(shape));
  return radius * cos(uniform(shape) * (2 * std::numbers::pi));
}

// Each class waits for an exponential time, at a rate of its probability, and the first one wins.
Tensor categorical(const Operand& logits) {
  require_rank("categorical", logits, 1, "[..., classes]");
  return argmax(exp(logits - max(logits, -1, true)) / exponential(logits.shape()), -1);
}

Tensor dropout(const Operand& x, double rate) {
  if (!(rate >= 0 && rate <= 1)) fail("dropout", "the rate must be in [0, 1], not {}", rate);
  if (rate == 0) return x;
  if (rate == 1) return zeros(x.shape());
  return where(random_bits(x.shape()) < dropout_threshold(rate), 0, x * (1 / (1 - rate)));
}

}  // namespace fg
