// A team of threads shares each row. Reductions that do not need each other's results form a stage;
// after each stage the team combines its partial results. A short row stays in registers
// throughout, and a long one is read again for each stage.
#include <span>

#include "shaders/program_emitter.h"

namespace fg::shaders {
namespace {

constexpr int64_t most_unrolled = 8;

class RowShader {
 public:
  RowShader(const RowKernel& kernel, Writer& writer)
      : program_(kernel.program),
        writer_(writer),
        strided_(kernel.strided),
        width_(vector_width(program_, strided_ ? 0 : 1)),
        row_width_(strided_ ? width_ : 1),
        col_width_(strided_ ? 1 : width_),
        emitter_(writer, program_, strided_ ? 0 : 1, width_) {
    const int64_t rows = program_.rows / row_width_;
    const int64_t cols = program_.cols / col_width_;
    // With plenty of work, fewer threads with more each spend less on combining.
    const bool plenty = rows * cols >= writer.limits.compute_units * 1024;
    const int64_t per_thread = plenty ? (strided_ ? 8 : 4) : (strided_ ? 2 : 1);
    // Neighbouring threads read neighbouring addresses: at least 64 bytes of them.
    const int64_t least_teams =
        strided_ ? std::min(ceil_power_of_two(rows), int64_t{16} / width_) : 1;
    // A very long row is read several times. Fewer of those at once stay in the cache meanwhile.
    const bool is_very_long = writer.limits.has_shuffles && !strided_ && cols >= 8192;
    team_ = std::min(ceil_power_of_two(ceil_div(cols, per_thread)),
                     is_very_long ? writer.limits.workgroup_threads : 256 / least_teams);
    teams_ = std::min(std::max((plenty ? 256 : 128) / team_, least_teams), ceil_power_of_two(rows));
    teams_ = std::max(teams_, writer.wanted_threads / team_);
    const int64_t trips = ceil_div(cols, team_);
    unrolled_ = trips <= most_unrolled ? trips : 4;
    loops_ = trips > unrolled_;
  }

  Grid generate() {
    const int64_t group_rows = teams_ * row_width_;
    member_ =
        writer_.let("member", "thread {} {}", strided_ ? '/' : '%', u32(strided_ ? teams_ : team_));
    row_ = writer_.bounded(
        std::format("group * {} + thread {} {} * {}", u32(group_rows), strided_ ? '%' : '/',
                    u32(strided_ ? teams_ : team_), u32(row_width_)),
        round_up(program_.rows, group_rows), program_.rows, row_width_);
    if (!loops_) points_ = points_from("0u");

    std::vector<int> stages;  // how many stages have to end before each value is known
    for (const Instruction& instruction : program_.code) {
      int stage = 0;
      for (const int arg : instruction.args) stage = std::max(stage, stages[arg]);
      stages.push_back(stage + (instruction.kind == Instruction::Reduce ? 1 : 0));
    }
    for (int stage = 0; stage <= std::ranges::max(stages); ++stage) {
      std::vector<int> reductions;
      for (int value = 0; value < count(stages); ++value) {
        if (stages[value] == stage && program_.code[value].kind == Instruction::Reduce)
          reductions.push_back(value);
      }
      if (!reductions.empty()) reduce(reductions);
      for (int value = 0; value < count(stages); ++value) {  // outside any loop
        if (stages[value] == stage && !emitter_.varies_along(value, 1))
          emitter_.value(value, whole_row());
      }
    }

    const auto fills_row = [](const Store& store) { return varies(store.access.layout.axes[1]); };
    emitter_.store({{row_.position, "0u", both(row_.inside, member_ + " == 0u")}},
                   std::not_fn(fills_row));
    if (std::ranges::any_of(program_.stores, fills_row)) {
      along_row([&](const std::vector<Point>& points) { emitter_.store(points, fills_row); });
    }
    return {team_ * teams_, ceil_div(program_.rows, group_rows)};
  }

 private:
  struct Partial {
    Expr name;
    const Instruction* reduction;
  };

  Point whole_row() const { return {row_.position, "0u", row_.inside}; }

