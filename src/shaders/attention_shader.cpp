// Attention with a running softmax. Scores are scaled into base 2 and live only in registers.
//
// Backward, the weights p are recomputed from each row's log-sum-exp. With g = dO v^T:
//   dS = p (g - delta) scale      dq = dS k      dk = dS^T q      dv = p^T dO
// Some workgroups own keys and sum over queries; the others own queries and sum over keys. So
// nothing is added atomically, and the bits are the same on every run.
#include <numbers>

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
        group_size_(kernel.heads / kernel.key_heads),
        queries_(u32(kernel.queries)),
        scale_(f32(kernel.params.scale * std::numbers::log2e)) {
    if (kernel.dropout_key)
      dropout_key_ =
          writer.let("dropout_key", "{}", writer.load(*kernel.dropout_key, "0u", DType::i32));
  }

  Grid generate() {
    const int64_t query_groups = kernel_.batch * kernel_.heads * blocks(kernel_.queries);
    if (!kernel_.backward) {
      forward();
      return {AttentionTiles::threads, query_groups};
    }
    const int64_t key_groups = kernel_.batch * kernel_.key_heads * blocks(kernel_.keys);
    writer_.when("group < " + u32(key_groups), [&] { backward_for_keys(*kernel_.backward); });
    writer_.when("group >= " + u32(key_groups), [&] {
      backward_for_queries(*kernel_.backward,
                           writer_.let("query_group", "group - {}", u32(key_groups)));
    });
    return {AttentionTiles::threads, key_groups + query_groups};
  }

 private:
  /// A query and a key of one head.
  struct Pair {
    Expr head, query, key;
  };

  struct QueryBlock {
    Expr head, key_head, first, end_key;
  };

  int64_t blocks(int64_t rows) const { return ceil_div(rows, tiles_.own_rows()); }

  void enter_batch(const Expr& group, int64_t groups_for_each) {
    batch_ = writer_.let("batch", "{} / {}", group, u32(groups_for_each));
    const std::optional<Access>& given = kernel_.length;
    length_ = given
                  ? writer_.let("length", "fg_uniform(thread, u32(clamp({}, 0, {})))",
                                writer_.load(*given, address(given->layout, {batch_}), DType::i32),
                                kernel_.keys)
                  : writer_.let("length", "{}", u32(kernel_.keys));
  }

  /// The blocks that see the most keys start first.
  QueryBlock query_block(const Expr& group) {
    const int64_t per_head = blocks(kernel_.queries);
    enter_batch(group, per_head * kernel_.heads);
    const Expr head = writer_.let("head", "{} / {} % {}", group, u32(per_head), u32(kernel_.heads));
    const Expr first = writer_.let("first_query", "({} - {} % {}) * {}", u32(per_head - 1), group,
                                   u32(per_head), u32(tiles_.own_rows()));
    const Expr end = kernel_.params.causal
                         ? writer_.let("end_key", "min(max({0} + {1}, {2}) - {2}, {1})",
                                       plus(first, tiles_.own_rows()), length_, queries_)
                         : length_;
    return {head, writer_.let("key_head", "{} / {}", head, u32(group_size_)), first, end};
  }

  Expr is_visible(const Pair& pair) {
    Expr visible = std::format("({} < {})", pair.key, length_);
    if (kernel_.params.causal)
      visible += std::format(" & ({} + {} <= {} + {})", pair.key, queries_, pair.query, length_);
    if (const std::optional<Access>& mask = kernel_.mask) {
      const Expr at =
          address(mask->layout, {batch_, pair.head, last_query(pair.query),
                                 std::format("min({}, {})", pair.key, u32(kernel_.keys - 1))});
      visible += std::format(" & ({} != 0)", writer_.load(*mask, at, DType::i32));
    }
    return writer_.let("visible", "{}", visible);
  }

  Expr last_query(const Expr& query) const {
    return std::format("min({}, {})", query, u32(kernel_.queries - 1));
  }

  /// What dropout multiplies a weight by.
  Expr kept(const Pair& pair) {
    if (!kernel_.dropout_key) return "1.0f";
    return writer_.let(
        "kept",
        "select({}, 0.0f, fg_hash({}, i32((({} * {} + {}) * {} + {}) * {} + {})) < i32({}))",
        f32(1 / (1 - kernel_.params.dropout)), dropout_key_, batch_, u32(kernel_.heads), pair.head,
        queries_, pair.query, u32(kernel_.keys), pair.key,
        dropout_threshold(kernel_.params.dropout));
  }

  Expr vector_of(const std::function<Expr(int lane)>& make) {
    const std::array lanes{make(0), make(1), make(2), make(3)};
    return writer_.let("lanes", "vec4f({}, {}, {}, {})", lanes[0], lanes[1], lanes[2], lanes[3]);
  }

  void forward() {
    const QueryBlock block = query_block("group");
    const int64_t rows = tiles_.thread_rows();
    const AttentionTiles::Outputs outputs = tiles_.zero_outputs();
    std::vector<Expr> largest(rows);
    std::vector<Expr> total(rows);  // this thread's share of the row's sum
    for (Expr& name : largest) name = writer_.var("largest", f32(-huge));
    for (Expr& name : total) name = writer_.var("total", "0.0f");

    writer_.loop(
        "first_key", "0u", block.end_key, AttentionTiles::other_rows, [&](const Expr& first_key) {
          Vectors scores = tiles_.scores({kernel_.query, batch_, block.head, block.first, queries_},
                                         {kernel_.key, batch_, block.key_head, first_key, length_});
          const auto pair = [&](int64_t i, int lane) {
            return Pair{block.head, tiles_.own_row(block.first, i),
                        tiles_.other_row(first_key, lane)};
          };
          std::vector<Expr> own_largest(rows);
          for (int64_t i = 0; i < rows; ++i) {
            // A hidden score lies so far below the first `largest` that its weight is zero.
            scores[i] = vector_of([&](int lane) {
              return std::format("select({}, {}.{} * {}, {})", f32(-2 * huge), scores[i],
                                 components.at(lane), scale_, is_visible(pair(i, lane)));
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
            scores[i] = weights + " * " + vector_of([&](int lane) { return kept(pair(i, lane)); });
          }
          tiles_.accumulate(outputs, scores,
                            {kernel_.value, batch_, block.key_head, first_key, length_});
        });

    const std::vector<Expr> sums = tiles_.across_row(total, ScalarOp::Add);
    for (int64_t i = 0; i < rows; ++i) {
      for (const Vectors& columns : outputs)
        writer_.line("{0} *= select(1.0f / {1}, 0.0f, {1} == 0.0f);", columns[i], sums[i]);
      const Expr query = tiles_.own_row(block.first, i);
      writer_.when(both(query + " < " + queries_, tiles_.is_first_in_row()), [&] {
        writer_.store(kernel_.log_sum_exp,
                      address(kernel_.log_sum_exp.layout, {batch_, block.head, query}),
                      std::format("select({0} + log2({1}), {2}, {1} == 0.0f)", largest[i], sums[i],
                                  f32(huge)));
      });
    }
    tiles_.store(outputs, {kernel_.output.value(), batch_, block.head, block.first, queries_});
  }

  /// What the backward pass knows of one query's row.
  struct RowStatistics {
    Expr log_sum_exp, delta;
  };

  RowStatistics statistics(const AttentionKernel::Backward& grads, const Expr& head,
                           const Expr& query) {
    const auto read = [&](const Access& access) {
      return writer_.let(
          "of_row", "{}",
          writer_.load(access, address(access.layout, {batch_, head, last_query(query)})));
    };
    return {read(kernel_.log_sum_exp), read(grads.delta)};
  }

  /// Turns `scores` into the weights after dropout, and `slopes` from g into dS.
  void differentiate(const Expr& scores, const Expr& slopes, int lane, const Pair& pair,
                     const RowStatistics& row) {
    const Expr weight = writer_.let("weight", "select(0.0f, exp2({}.{} * {} - {}), {})", scores,
                                    components.at(lane), scale_, row.log_sum_exp, is_visible(pair));
    const Expr factor = kept(pair);
    writer_.line("{0}.{1} = {2} * {3} * ({0}.{1} * {4} - {5});", slopes, components.at(lane),
                 weight, f32(kernel_.params.scale), factor, row.delta);
    writer_.line("{}.{} = {} * {};", scores, components.at(lane), weight, factor);
  }

  void backward_for_queries(const AttentionKernel::Backward& grads, const Expr& group) {
    const QueryBlock block = query_block(group);
    const auto own = [&](const Access& access) {
      return Rows{access, batch_, block.head, block.first, queries_};
    };
    const AttentionTiles::Outputs sums = tiles_.zero_outputs();
    std::vector<RowStatistics> rows(tiles_.thread_rows());
    for (int i = 0; i < count(rows); ++i)
      rows[i] = statistics(grads, block.head, tiles_.own_row(block.first, i));

    writer_.loop(
        "first_key", "0u", block.end_key, AttentionTiles::other_rows, [&](const Expr& first_key) {
          const auto other = [&](const Access& access) {
            return Rows{access, batch_, block.key_head, first_key, length_};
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
  void backward_for_keys(const AttentionKernel::Backward& grads) {
    const int64_t per_head = blocks(kernel_.keys);
    enter_batch("group", per_head * kernel_.key_heads);
    const Expr key_head =
        writer_.let("key_head", "group / {} % {}", u32(per_head), u32(kernel_.key_heads));
    const Expr first_key =
        writer_.let("first_key", "group % {} * {}", u32(per_head), u32(tiles_.own_rows()));
    const Expr start = kernel_.params.causal ? writer_.let("start", "max({0} + {1}, {2}) - {2}",
                                                           first_key, queries_, length_)
                                             : "0u";
    const auto own = [&](const Access& access, const Expr& end) {
      return Rows{access, batch_, key_head, first_key, end};
    };
    const AttentionTiles::Outputs key_sums = tiles_.zero_outputs();
    const AttentionTiles::Outputs value_sums = tiles_.zero_outputs();

    const auto visit_head = [&](const Expr& head) {
      writer_.loop(
          "first_query", start, queries_, AttentionTiles::other_rows, [&](const Expr& first_query) {
            const auto other = [&](const Access& access) {
              return Rows{access, batch_, head, first_query, queries_};
            };
            std::array<RowStatistics, 4> rows;
            for (int lane = 0; lane < 4; ++lane)
              rows.at(lane) = statistics(grads, head, tiles_.other_row(first_query, lane));
            const Vectors scores = tiles_.scores(own(kernel_.key, length_), other(kernel_.query));
            const Vectors slopes =
                tiles_.scores(own(kernel_.value, length_), other(grads.output_grad));
            for (int i = 0; i < count(scores); ++i) {
              for (int lane = 0; lane < 4; ++lane) {
                differentiate(
                    scores[i], slopes[i], lane,
                    {head, tiles_.other_row(first_query, lane), tiles_.own_row(first_key, i)},
                    rows.at(lane));
              }
            }
            tiles_.accumulate(value_sums, scores, other(grads.output_grad));
            tiles_.accumulate(key_sums, slopes, other(kernel_.query));
          });
    };
    if (group_size_ == 1) {
      visit_head(key_head);
    } else {
      const Expr first_head = writer_.let("first_head", "{} * {}", key_head, u32(group_size_));
      writer_.loop("head", first_head, plus(first_head, group_size_), 1, visit_head);
    }
    tiles_.store(key_sums, own(grads.key_grad, u32(kernel_.keys)));
    tiles_.store(value_sums, own(grads.value_grad, u32(kernel_.keys)));
  }

  const AttentionKernel& kernel_;
  Writer& writer_;
  AttentionTiles tiles_;
  int64_t group_size_;  // query heads for each key head
  Expr queries_, scale_, length_, dropout_key_, batch_;
};

}  // namespace

Grid generate(const AttentionKernel& kernel, Writer& writer) {
  return AttentionShader(kernel, writer).generate();
}

}  // namespace fg::shaders
