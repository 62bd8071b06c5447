// A matmul on the matrix units. matmul.cuh has the loops; this writes what differs from one matmul
// to the next: where its operands lie, and its epilogue.
#include "shaders/cuda/cuda.h"
#include "shaders/matmul_epilogue.h"

namespace fg::shaders {
namespace {

struct UnitTiling {
  int64_t rows, cols, buffers;
  /// On one compute unit. While one workgroup is in its epilogue, another can multiply.
  int64_t residents;

  /// In a relay, the threads that run the epilogue.
  int64_t finishers = 0;

  int64_t shared_bytes() const {
    const int64_t operands = buffers * (rows + cols) * 128;
    const int64_t sums = rows * (cols + 8);
    return finishers > 0 ? operands + 2 * sums : std::max(operands, 4 * sums);
  }
};

/// Whether the product may go to the epilogue as bf16, since nothing finer comes out of that.
bool stores_only_halves(const MatmulKernel& kernel, const Writer& writer) {
  return kernel.parts == 1 && std::ranges::all_of(kernel.program.stores, [&](const Store& store) {
           return writer.is_half(store.access);
         });
}

/// Larger tiles read less from the cache, but may leave units idle, and hide their epilogue less
/// well. No rule foresees which wins, so for a large matmul those are variants, to be timed.
UnitTiling choose_unit_tiling(const MatmulKernel& kernel, const GpuLimits& limits, bool rounds) {
  using Variants = std::array<UnitTiling, matmul_variants>;
  constexpr Variants for_halves{
      {{128, 128, 3, 2}, {256, 192, 4, 1}, {128, 256, 3, 1, 128}, {128, 192, 4, 1, 256}}};
  constexpr Variants for_words{
      {{128, 128, 3, 2}, {256, 192, 4, 1}, {128, 256, 4, 1}, {128, 192, 5, 1}}};
  const Variants& variants = rounds ? for_halves : for_words;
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

void write_warming(const MatmulKernel& kernel, Writer& writer, const ResultTile& tile) {
  for (const Instruction& load : kernel.program.code) {
    const Layout& layout = load.access.layout;
    if (load.kind != Instruction::Load || !varies(layout.axes[0]) || !vectorizes(layout, 1))
      continue;
    const Expr row = std::format("{} * {} + min({} + row, {})", tile.product, u32(kernel.m),
                                 tile.first_row, u32(kernel.m - 1));
    // The cache takes 64 bytes at a time.
    for (int step = 0; step < 32; step += writer.is_half(load.access) ? 32 : 16) {
      const Expr col =
          std::format("min({} + {}, {})", tile.first_col, plus("col", step), u32(kernel.n - 1));
      writer.line("ask_cache({});", writer.pointer(load.access, address(layout, {row, col})));
    }
  }
}

}  // namespace

std::optional<Grid> write_for_matrix_units(const MatmulKernel& kernel, Writer& writer) {
  if (!suits_matrix_units(kernel) || !writer.is_half(kernel.a) || !writer.is_half(kernel.b))
    return std::nullopt;
  const bool rounds = stores_only_halves(kernel, writer);
  const UnitTiling tiling = choose_unit_tiling(kernel, writer.limits, rounds);
  const int64_t threads = 2 * tiling.rows;
  const auto define = [&](std::string_view name, std::string_view parameters, const auto& write) {
    writer.block(
        std::format("let {} = [&](u32 group, {})", name, parameters),
        [&] { write(ResultTile(kernel, writer, tiling.rows, tiling.cols)); }, "};");
  };
  const auto left = [&](const ResultTile& tile) {
    return PanelSource{kernel.a, 1, 2, kernel.m, tiling.rows, tile.first_row};
  };
  const auto right = [&](const ResultTile& tile) {
    return PanelSource{kernel.b, 2, 1, kernel.n, tiling.cols, tile.first_col};
  };
  define("fetch", "u32 at, u32 a, u32 b", [&](const ResultTile& tile) {
    write_fetch(kernel, writer, tile, left(tile), "a", threads);
    write_fetch(kernel, writer, tile, right(tile), "b", threads);
  });
  define("warm", "u32 row, u32 col",
         [&](const ResultTile& tile) { write_warming(kernel, writer, tile); });
  define("finish", "u32 row, u32 col, const vec4f* sums", [&](const ResultTile& tile) {
    std::vector<TileOutput> outputs(4);
    for (int i = 0; i < 4; ++i)
      outputs[i] = {plus("row", 2 * i), "col", std::format("sums[{}]", i)};
    write_epilogue(kernel, writer, tile, outputs);
  });

  const ResultTile own(kernel, writer, tiling.rows, tiling.cols);
  writer.need_shared_vectors(tiling.shared_bytes() / 16);
  writer.line("const Matmul<{}, {}, {}, {}, {}, {}> matmul{{tile}};", tiling.rows, tiling.cols,
              left(own).is_flipped(), right(own).is_flipped(), tiling.buffers,
              rounds ? "bf16" : "u32");
  if (tiling.finishers > 0) {
    writer.line("matmul.relay<{}, {}, {}>(fetch, warm, finish);", own.workgroups, kernel.k,
                tiling.finishers);
    return Grid{threads + tiling.finishers, std::min(own.workgroups, writer.limits.compute_units),
                1};
  }
  writer.line("matmul.one_tile<{}>(group, {}, {}, fetch, warm, finish);",
              tiling.residents == 1 && tiling.rows > 64, own.first_term, own.end_term);
  return Grid{threads, own.workgroups, tiling.residents};
}

}  // namespace fg::shaders
