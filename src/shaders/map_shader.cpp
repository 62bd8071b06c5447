// One thread for each element, or for each four.
#include "shaders/program_emitter.h"

namespace fg::shaders {

Grid generate(const MapKernel& kernel, Writer& writer) {
  const Program& program = kernel.program;
  const int width = vector_width(program, 1);
  const int64_t per_row = program.cols / width;
  const int64_t points = program.rows * per_row;
  const int64_t threads = std::clamp<int64_t>(round_up(points, 32), writer.wanted_threads, 256);

  const auto [index, inside] = writer.bounded(std::format("group * {} + thread", u32(threads)),
                                              round_up(points, threads), points);
  const Point point{writer.let("row", "{} / {}", index, u32(per_row)),
                    writer.let("col", "{} % {} * {}", index, u32(per_row), u32(width)), inside};
  ProgramEmitter(writer, program, 1, width).store({point});
  return {threads, ceil_div(points, threads)};
}

}  // namespace fg::shaders
