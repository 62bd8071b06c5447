// Self-attention, and the block around it.
#include "fusegrad/layers.h"
#include "graph/trace.h"

namespace fg::nn {
namespace {

SelfAttentionOptions with_sizes(SelfAttentionOptions options, int64_t width, int64_t heads) {
  if (heads < 1 || (options.head_size == 0 && width % heads != 0))
    throw InputError(std::format("a width of {} does not divide into {} heads", width, heads));
  if (options.head_size == 0) options.head_size = width / heads;
  if (options.key_heads == 0) options.key_heads = heads;
  if (options.key_heads < 0 || heads % options.key_heads != 0)
    throw InputError(
        std::format("{} heads do not divide among {} key heads", heads, options.key_heads));
  if (options.rotary_base && options.head_size % 2 != 0) {
    throw InputError(std::format(
        "rotary positions need heads of an even size, not {}; change the width or the heads",
        options.head_size));
  }
  if (!options.output_projection && heads * options.head_size != width)
    throw InputError("without an output projection, the heads must add up to the width");
  return options;
}

LinearOptions inward(const auto& options) { return {options.bias, options.init, options.adapter}; }

LinearOptions outward(const auto& options) {
  return {options.bias, options.out_init ? options.out_init : options.init, options.adapter};
}

}  // namespace

SelfAttention::SelfAttention(Module* parent, std::string name, int64_t width, int64_t heads,
                             SelfAttentionOptions given)
    : Module(parent, std::move(name)),
      heads(heads),
      options(with_sizes(std::move(given), width, heads)),
      qkv(this, "qkv", width, (heads + 2 * options.key_heads) * options.head_size,
          inward(options)) {
  if (options.output_projection)
    out.emplace(this, "out", heads * options.head_size, width, outward(options));
  if (!options.qk_epsilon) return;
  q_norm.emplace(this, "q_norm", options.head_size, *options.qk_epsilon);
  k_norm.emplace(this, "k_norm", options.head_size, *options.qk_epsilon);
}

Tensor SelfAttention::operator()(const Operand& x, const Tensor& mask, const Past& past) const {
  if (x.rank() != 3)
    fail(path("attention"), "expected [batch, time, width], but got {}", x.shape());
  const int64_t key_heads = options.key_heads;
  const std::vector<Tensor> parts =
      split(split_heads(qkv(x), heads + 2 * key_heads), {heads, key_heads, key_heads}, 1);
  const auto prepared = [&](Tensor part, const std::optional<RMSNorm>& norm) {
    if (norm) part = (*norm)(part);
    return options.rotary_base ? rotary(part, {*options.rotary_base, true, past.start}) : part;
  };
  const Tensor queries = prepared(parts[0], q_norm);
  Tensor keys = prepared(parts[1], k_norm);
  Tensor values = parts[2];

  AttentionOptions how{
      .causal = options.causal, .mask = mask, .dropout = is_training() ? options.dropout : 0};
  if (const std::optional<KeyValueCache>& cache = past.cache) {
    const Tensor start = past.start.defined() ? past.start : Operand(0);
    cache->keys.assign(keys = update_slice(cache->keys, keys, 2, start));
    cache->values.assign(values = update_slice(cache->values, values, 2, start));
    how.length = start + x.size(1);
  }
  capture(path("weights"), attention_weights(queries, keys, how));
  const Tensor mixed = merge_heads(fg::attention(queries, keys, values, how));
  return out ? (*out)(mixed) : mixed;
}

KeyValueCache SelfAttention::make_cache(int64_t batch, int64_t capacity) const {
  const Shape shape{batch, options.key_heads, capacity, options.head_size};
  return {Variable(shape, DType::f32, path("keys")), Variable(shape, DType::f32, path("values"))};
}

TransformerBlock::TransformerBlock(Module* parent, std::string name, int64_t width, int64_t heads,
                                   const TransformerBlockOptions& options)
    : Module(parent, std::move(name)),
      norm1(this, "norm1", width, options.norm, {options.bias, options.epsilon}),
      attention(this, "attention", width, heads,
                {.causal = options.causal,
                 .bias = options.bias,
                 .dropout = options.dropout,
                 .init = options.init,
                 .out_init = options.out_init,
                 .key_heads = options.key_heads,
                 .head_size = options.head_size,
                 .rotary_base = options.rotary_base,
                 .qk_epsilon = options.qk_norm ? std::optional(options.epsilon) : std::nullopt,
                 .output_projection = options.output_projection,
                 .adapter = options.adapter}),
      norm2(this, "norm2", width, options.norm, {options.bias, options.epsilon}),
      up(this, "up", width, options.hidden > 0 ? options.hidden : 4 * width, inward(options)),
      down(this, "down", up.weight.shape()[0], width, outward(options)),
      activation(options.activation),
      dropout{options.dropout} {
  if (options.gated) gate.emplace(this, "gate", width, up.weight.shape()[0], inward(options));
}

Tensor TransformerBlock::operator()(const Operand& x, const Tensor& mask, const Past& past) const {
  const Tensor attended = x + dropout(attention(norm1(x), mask, past));
  const Tensor normed = norm2(attended);
  const Tensor active = activation((gate ? *gate : up)(normed));
  return attended + dropout(down(gate ? active * up(normed) : active));
}

}  // namespace fg::nn
