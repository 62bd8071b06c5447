#include "shaders/attention_tiles.h"

#include "shaders/program_emitter.h"

namespace fg::shaders {
namespace {

constexpr int64_t slab = 32;             // columns at a time
constexpr int64_t pitch = slab / 4 + 1;  // odd, so that eight rows lie in eight different banks

}  // namespace

AttentionTiles::AttentionTiles(Writer& writer, int64_t thread_rows, int64_t head_size)
    : writer_(writer),
      thread_rows_(thread_rows),
      head_size_(head_size),
      other_region_(own_rows() * pitch),
      exchange_region_(other_region_ + other_rows * pitch),
      x_(writer.let("x", "thread % {}", u32(across))),
      y_(writer.let("y", "thread / {} % {}", u32(across), u32(down))) {
  writer.need_shared_vectors(exchange_region_);
}

void AttentionTiles::stage(const Rows& rows, int64_t count, int64_t first_col, int64_t region) {
  const int width = vectorizes(rows.access.layout, 3) ? 4 : 1;
  const int64_t last_row = size_of(rows.access.layout.axes[2]) - 1;
  for (int64_t i = 0; i < count / down; ++i) {
    const Expr row = writer_.let("row", "{}", own_row(rows.first, i));
    Expr lanes;
    for (int lane = 0; lane < 4; lane += width) {
      const auto [col, inside] = writer_.bounded(plus(x_ + " * 4u", first_col + lane),
                                                 first_col + slab, head_size_, width);
      const Expr at =
          address(rows.access.layout,
                  {rows.batch, rows.head, std::format("min({}, {})", row, u32(last_row)), col});
      append(
          lanes, ", ",
          std::format("select({}, {}, {})", width == 4 ? "vec4f(0.0f)" : "0.0f",
                      width == 4 ? writer_.load4(rows.access, at) : writer_.load(rows.access, at),
                      both(row + " < " + rows.end, inside)));
    }
    writer_.line("tile[{} * {} + {}] = vec4f({});", y_, u32(pitch),
                 plus(x_, region + i * down * pitch), lanes);
  }
}

void AttentionTiles::add_products(const Vectors& sums, int64_t slot, const std::array<Expr, 4>& b) {
  for (int64_t i = 0; i < thread_rows_; ++i) {
    const Expr a =
        writer_.let("a", "tile[{}]", plus(y_ + " * " + u32(pitch), i * down * pitch + slot));
    for (int lane = 0; lane < 4; ++lane)
      writer_.line("{0} = fma(vec4f({1}.{2}), {3}, {0});", sums[i], a, components.at(lane),
                   b.at(lane));
  }
}

AttentionTiles::Vectors AttentionTiles::scores(const Rows& own, const Rows& other) {
  Vectors sums(thread_rows_);
  for (Expr& sum : sums) sum = writer_.var("score", "vec4f(0.0f)");
  for (int64_t first_col = 0; first_col < head_size_; first_col += slab) {
    stage(own, own_rows(), first_col, 0);
    stage(other, other_rows, first_col, other_region_);
    writer_.barrier();
    for (int64_t slot = 0; slot < ceil_div(std::min(slab, head_size_ - first_col), 4); ++slot) {
      std::array<Expr, 4> rows;
      for (int lane = 0; lane < 4; ++lane) {
        rows.at(lane) = writer_.let(
            "b", "tile[{}]",
            plus(x_ + " * " + u32(pitch), other_region_ + lane * across * pitch + slot));
      }
      std::array<Expr, 4> columns;
      for (int lane = 0; lane < 4; ++lane) {
        columns.at(lane) = writer_.let("b", "vec4f({1}.{0}, {2}.{0}, {3}.{0}, {4}.{0})",
                                       components.at(lane), rows[0], rows[1], rows[2], rows[3]);
      }
      add_products(sums, slot, columns);
    }
    writer_.barrier();
  }
  return sums;
}

AttentionTiles::Outputs AttentionTiles::zero_outputs() {
  Outputs outputs(ceil_div(head_size_, slab), Vectors(thread_rows_));
  for (Vectors& columns : outputs) {
    for (Expr& sum : columns) sum = writer_.var("out", "vec4f(0.0f)");
  }
  return outputs;
}

void AttentionTiles::accumulate(const Outputs& outputs, const Vectors& weights, const Rows& other) {
  for (int64_t i = 0; i < thread_rows_; ++i)
    writer_.line("tile[{} * {} + {}] = {};", y_, u32(pitch), plus(x_, i * down * pitch),
                 weights[i]);
  for (int part = 0; part < count(outputs); ++part) {
    stage(other, other_rows, part * slab, other_region_);
    writer_.barrier();
    for (int64_t slot = 0; slot < across; ++slot) {
      std::array<Expr, 4> rows;
      for (int lane = 0; lane < 4; ++lane)
        rows.at(lane) =
            writer_.let("b", "tile[{}]", plus(x_, other_region_ + (slot + lane * across) * pitch));
      add_products(outputs[part], slot, rows);
    }
    writer_.barrier();
  }
}

// The callers pass another barrier before they come here again.
std::vector<Expr> AttentionTiles::across_row(const std::vector<Expr>& values, ScalarOp op) {
  writer_.need_shared_vectors(exchange_region_ + threads);
  Expr lanes;
  for (int64_t i = 0; i < 4; ++i) append(lanes, ", ", values[std::min(i, thread_rows_ - 1)]);
  writer_.line("tile[{}] = vec4f({});", plus("thread", exchange_region_), lanes);
  writer_.barrier();
  const auto peer = [&](int64_t x) {
    return std::format("tile[{}]", plus(y_ + " * " + u32(across), exchange_region_ + x));
  };
  Expr total = peer(0);
  for (int64_t x = 1; x < across; ++x)
    total = writer_.let("row_total", "{}", scalar_expression(op, {total, peer(x)}));
  std::vector<Expr> totals(thread_rows_);
  for (int64_t i = 0; i < thread_rows_; ++i)
    totals[i] = std::format("{}.{}", total, components.at(i));
  return totals;
}

void AttentionTiles::store(const Outputs& outputs, const Rows& rows) {
  const int width = vectorizes(rows.access.layout, 3) ? 4 : 1;
  for (int64_t i = 0; i < thread_rows_; ++i) {
    const Expr row = writer_.let("row", "{}", own_row(rows.first, i));
    for (int part = 0; part < count(outputs); ++part) {
      for (int lane = 0; lane < 4; lane += width) {
        const Writer::Bounded col = writer_.bounded(plus(x_ + " * 4u", part * slab + lane),
                                                    (part + 1) * slab, head_size_, width);
        const Expr at = address(rows.access.layout, {rows.batch, rows.head, row, col.position});
        writer_.when(both(row + " < " + rows.end, col.inside), [&] {
          if (width == 4) return writer_.store4(rows.access, at, outputs[part][i]);
          writer_.store(rows.access, at,
                        std::format("{}.{}", outputs[part][i], components.at(lane)));
        });
      }
    }
  }
}

}  // namespace fg::shaders
