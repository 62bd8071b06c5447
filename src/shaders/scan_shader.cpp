// A team of threads shares each line. Each sums its own stretch, starts from the sums of the
// stretches before it, and goes over its stretch again.
#include "shaders/writer.h"

namespace fg::shaders {

Grid generate(const ScanKernel& kernel, Writer& writer) {
  constexpr int64_t threads = 128;
  const int64_t lines = kernel.outer * kernel.inner;
  const int64_t team = lines >= writer.limits.compute_units * threads
                           ? 1
                           : std::min(ceil_power_of_two(ceil_div(kernel.length, 8)), threads);
  const int64_t teams = threads / team;
  const int64_t stretch = ceil_div(kernel.length, team);
  const std::string_view type = type_name(kernel.dtype);

  const Writer::Bounded line =
      writer.bounded(std::format("group * {} + thread / {}", u32(teams), u32(team)),
                     round_up(lines, teams), lines);
  const Expr first = writer.let("first", "thread % {} * {}", u32(team), u32(stretch));
  const Expr end = writer.let("end", "min({}, {})", plus(first, stretch), u32(kernel.length));
  const auto at = [&](const Access& access, const Expr& position) {
    return address(access.layout, {line.position + " / " + u32(kernel.inner), position,
                                   line.position + " % " + u32(kernel.inner)});
  };
  const Expr sum = writer.var("sum", std::format("{}(0)", type));
  const auto add_term = [&](const Expr& position) {
    writer.line("{} += {};", sum,
                writer.load(kernel.input, at(kernel.input, position), kernel.dtype));
  };

  if (team > 1) {
    writer.need_shared_words(threads);
    writer.loop("position", first, end, 1, add_term);
    writer.line("words[thread] = bitcast<u32>({});", sum);
    writer.barrier();
    writer.line("{} = {}(0);", sum, type);
    writer.loop("peer", "thread - thread % " + u32(team), "thread", 1, [&](const Expr& peer) {
      writer.line("{} += bitcast<{}>(words[{}]);", sum, type, peer);
    });
  }
  writer.when(line.inside, [&] {
    writer.loop("position", first, end, 1, [&](const Expr& position) {
      add_term(position);
      writer.store(kernel.output, at(kernel.output, position), sum);
    });
  });
  return {threads, ceil_div(lines, teams)};
}

}  // namespace fg::shaders
