// Random numbers inside a graph: a hash of a key and a position.
#include <numbers>

#include "fusegrad/random.h"
#include "graph/primitives.h"

namespace fg {
namespace {

Tensor hashed(const Operand& key, const Operand& index) {
  return map(ScalarOp::Hash, DType::i32, {key, index});
}

Tensor random_bits(const Shape& shape) {
  const int32_t first = first_draw(shape);
  return hashed(random_key(), first == 0 ? iota(shape) : iota(shape) + first);
}

/// Never 0, nor negative where a device's logarithm is loose.
Tensor exponential(const Shape& shape) { return maximum(-log(1 - uniform(shape)), 1e-30); }

}  // namespace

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
    trace.call_key = hashed(state.seed, state.calls);
  }
  return hashed(trace.call_key, trace.random_sites++);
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
