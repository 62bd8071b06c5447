// Attention with a running softmax. Scores are scaled into base 2 and live only in registers.
#include "shaders/attention_rules.h"
#include "shaders/attention_tiles.h"

namespace fg::shaders {
namespace {

using Rows = AttentionTiles::Rows;
using Vectors = AttentionTiles::Vectors;

constexpr double huge = 1e30;  // stands in for infinity, which WGSL does not promise

int64_t choose_thread_rows(const AttentionKernel& kernel, const GpuLimits& limits) {
  int64_t rows = 2;
  const auto workgroups = [&] {
    return kernel.batch * kernel.heads * ceil_div(kernel.queries, rows * AttentionTiles::down);
  };
  while (rows > 1 && (rows * kernel.size > 256 || workgroups() < 2 * limits.compute_units ||
                      rows * AttentionTiles::down >= 2 * kernel.queries)) {
    rows /= 2;
  }
  return rows;
}

class AttentionShader {
 public:
  AttentionShader(const AttentionKernel& kernel, Writer& writer)
      : kernel_(kernel),
        writer_(writer),
        tiles_(writer, choose_thread_rows(kernel, writer.limits), kernel.size),
        rules_(kernel, writer, tiles_.own_rows()) {}

  Grid generate() {
    const auto for_queries = [&](const QueryBlock& block) {
      kernel_.backward ? backward_for_queries(*kernel_.backward, block) : forward(block);
    };
    const auto for_keys = [&](const AttentionRules::KeyBlock& block) {
      backward_for_keys(kernel_.backward.value(), block);
    };
    return {AttentionTiles::threads, rules_.deal(for_queries, for_keys)};
  }

 private:
  using Pair = AttentionRules::Pair;
  using QueryBlock = AttentionRules::QueryBlock;

  Expr vector_of(const std::function<Expr(int lane)>& make) {
    const std::array lanes{make(0), make(1), make(2), make(3)};
    return writer_.let("lanes", "vec4f({}, {}, {}, {})", lanes[0], lanes[1], lanes[2], lanes[3]);
  }

  void forward(const QueryBlock& block) {
    const int64_t rows = tiles_.thread_rows();
    const AttentionTiles::Outputs outputs = tiles_.zero_outputs();
    std::vector<Expr> largest(rows);
    std::vector<Expr> total(rows);  // this thread's share of the row's sum
    for (Expr& name : largest) name = writer_.var("largest", f32(-huge));
    for (Expr& name : total) name = writer_.var("total", "0.0f");

    writer_.loop(
        "first_key", "0u", block.end_key, AttentionTiles::other_rows, [&](const Expr& first_key) {
          Vectors scores =
              tiles_.scores({kernel_.query, rules_.batch, block.head, block.first, rules_.queries},
                            {kernel_.key, rules_.batch, block.key_head, first_key, rules_.length});
          const auto pair = [&](int64_t i, int lane) {
            return Pair{block.head, tiles_.own_row(block.first, i),
                        tiles_.other_row(first_key, lane)};
          };
          std::vector<Expr> own_largest(rows);
          for (int64_t i = 0; i < rows; ++i) {
            // A hidden score lies so far below the first `largest` that its weight is zero.
            scores[i] = vector_of([&](int lane) {
              return std::format("select({}, {}.{} * {}, {})", f32(-2 * huge), scores[i],
                                 components.at(lane), rules_.scale,
                                 rules_.is_visible(pair(i, lane)));
            });
            own_largest[i] =
                writer_.let("largest", "max(max(max({0}.x, {0}.y), max({0}.z, {0}.w)), {1})",
                            scores[i], largest[i]);
          }
          const std::vector<Expr> row_largest = tiles_.across_row(own_largest, ScalarOp::Max);
          for (int64_t i = 0; i < rows; ++i) {
            const Expr shrink = writer_.let("shrink", "exp2({} - {})", largest[i], row_largest[i]);
            const Expr weights =
                writer_.let("weights", "exp2({} - vec4f({}))", scores[i], row_largest[i]);
            writer_.line("{} = {};", largest[i], row_largest[i]);
            writer_.line("{0} = {0} * {1} + ({2}.x + {2}.y + {2}.z + {2}.w);", total[i], shrink,
                         weights);
            for (const Vectors& columns : outputs) writer_.line("{} *= {};", columns[i], shrink);
            scores[i] =
                weights + " * " + vector_of([&](int lane) { return rules_.kept(pair(i, lane)); });
          }
          tiles_.accumulate(
              outputs, scores,
              {kernel_.value, rules_.batch, block.key_head, first_key, rules_.length});
        });

    const std::vector<Expr> sums = tiles_.across_row(total, ScalarOp::Add);
    for (int64_t i = 0; i < rows; ++i) {
      for (const Vectors& columns : outputs)
        writer_.line("{0} *= select(1.0f / {1}, 0.0f, {1} == 0.0f);", columns[i], sums[i]);
      const Expr query = tiles_.own_row(block.first, i);
      writer_.when(both(query + " < " + rules_.queries, tiles_.is_first_in_row()), [&] {
        writer_.store(kernel_.log_sum_exp,
                      address(kernel_.log_sum_exp.layout, {rules_.batch, block.head, query}),
                      std::format("select({0} + log2({1}), {2}, {1} == 0.0f)", largest[i], sums[i],
                                  f32(huge)));
      });
    }
    tiles_.store(outputs,
                 {kernel_.output.value(), rules_.batch, block.head, block.first, rules_.queries});
  }

