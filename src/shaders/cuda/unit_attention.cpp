// Attention on the matrix units. attention.cuh has the loops; this writes where the tensors lie,
// and the rules for each pair of query and key.
#include "shaders/attention_rules.h"
#include "shaders/cuda/cuda.h"

namespace fg::shaders {
namespace {

int64_t attention_bytes(const AttentionKernel& kernel, int64_t teams) {
  const int64_t panels = ceil_div(kernel.size, 64);
  return (4 + (kernel.backward ? 2 : 1) * teams) * panels * 8192 + (kernel.backward ? 1024 : 0);
}

/// Two teams read each block of the other rows once for both, but see more of what causality hides.
int64_t choose_teams(const AttentionKernel& kernel, const GpuLimits& limits) {
  return !kernel.backward && std::min(kernel.queries, kernel.keys) >= 512 &&
                 attention_bytes(kernel, 2) <= limits.workgroup_bytes
             ? 2
             : 1;
}

class UnitAttention {
 public:
  UnitAttention(const AttentionKernel& kernel, Writer& writer)
      : kernel_(kernel),
        writer_(writer),
        teams_(choose_teams(kernel, writer.limits)),
        rules_(kernel, writer, 64 * teams_) {}

  Grid generate() {
    writer_.need_shared_vectors(attention_bytes(kernel_, teams_) / 16);
    writer_.line("const Attention<{}, {}> attention{{tile, {}}};", kernel_.size, teams_,
                 rules_.scale);
    const int64_t workgroups = rules_.deal([&](const auto& block) { for_queries(block); },
                                           [&](const auto& block) { for_keys(block); });
    const int64_t residents = kernel_.size > 64 ? 1 : kernel_.backward ? 3 : 4 / teams_;
    return {128 * teams_, workgroups, residents};
  }

 private:
  Expr rows(const Access& access, const Expr& head, const Expr& end) {
    return std::format("Rows{{{}, {}, {}}}",
                       writer_.pointer(access, address(access.layout, {rules_.batch, head})),
                       u32(innermost(access.layout.axes[2]).stride), end);
  }

  void define_rules(const Expr& head) {
    const Expr all_seen = kernel_.params.causal ? std::format("key + 63u + {} <= query + {}",
                                                              rules_.queries, rules_.length)
                                                : "";
    writer_.line("let is_plain = [&](u32 query, u32 key) {{ return {}; }};",
                 kernel_.mask ? "false" : both("key + 64u <= " + rules_.length, all_seen));
    writer_.block(
        "let is_visible = [&](u32 query, u32 key)",
        [&] { writer_.line("return {};", rules_.is_visible({head, "query", "key"})); }, "};");
    writer_.block(
        "let kept = [&](u32 query, u32 key)",
        [&] { writer_.line("return {};", rules_.kept({head, "query", "key"})); }, "};");
    writer_.line("const Rules rules{{is_plain, is_visible, kept}};");
    if (!kernel_.backward) return;
    const auto pointer = [&](const Access& access) {
      return writer_.pointer(
          access, address(access.layout, {rules_.batch, head, rules_.last_query("query")}));
    };
    writer_.line("let statistic = [&](u32 query, u32 which) {{ return which == 0u ? {} : {}; }};",
                 pointer(kernel_.log_sum_exp), pointer(kernel_.backward->delta));
  }

  /// A visitor for `for_each_vector`.
  void define_store(std::string_view name, const Access& access, const Expr& head,
                    const Expr& first, int64_t end) {
    const auto write = [&] {
      for (int i = 0; i < 4; ++i) {
        const Expr row = plus(first + " + row", 2 * i);
        const auto at = [&](int lane) {
          return address(access.layout, {rules_.batch, head, row, plus("col", lane)});
        };
        writer_.when(both(row + " < " + u32(end), "col < " + u32(kernel_.size)), [&] {
          if (vectorizes(access.layout, 3))
            return writer_.store4(access, at(0), std::format("sums[{}]", i));
          for (int lane = 0; lane < 4; ++lane)
            writer_.store(access, at(lane), std::format("sums[{}].{}", i, components.at(lane)));
        });
      }
    };
    writer_.block(std::format("let {} = [&](u32 row, u32 col, const vec4f* sums)", name), write,
                  "};");
  }

  void for_queries(const AttentionRules::QueryBlock& block) {
    define_rules(block.head);
    define_store("finish", kernel_.backward ? kernel_.backward->query_grad : kernel_.output.value(),
                 block.head, block.first, kernel_.queries);
    const Expr inputs = std::format("{}, {}, {}", rows(kernel_.query, block.head, rules_.queries),
                                    rows(kernel_.key, block.key_head, rules_.length),
                                    rows(kernel_.value, block.key_head, rules_.length));
    if (kernel_.backward) {
      return writer_.line("attention.query_gradient({}, {}, {}, {}, rules, statistic, finish);",
                          inputs, rows(kernel_.backward->output_grad, block.head, rules_.queries),
                          block.first, block.end_key);
    }
    writer_.block(
        "let finish_row = [&](u32 query, f32 value)",
        [&] {
          writer_.store(kernel_.log_sum_exp,
                        address(kernel_.log_sum_exp.layout, {rules_.batch, block.head, "query"}),
                        "value");
        },
        "};");
    writer_.line("attention.forward({}, {}, {}, rules, finish_row, finish);", inputs, block.first,
                 block.end_key);
  }

  void for_keys(const AttentionRules::KeyBlock& block) {
    const AttentionKernel::Backward& grads = kernel_.backward.value();
    writer_.line("decltype(attention)::Sums key_sums = {{}}, value_sums = {{}};");
    writer_.line("attention.fetch_own(0, {}, {});",
                 rows(kernel_.key, block.key_head, rules_.length), block.first);
    writer_.line("attention.fetch_own(1, {}, {});",
                 rows(kernel_.value, block.key_head, rules_.length), block.first);
    rules_.for_each_head(block.key_head, [&](const Expr& head) {
      define_rules(head);
      writer_.line(
          "attention.add_key_gradients(key_sums, value_sums, {}, {}, {}, {}, rules, statistic);",
          rows(kernel_.query, head, rules_.queries), rows(grads.output_grad, head, rules_.queries),
          block.first, block.first_query);
    });
    define_store("finish_keys", grads.key_grad, block.key_head, block.first, kernel_.keys);
    define_store("finish_values", grads.value_grad, block.key_head, block.first, kernel_.keys);
    writer_.line("attention.finish_gradient(key_sums);");
    writer_.line("for_each_vector(key_sums, tile, finish_keys);");
    writer_.line("for_each_vector(value_sums, tile, finish_values);");
  }

  const AttentionKernel& kernel_;
  Writer& writer_;
  int64_t teams_;
  AttentionRules rules_;
};

}  // namespace

std::optional<Grid> write_for_matrix_units(const AttentionKernel& kernel, Writer& writer) {
  const auto fits = [&](const Access& access) {
    return writer.is_half(access) && vectorizes(access.layout, 3, 8) &&
           innermost(access.layout.axes[2]).stride >= 0;
  };
  const auto& grads = kernel.backward;
  if (!suits_matrix_units(kernel) || !fits(kernel.query) || !fits(kernel.key) ||
      !fits(kernel.value) ||
      (grads && (!fits(grads->output_grad) || writer.is_half(grads->delta))) ||
      attention_bytes(kernel, 1) > writer.limits.workgroup_bytes)
    return std::nullopt;
  return UnitAttention(kernel, writer).generate();
}

}  // namespace fg::shaders
