// A matmul on the matrix units. panels.cuh has the loop; this writes what differs from one matmul
// to the next: where its operands lie, and its epilogue.
#include "compiler/mix_precision.h"
#include "shaders/cuda/cuda.h"
#include "shaders/matmul_epilogue.h"

namespace fg::shaders {
namespace {

struct UnitTiling {
  int64_t rows, cols, buffers;
  /// On one compute unit. While one workgroup is in its epilogue, another can multiply.
  int64_t residents;

  int64_t threads() const { return 2 * rows; }
  int64_t shared_bytes() const {
    return std::max(buffers * (rows + cols) * 128, rows * (cols + 8) * 4);
  }
};

/// Larger tiles read less from the cache, but may leave units idle, and hide their epilogue less
/// well. No rule foresees which wins, so for a large matmul those are variants, to be timed.
UnitTiling choose_unit_tiling(const MatmulKernel& kernel, const GpuLimits& limits) {
  constexpr std::array<UnitTiling, matmul_variants> variants{{{128, 128, 3, 2},
                                                              {128, 256, 4, 1},
                                                              {256, 128, 4, 1},
                                                              {128, 192, 5, 1},
                                                              {256, 192, 4, 1},
                                                              {128, 192, 2, 2}}};
  const int64_t products = kernel.parts * kernel.batch;
  const auto tiles = [&](const UnitTiling& tiling) {
    return products * ceil_div(kernel.m, tiling.rows) * ceil_div(kernel.n, tiling.cols);
  };
  const auto is_mostly_full = [&](const UnitTiling& tiling) {
    return 3 * products * kernel.m * kernel.n >= 2 * tiles(tiling) * tiling.rows * tiling.cols;
  };
  const UnitTiling& wanted = variants.at(limits.variant);
  if (limits.variant > 0 && is_mostly_full(wanted) &&
      wanted.shared_bytes() <= limits.workgroup_bytes)
    return wanted;

  for (const UnitTiling& tiling : {variants[0], UnitTiling{64, 128, 4, 2}}) {
    if (tiles(tiling) >= limits.compute_units && is_mostly_full(tiling)) return tiling;
  }
  constexpr UnitTiling smallest{64, 64, 4, 3};
  if (tiles(smallest) > limits.compute_units) return smallest;
  // With a unit to itself, a workgroup waits for memory, and so asks for more at once.
  return {64, 64, std::clamp<int64_t>(ceil_div(kernel.chunk, 64) + 1, 2, 6), 1};
}

/// One operand, seen as [outer, term] whichever way it lies.
struct PanelSource {
  const Access& access;
  int outer_axis, term_axis;
  int64_t size, extent;  // of the outer axis, and of that in one tile
  Expr origin;

  /// Whether the lines of its panels are terms.
  bool is_flipped() const {
    return innermost(access.layout.axes[outer_axis]).stride == 1 &&
           innermost(access.layout.axes[term_axis]).stride != 1;
  }
};

/// Rows and columns past the edge repeat the last, and are never stored. Terms past it are zero.
void write_fetch(const MatmulKernel& kernel, Writer& writer, const ResultTile& tile,
                 const PanelSource& source, std::string_view panel, int64_t threads) {
  const bool flipped = source.is_flipped();
  const bool is_ragged = kernel.k % 64 != 0;
  const auto element = [&](int step, int width) {
    std::vector<Expr> position{tile.batch, "", ""};
    Expr& outer = position[source.outer_axis] =
        source.origin + (flipped ? plus(" + line / 64u * 64u + first", step) : " + line");
    Expr& term = position[source.term_axis] =
        flipped ? "at + line % 64u" : plus("at + first", step);
    const Expr inside = is_ragged ? std::format("{} < {}", term, u32(kernel.k)) : "true";
    if (source.size % source.extent != 0)
      outer = std::format("min({}, {})", outer, u32(source.size - (flipped ? width : 1)));
    if (is_ragged) term = std::format("min({}, {})", term, u32(kernel.k - (flipped ? 1 : width)));
    return std::pair(address(source.access.layout, position), inside);
  };
  const auto write_piece = [&] {
    if (vectorizes(source.access.layout, flipped ? source.outer_axis : source.term_axis, 8)) {
      const auto [at, inside] = element(0, 8);
      return writer.line("fetch_piece(to, {}, {});", writer.pointer(source.access, at), inside);
    }
    Expr values;
    for (int step = 0; step < 8; ++step) {
      const auto [at, inside] = element(step, 1);
      append(values, ", ",
             writer.let("x", "select(0.0f, {}, {})", writer.load(source.access, at), inside));
    }
    writer.line("put_piece(to, {{{}}});", values);
  };
  writer.block(std::format("for_each_piece<{}, {}>({}, [&](u32 to, u32 line, u32 first)",
                           source.extent, threads, panel),
               write_piece, "});");
}

}  // namespace

std::optional<Grid> write_for_matrix_units(const MatmulKernel& kernel, Writer& writer) {
  if (!suits_matrix_units(kernel) || !writer.is_half(kernel.a) || !writer.is_half(kernel.b))
    return std::nullopt;
  const UnitTiling tiling = choose_unit_tiling(kernel, writer.limits);
  const ResultTile tile(kernel, writer, tiling.rows, tiling.cols);
  const PanelSource a{kernel.a, 1, 2, kernel.m, tiling.rows, tile.first_row};
  const PanelSource b{kernel.b, 2, 1, kernel.n, tiling.cols, tile.first_col};
  writer.need_shared_vectors(tiling.shared_bytes() / 16);

  writer.block(
      "let fetch = [&](u32 at, u32 a, u32 b)",
      [&] {
        write_fetch(kernel, writer, tile, a, "a", tiling.threads());
        write_fetch(kernel, writer, tile, b, "b", tiling.threads());
      },
      "};");
  writer.block(
      "let finish = [&](u32 row, u32 col, const vec4f* sums)",
      [&] {
        std::vector<TileOutput> outputs(4);
        for (int i = 0; i < 4; ++i)
          outputs[i] = {plus("row", 2 * i), "col", std::format("sums[{}]", i)};
        write_epilogue(kernel, writer, tile, outputs);
      },
      "};");
  writer.line("multiply<{}, {}, {}, {}, {}, {}>(tile, {}, {}, fetch, finish);", tiling.rows,
              tiling.cols, a.is_flipped(), b.is_flipped(), tiling.buffers,
              tiling.residents == 1 && tiling.rows > 64, tile.first_term, tile.end_term);
  return Grid{tiling.threads(), tile.workgroups, tiling.residents};
}

}  // namespace fg::shaders
