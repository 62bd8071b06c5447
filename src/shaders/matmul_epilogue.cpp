#include "shaders/matmul_epilogue.h"

#include <utility>

#include "shaders/program_emitter.h"

namespace fg::shaders {

ResultTile::ResultTile(const MatmulKernel& kernel, Writer& writer, int64_t rows, int64_t cols)
    : rows(rows), cols(cols) {
  const int64_t down = ceil_div(kernel.m, rows);
  const int64_t across = ceil_div(kernel.n, cols);
  const bool goes_across = across <= down;
  workgroups = kernel.parts * kernel.batch * down * across;
  product = writer.let("product", "group / {}", u32(down * across));
  batch = writer.let("batch", "{} % {}", product, u32(kernel.batch));
  first_row = writer.let("first_row", "group / {} % {} * {}", u32(goes_across ? across : 1),
                         u32(down), u32(rows));
  first_col = writer.let("first_col", "group / {} % {} * {}", u32(goes_across ? 1 : down),
                         u32(across), u32(cols));
  first_term = kernel.parts == 1 ? "0u"
                                 : writer.let("first_term", "{} / {} * {}", product,
                                              u32(kernel.batch), u32(kernel.chunk));
  end_term = kernel.parts == 1 ? u32(kernel.k)
                               : writer.let("end_term", "min({} + {}, {})", first_term,
                                            u32(kernel.chunk), u32(kernel.k));
}

// A few outputs at a time: enough for their loads to overlap, and few enough for the registers.
void write_epilogue(const MatmulKernel& kernel, Writer& writer, const ResultTile& tile,
                    const std::vector<TileOutput>& outputs) {
  constexpr size_t at_a_time = 4;
  const int width = vector_width(kernel.program, 1);
  ProgramEmitter emitter(writer, kernel.program, 1, width);
  std::map<Expr, Writer::Bounded> known;
  const auto bounded = [&](const Expr& position, int64_t size, int64_t extent, int step) {
    if (!known.contains(position))
      known[position] = writer.bounded(position, round_up(size, extent), size, step);
    return known[position];
  };
  std::vector<Point> points;
  for (const TileOutput& output : outputs) {
    const Writer::Bounded row =
        bounded(tile.first_row + " + " + output.row, kernel.m, tile.rows, 1);
    const Expr grid_row =
        writer.let("row", "{} * {} + {}", tile.product, u32(kernel.m), row.position);
    for (int lane = 0; lane < 4; lane += width) {
      const Writer::Bounded col =
          bounded(tile.first_col + " + " + plus(output.col, lane), kernel.n, tile.cols, width);
      points.push_back({grid_row, col.position, both(row.inside, col.inside)});
      emitter.define_product(
          points.back(),
          width == 4 ? output.value : std::format("{}.{}", output.value, components.at(lane)));
    }
    if (points.size() * width >= 4 * at_a_time) emitter.store(std::exchange(points, {}));
  }
  emitter.store(points);
}

}  // namespace fg::shaders
