// A warp owns a row of the result, or up to 1,024 columns of it. Its threads look at 32 ids at
// once, and then add up the updates that they found, in the order of their positions.
#include "shaders/cuda/cuda.h"
#include "shaders/program_emitter.h"

namespace fg::shaders {

Grid write_by_warps(const ScatterKernel& kernel, Writer& writer) {
  constexpr int64_t warps = 4;
  const Program& program = kernel.program;
  const int width = vectorizes(kernel.updates.layout, 2) ? 4 : 1;
  const int64_t rows = kernel.batch * kernel.rows;
  // A few rows are dealt out more finely, so that there are warps enough.
  const int64_t most_parts = std::clamp<int64_t>(rows / writer.limits.compute_units / 16, 1, 8);
  const int64_t parts = std::min(ceil_div(program.cols, 32 * width), most_parts);
  const int64_t across = ceil_div(program.cols, 32 * width * parts);
  const int64_t rounds = std::min<int64_t>(ceil_div(kernel.count, 32), 8);

  const Expr warp = writer.let("warp", "group * {} + thread / 32u", u32(warps));
  const Writer::Bounded row = writer.bounded(
      warp + " / " + u32(across), ceil_div(round_up(rows * across, warps), across), rows);
  const Expr batch = writer.let("batch", "{} / {}", row.position, u32(kernel.rows));
  std::vector<Point> points;
  std::vector<Expr> sums;
  for (int64_t part = 0; part < parts; ++part) {
    const Writer::Bounded col =
        writer.bounded(std::format("(({} % {} * {} + {}) * 32u + thread % 32u) * {}", warp,
                                   u32(across), u32(parts), u32(part), u32(width)),
                       across * parts * 32 * width, program.cols, width);
    points.push_back({row.position, col.position, both(row.inside, col.inside)});
    sums.push_back(writer.var("sum", width == 4 ? "vec4f(0.0f)" : "0.0f"));
  }

  writer.loop("first", "0u", u32(kernel.count), 32 * rounds, [&](const Expr& first) {
    std::vector<Expr> found(rounds);
    for (int64_t round = 0; round < rounds; ++round) {
      const auto [position, inside] =
          writer.bounded(plus(first + " + thread % 32u", 32 * round),
                         round_up(kernel.count, 32 * rounds), kernel.count);
      const Expr id =
          writer.load(kernel.ids, address(kernel.ids.layout, {batch, position}), DType::i32);
      found[round] = writer.var(
          "hits", std::format("__ballot_sync(~0u, {})",
                              both(std::format("u32(clamp({}, 0, {})) == {} % {}", id,
                                               kernel.rows - 1, row.position, u32(kernel.rows)),
                                   inside)));
    }
    for (int64_t round = 0; round < rounds; ++round) {
      writer.block(std::format("for (; {0} != 0u; {0} &= {0} - 1u)", found[round]), [&] {
        const Expr position = writer.let("position", "{} + firstTrailingBit({})",
                                         plus(first, 32 * round), found[round]);
        for (int64_t part = 0; part < parts; ++part) {
          const Expr at = address(kernel.updates.layout, {batch, position, points[part].col});
          writer.line(
              "{} += {};", sums[part],
              width == 4 ? writer.load4(kernel.updates, at) : writer.load(kernel.updates, at));
        }
      });
    }
  });

  ProgramEmitter emitter(writer, program, 1, width);
  for (int64_t part = 0; part < parts; ++part) emitter.define_product(points[part], sums[part]);
  emitter.store(points);
  return {32 * warps, ceil_div(rows * across, warps)};
}

}  // namespace fg::shaders