  /// What the backward pass knows of one query's row.
  struct RowStatistics {
    Expr log_sum_exp, delta;
  };

  RowStatistics statistics(const AttentionKernel::Backward& grads, const Expr& head,
                           const Expr& query) {
    const auto read = [&](const Access& access) {
      return writer_.let("of_row", "{}",
                         writer_.load(access, address(access.layout, {rules_.batch, head,
                                                                      rules_.last_query(query)})));
    };
    return {read(kernel_.log_sum_exp), read(grads.delta)};
  }

  /// Turns `scores` into the weights after dropout, and `slopes` from g into dS.
  void differentiate(const Expr& scores, const Expr& slopes, int lane, const Pair& pair,
                     const RowStatistics& row) {
    const Expr weight =
        writer_.let("weight", "select(0.0f, exp2({}.{} * {} - {}), {})", scores,
                    components.at(lane), rules_.scale, row.log_sum_exp, rules_.is_visible(pair));
    const Expr factor = rules_.kept(pair);
    writer_.line("{0}.{1} = {2} * {3} * ({0}.{1} * {4} - {5});", slopes, components.at(lane),
                 weight, f32(kernel_.params.scale), factor, row.delta);
    writer_.line("{}.{} = {} * {};", scores, components.at(lane), weight, factor);
  }

  void backward_for_queries(const AttentionKernel::Backward& grads, const QueryBlock& block) {
    const auto own = [&](const Access& access) {
      return Rows{access, rules_.batch, block.head, block.first, rules_.queries};
    };
    const AttentionTiles::Outputs sums = tiles_.zero_outputs();
    std::vector<RowStatistics> rows(tiles_.thread_rows());
    for (int i = 0; i < count(rows); ++i)
      rows[i] = statistics(grads, block.head, tiles_.own_row(block.first, i));

    writer_.loop(
        "first_key", "0u", block.end_key, AttentionTiles::other_rows, [&](const Expr& first_key) {
          const auto other = [&](const Access& access) {
            return Rows{access, rules_.batch, block.key_head, first_key, rules_.length};
          };
          const Vectors scores = tiles_.scores(own(kernel_.query), other(kernel_.key));
          const Vectors slopes = tiles_.scores(own(grads.output_grad), other(kernel_.value));
          for (int i = 0; i < count(rows); ++i) {
            for (int lane = 0; lane < 4; ++lane) {
              differentiate(
                  scores[i], slopes[i], lane,
                  {block.head, tiles_.own_row(block.first, i), tiles_.other_row(first_key, lane)},
                  rows[i]);
            }
          }
          tiles_.accumulate(sums, slopes, other(kernel_.key));
        });
    tiles_.store(sums, own(grads.query_grad));
  }

  // Queries past the end are rows of zeros in q and dO, and so add nothing.
  void backward_for_keys(const AttentionKernel::Backward& grads,
                         const AttentionRules::KeyBlock& block) {
    const Expr& key_head = block.key_head;
    const Expr& first_key = block.first;
    const auto own = [&](const Access& access, const Expr& end) {
      return Rows{access, rules_.batch, key_head, first_key, end};
    };
    const AttentionTiles::Outputs key_sums = tiles_.zero_outputs();
    const AttentionTiles::Outputs value_sums = tiles_.zero_outputs();

    const auto visit_head = [&](const Expr& head) {
      writer_.loop("first_query", block.first_query, rules_.queries, AttentionTiles::other_rows,
                   [&](const Expr& first_query) {
                     const auto other = [&](const Access& access) {
                       return Rows{access, rules_.batch, head, first_query, rules_.queries};
                     };
                     std::array<RowStatistics, 4> rows;
                     for (int lane = 0; lane < 4; ++lane)
                       rows.at(lane) = statistics(grads, head, tiles_.other_row(first_query, lane));
                     const Vectors scores =
                         tiles_.scores(own(kernel_.key, rules_.length), other(kernel_.query));
                     const Vectors slopes =
                         tiles_.scores(own(kernel_.value, rules_.length), other(grads.output_grad));
                     for (int i = 0; i < count(scores); ++i) {
                       for (int lane = 0; lane < 4; ++lane) {
                         differentiate(scores[i], slopes[i], lane,
                                       {head, tiles_.other_row(first_query, lane),
                                        tiles_.own_row(first_key, i)},
                                       rows.at(lane));
                       }
                     }
                     tiles_.accumulate(value_sums, scores, other(grads.output_grad));
                     tiles_.accumulate(key_sums, slopes, other(kernel_.query));
                   });
    };
    rules_.for_each_head(key_head, visit_head);
    tiles_.store(key_sums, own(grads.key_grad, u32(kernel_.keys)));
    tiles_.store(value_sums, own(grads.value_grad, u32(kernel_.keys)));
  }

  const AttentionKernel& kernel_;
  Writer& writer_;
  AttentionTiles tiles_;
  AttentionRules rules_;
};

}  // namespace

Grid generate(const AttentionKernel& kernel, Writer& writer) {
  return AttentionShader(kernel, writer).generate();
}

}  // namespace fg::shaders
