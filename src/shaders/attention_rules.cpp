#include "shaders/attention_rules.h"

#include <numbers>

namespace fg::shaders {

AttentionRules::AttentionRules(const AttentionKernel& kernel, Writer& writer, int64_t own_rows)
    : queries(u32(kernel.queries)),
      scale(f32(kernel.params.scale * std::numbers::log2e)),
      kernel_(kernel),
      writer_(writer),
      own_rows_(own_rows) {
  if (kernel.dropout_key)
    dropout_key_ =
        writer.let("dropout_key", "{}", writer.load(*kernel.dropout_key, "0u", DType::i32));
}

int64_t AttentionRules::deal(const std::function<void(const QueryBlock&)>& for_queries,
                             const std::function<void(const KeyBlock&)>& for_keys) {
  const int64_t sharing = kernel_.heads / kernel_.key_heads;
  const int64_t key_groups = kernel_.backward ? blocks(kernel_.keys) : 0;
  // All that read one key head are neighbours, so that it comes from memory once.
  const int64_t groups = key_groups + sharing * blocks(kernel_.queries);
  enter_batch(groups * kernel_.key_heads);
  const Expr key_head =
      writer_.let("key_head", "group / {} % {}", u32(groups), u32(kernel_.key_heads));
  const Expr place = writer_.let("place", "group % {}", u32(groups));
  if (key_groups > 0)
    writer_.when(place + " < " + u32(key_groups), [&] { for_keys(key_block(key_head, place)); });
  writer_.when(key_groups > 0 ? place + " >= " + u32(key_groups) : "", [&] {
    for_queries(query_block(key_head, writer_.let("place", "{} - {}", place, u32(key_groups))));
  });
  return kernel_.batch * kernel_.key_heads * groups;
}

void AttentionRules::for_each_head(const Expr& key_head,
                                   const std::function<void(const Expr& head)>& visit) {
  const int64_t sharing = kernel_.heads / kernel_.key_heads;
  if (sharing == 1) return visit(key_head);
  const Expr first_head = writer_.let("first_head", "{} * {}", key_head, u32(sharing));
  writer_.loop("head", first_head, plus(first_head, sharing), 1, visit);
}

AttentionRules::KeyBlock AttentionRules::key_block(const Expr& key_head, const Expr& place) {
  const Expr first = writer_.let("first_key", "{} * {}", place, u32(own_rows_));
  return {key_head, first,
          kernel_.params.causal
              ? writer_.let("start", "max({0} + {1}, {2}) - {2}", first, queries, length)
              : "0u"};
}

void AttentionRules::enter_batch(int64_t groups_for_each) {
  batch = writer_.let("batch", "group / {}", u32(groups_for_each));
  const std::optional<Access>& given = kernel_.length;
  length = given ? writer_.let("length", "fg_uniform(thread, u32(clamp({}, 0, {})))",
                               writer_.load(*given, address(given->layout, {batch}), DType::i32),
                               kernel_.keys)
                 : writer_.let("length", "{}", u32(kernel_.keys));
}

// The blocks that see the most keys start first.
AttentionRules::QueryBlock AttentionRules::query_block(const Expr& key_head, const Expr& place) {
  const int64_t per_head = blocks(kernel_.queries);
  const Expr head = writer_.let("head", "{} * {} + {} / {}", key_head,
                                u32(kernel_.heads / kernel_.key_heads), place, u32(per_head));
  const Expr first = writer_.let("first_query", "({} - {} % {}) * {}", u32(per_head - 1), place,
                                 u32(per_head), u32(own_rows_));
  const Expr end = kernel_.params.causal
                       ? writer_.let("end_key", "min(max({0} + {1}, {2}) - {2}, {1})",
                                     plus(first, own_rows_), length, queries)
                       : length;
  return {head, key_head, first, end};
}

Expr AttentionRules::is_visible(const Pair& pair) {
  Expr visible = std::format("({} < {})", pair.key, length);
  if (kernel_.params.causal)
    visible += std::format(" & ({} + {} <= {} + {})", pair.key, queries, pair.query, length);
  if (const std::optional<Access>& mask = kernel_.mask) {
    const Expr at =
        address(mask->layout, {batch, pair.head, last_query(pair.query),
                               std::format("min({}, {})", pair.key, u32(kernel_.keys - 1))});
    visible += std::format(" & ({} != 0)", writer_.load(*mask, at, DType::i32));
  }
  return writer_.let("visible", "{}", visible);
}

Expr AttentionRules::last_query(const Expr& query) const {
  return std::format("min({}, {})", query, u32(kernel_.queries - 1));
}

Expr AttentionRules::kept(const Pair& pair) {
  if (!kernel_.dropout_key) return "1.0f";
  return writer_.let(
      "kept", "select({}, 0.0f, fg_hash({}, i32((({} * {} + {}) * {} + {}) * {} + {})) < i32({}))",
      f32(1 / (1 - kernel_.params.dropout)), dropout_key_, batch, u32(kernel_.heads), pair.head,
      queries, pair.query, u32(kernel_.keys), plus(pair.key, kernel_.params.first_pair),
      dropout_threshold(kernel_.params.dropout));
}

}  // namespace fg::shaders
