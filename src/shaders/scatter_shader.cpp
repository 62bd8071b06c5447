// A workgroup owns a few rows of the result. Its threads first search the ids together, each noting
// its hits in a word of bits; then every thread goes through all the hits, in the same order.

#include "shaders/program_emitter.h"

namespace fg::shaders {

Grid generate(const ScatterKernel& kernel, Writer& writer) {
  const Program& program = kernel.program;
  const int width = vectorizes(kernel.updates.layout, 2) ? 4 : 1;
  const int64_t across = std::min<int64_t>(ceil_power_of_two(program.cols / width), 128);
  const int64_t group_rows =
      std::min(std::max<int64_t>(32 / across, 1), ceil_power_of_two(kernel.rows));
  const int64_t threads = across * group_rows;
  const int64_t searchers = std::min(threads, ceil_div(kernel.count, 8));
  const int64_t bits = std::min<int64_t>(ceil_div(kernel.count, searchers), 32);
  const int64_t col_groups = ceil_div(program.cols, across * width);
  const int64_t row_groups = ceil_div(kernel.rows, group_rows);
  writer.need_shared_words(searchers);

  const Expr batch = writer.let("batch", "group / {}", u32(row_groups * col_groups));
  const Expr first_row = writer.let("first_row", "group / {} % {} * {}", u32(col_groups),
                                    u32(row_groups), u32(group_rows));
  const Writer::Bounded row =
      writer.bounded(std::format("{} + thread / {}", first_row, u32(across)),
                     row_groups * group_rows, kernel.rows);
  const Writer::Bounded col = writer.bounded(std::format("(group % {0} * {1} + thread % {1}) * {2}",
                                                         u32(col_groups), u32(across), u32(width)),
                                             col_groups * across * width, program.cols, width);
  const auto id_at = [&](const Expr& position) {
    return std::format(
        "u32(clamp({}, 0, {}))",
        writer.load(kernel.ids, address(kernel.ids.layout, {batch, position}), DType::i32),
        kernel.rows - 1);
  };
  const Expr sum = writer.var("sum", width == 4 ? "vec4f(0.0f)" : "0.0f");

  writer.loop("first", "0u", u32(kernel.count), searchers * bits, [&](const Expr& first) {
    writer.when("thread < " + u32(searchers), [&] {
      const Expr hits = writer.var("hits", "0u");
      for (int64_t bit = 0; bit < bits; ++bit) {
        const auto [position, inside] =
            writer.bounded(plus(first + " + thread", bit * searchers),
                           round_up(kernel.count, searchers * bits), kernel.count);
        const Expr id = writer.let("id", "{}", id_at(position));
        writer.line("{} |= select(0u, {}, {});", hits, u32(int64_t{1} << bit),
                    both(std::format("{} - {} < {}", id, first_row, u32(group_rows)), inside));
      }
      writer.line("words[thread] = {};", hits);
    });
    writer.barrier();
    writer.loop("searcher", "0u", u32(searchers), 1, [&](const Expr& searcher) {
      const Expr hits = writer.var("hits", std::format("words[{}]", searcher));
      writer.loop(
          "hit", "0u", writer.let("hit_count", "countOneBits({})", hits), 1, [&](const Expr&) {
            const Expr position = writer.let("position", "{} + {} + firstTrailingBit({}) * {}",
                                             first, searcher, hits, u32(searchers));
            writer.line("{0} &= {0} - 1u;", hits);
            writer.when(group_rows > 1 ? id_at(position) + " == " + row.position : "", [&] {
              const Expr at = address(kernel.updates.layout, {batch, position, col.position});
              writer.line(
                  "{} += {};", sum,
                  width == 4 ? writer.load4(kernel.updates, at) : writer.load(kernel.updates, at));
            });
          });
    });
    writer.barrier();
  });

  const Point point{writer.let("row", "{} * {} + {}", batch, u32(kernel.rows), row.position),
                    col.position, both(row.inside, col.inside)};
  ProgramEmitter emitter(writer, program, 1, width);
  emitter.define_product(point, sum);
  emitter.store({point});
  return {threads, kernel.batch * row_groups * col_groups};
}

}  // namespace fg::shaders