  std::vector<Point> points_from(const Expr& first) {
    const int64_t pitch = team_ * col_width_;
    std::vector<Point> points;
    for (int64_t i = 0; i < unrolled_; ++i) {
      const int64_t bound = loops_ ? round_up(program_.cols, pitch * unrolled_) : (i + 1) * pitch;
      const auto [col, inside] = writer_.bounded(
          plus(std::format("{} + {} * {}", first, member_, u32(col_width_)), i * pitch), bound,
          program_.cols, col_width_);
      points.push_back({row_.position, col, both(row_.inside, inside)});
    }
    return points;
  }

  void along_row(const std::function<void(const std::vector<Point>&)>& body) {
    if (!loops_) return body(points_);
    writer_.loop("first", "0u", u32(program_.cols), team_ * col_width_ * unrolled_,
                 [&](const Expr& first) { emitter_.scoped([&] { body(points_from(first)); }); });
  }

  void reduce(const std::vector<int>& reductions) {
    std::vector<Partial> partials;  // row_width_ for each reduction
    for (const int value : reductions) {
      const Instruction& reduction = program_.code[value];
      const Expr identity = writer_.constant(
          element_bits(identity_of(reduction.op, reduction.dtype), reduction.dtype),
          reduction.dtype);
      for (int lane = 0; lane < row_width_; ++lane)
        partials.push_back({writer_.var("total", identity), &reduction});
    }
    along_row([&](const std::vector<Point>& points) {
      for (const Point& point : points) {
        for (int i = 0; i < count(reductions); ++i) {
          const Lanes terms = emitter_.value(program_.code[reductions[i]].args[0], point);
          writer_.when(point.inside, [&] {
            for (int lane = 0; lane < width_; ++lane)
              absorb(partials[i * row_width_ + lane % row_width_], terms[lane]);
          });
        }
      }
    });
    for (size_t first = 0; first < partials.size(); first += most_unrolled) {
      combine(std::span(partials).subspan(
          first, std::min<size_t>(most_unrolled, partials.size() - first)));
    }
    for (int i = 0; i < count(reductions); ++i) {
      Lanes totals;
      for (int lane = 0; lane < row_width_; ++lane)
        totals.values.push_back(partials[i * row_width_ + lane].name);
      emitter_.define(reductions[i], whole_row(), totals);
    }
  }

  void absorb(const Partial& partial, const Expr& term) {
    writer_.line("{} = {};", partial.name,
                 scalar_expression(partial.reduction->op, {partial.name, term}));
  }

  /// In each round, up to eight members combine their values, all in the same order.
  void combine(std::span<const Partial> partials) {
    const int64_t threads = team_ * teams_;
    const int64_t member_pitch = strided_ ? teams_ : 1;
    int64_t span = 1;
    for (; writer_.limits.has_shuffles && span < team_ && span * member_pitch < 32 &&
           threads % 32 == 0;
         span *= 2) {
      for (const Partial& partial : partials)
        absorb(partial,
               writer_.let("peer", "fg_shuffle({}, {})", partial.name, u32(span * member_pitch)));
    }
    for (; span < team_; span *= 8) {
      const int64_t radix = std::min<int64_t>(8, team_ / span);
      writer_.need_shared_words(count(partials) * threads);
      for (int i = 0; i < count(partials); ++i)
        writer_.line("words[{}] = bitcast<u32>({});", plus("thread", i * threads),
                     partials[i].name);
      writer_.barrier();
      const Expr first = writer_.let("peer", "thread & {}",
                                     u32((threads - 1) & ~((radix - 1) * span * member_pitch)));
      for (int i = 0; i < count(partials); ++i) {
        for (int64_t peer = 0; peer < radix; ++peer) {
          const Expr term =
              std::format("bitcast<{}>(words[{}])", type_name(partials[i].reduction->dtype),
                          plus(first, i * threads + peer * span * member_pitch));
          if (peer == 0) {
            writer_.line("{} = {};", partials[i].name, term);
          } else {
            absorb(partials[i], term);
          }
        }
      }
      writer_.barrier();
    }
  }

  const Program& program_;
  Writer& writer_;
  bool strided_;
  int width_, row_width_, col_width_;
  ProgramEmitter emitter_;
  int64_t team_;   // threads for one row
  int64_t teams_;  // in one workgroup
  int64_t unrolled_;
  bool loops_;
  Expr member_;
  Writer::Bounded row_;
  std::vector<Point> points_;  // all of this thread's, if there is no loop
};

}  // namespace

Grid generate(const RowKernel& kernel, Writer& writer) {
  return RowShader(kernel, writer).generate();
}

}  // namespace fg::shaders
