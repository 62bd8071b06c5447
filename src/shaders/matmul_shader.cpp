// A workgroup computes one tile of the result. Step by step, it moves a slab of each operand into
// shared memory, as [term][row] and [term][column], and each thread adds outer products to the sums
// in its registers. The next slab is fetched while this one is used. The sums then go through the
// epilogue without ever having been in memory.
#include "shaders/matmul_epilogue.h"
#include "shaders/matmul_tiling.h"

namespace fg::shaders {
namespace {

/// One operand, seen as [outer, term] whichever way it lies.
struct Side {
  const Access& access;
  int outer_axis, term_axis;
  int64_t size;    // of the outer axis
  int64_t extent;  // of that, in one tile
  int64_t shared;  // where its slab starts
  Expr origin;     // the tile's first outer position
};

/// A block of 4 outer positions by 4 terms, which one thread carries from memory to shared memory.
struct Carry {
  const Side* side;
  Expr active;
  bool along_terms;  // whether its four vectors run along the terms
  Expr outer, term, slot;
  std::array<Expr, 4> registers;
};

class MatmulShader {
 public:
  MatmulShader(const MatmulKernel& kernel, Writer& writer)
      : kernel_(kernel),
        writer_(writer),
        tiling_(choose_tiling(kernel, writer.limits, writer.wanted_threads)),
        tile_(kernel, writer, tiling_.rows, tiling_.cols),
        a_{kernel.a, 1, 2, kernel.m, tiling_.rows, 0, tile_.first_row},
        b_{kernel.b,       2, 1, kernel.n, tiling_.cols, tiling_.operand_vectors(tiling_.rows),
           tile_.first_col},
        across_(tiling_.cols / tiling_.thread_cols),
        down_(tiling_.rows / tiling_.thread_rows),
        ragged_(kernel.k % tiling_.depth != 0) {}

  Grid generate() {
    writer_.need_shared_vectors(tiling_.shared_vectors());
    place_thread();
    plan_carries();
    for (int64_t i = 0; i < tiling_.thread_rows * tiling_.thread_cols / 4; ++i)
      sums_.push_back(writer_.var("sum", "vec4f(0.0f)"));

    multiply();
    if (tiling_.slices > 1) {
      finish_sliced();
    } else {
      finish_whole();
    }
    return {tiling_.threads(), tile_.workgroups};
  }

 private:
  /// Each 32 threads cover 4 x 8 places, so that they read few distinct vectors of either operand.
  void place_thread() {
    const int64_t wide = std::min<int64_t>(across_, 8);
    const int64_t high = std::min(down_, 32 / wide);
    x_ = writer_.let("x", "thread % {} + thread / {} % {} * {}", u32(wide), u32(wide * high),
                     u32(across_ / wide), u32(wide));
    y_ = writer_.let("y", "thread / {} % {} + thread / {} % {} * {}", u32(wide), u32(high),
                     u32(across_ * high), u32(down_ / high), u32(high));
    slice_ =
        writer_.let("slice", "thread / {} % {}", u32(tiling_.slice_threads()), u32(tiling_.slices));
  }

  /// Deals the blocks of both slabs to the threads, round by round.
  void plan_carries() {
    const int64_t threads = tiling_.threads();
    const int64_t quads = tiling_.depth / 4;
    std::array<Expr, 4> registers;
    int64_t dealt = 0;
    for (const Side* side : {&a_, &b_}) {
      const std::vector<Axis>& axes = side->access.layout.axes;
      const bool along_terms = innermost(axes[side->term_axis]).stride == 1 &&
                               innermost(axes[side->outer_axis]).stride != 1;
      const int64_t blocks = side->extent / 4 * quads;
      for (int64_t done = 0; done < blocks;) {
        const int64_t first = dealt % threads;
        const int64_t takers = std::min(blocks - done, threads - first);
        if (first == 0)
          std::ranges::generate(registers, [&] { return writer_.var("next", "vec4f(0.0f)"); });
        const Expr block = writer_.let("block", "(thread + {}) % {}",
                                       u32(done + blocks - first % blocks), u32(blocks));
        // Neighbouring threads take neighbouring addresses.
        const Expr quad = writer_.let("quad", "{} {} {}", block, along_terms ? '%' : '/',
                                      u32(along_terms ? quads : side->extent / 4));
        const Expr outer = writer_.let("outer", "{} {} {}", block, along_terms ? '/' : '%',
                                       u32(along_terms ? quads : side->extent / 4));
        carries_.push_back(
            {side,
             both(first > 0 ? "thread >= " + u32(first) : "",
                  first + takers < threads ? "thread < " + u32(first + takers) : ""),
             along_terms, writer_.let("outer", "{} + {} * 4u", side->origin, outer),
             writer_.let("term", "{} * 4u", quad),
             writer_.let("slot", "{} * {} + {}", quad, u32(tiling_.quad_pitch(side->extent)),
                         plus(outer, side->shared)),
             registers});
        done += takers;
        dealt += takers;
      }
    }
  }

  /// Rows and columns past the edge repeat the last, and are never stored. Terms past it are zero.
  void fetch(const Carry& carry, const Expr& first_term) {
    const Side& side = *carry.side;
    const auto element = [&](int outer_step, int term_step, int width) {
      std::vector<Expr> position{tile_.batch, "", ""};
      Expr& outer = position[side.outer_axis] = plus(carry.outer, outer_step);
      Expr& term = position[side.term_axis] = plus(first_term + " + " + carry.term, term_step);
      const Expr inside = std::format("{} < {}", term, u32(kernel_.k));
      if (side.size % side.extent != 0)
        outer = std::format("min({}, {})", outer, u32(side.size - (carry.along_terms ? 1 : width)));
      if (ragged_)
        term = std::format("min({}, {})", term, u32(kernel_.k - (carry.along_terms ? width : 1)));
      const Expr at = address(side.access.layout, position);
      const Expr value =
          width == 4 ? writer_.load4(side.access, at) : writer_.load(side.access, at);
      return ragged_ ? std::format("select({}, {}, {})", width == 4 ? "vec4f(0.0f)" : "0.0f", value,
                                   inside)
                     : value;
    };
    const bool whole =
        vectorizes(side.access.layout, carry.along_terms ? side.term_axis : side.outer_axis);
    for (int i = 0; i < 4; ++i) {
      Expr lanes;
      for (int lane = 0; lane < (whole ? 1 : 4); ++lane) {
        append(lanes, ", ",
               element(carry.along_terms ? i : lane, carry.along_terms ? lane : i, whole ? 4 : 1));
      }
      writer_.line("{} = vec4f({});", carry.registers.at(i), lanes);
    }
  }

  void fetch_all(const Expr& first_term) {
    for (const Carry& carry : carries_)
      writer_.when(carry.active, [&] { fetch(carry, first_term); });
  }

  void deposit_all(const Expr& buffer) {
    for (const Carry& carry : carries_) {
      writer_.when(carry.active, [&] {
        const std::array<Expr, 4>& r = carry.registers;
        for (int term = 0; term < 4; ++term) {
          writer_.line("tile[{} + {}] = {};", buffer,
                       plus(carry.slot, term * carry.side->extent / 4),
                       carry.along_terms ? std::format("vec4f({1}.{0}, {2}.{0}, {3}.{0}, {4}.{0})",
                                                       components.at(term), r[0], r[1], r[2], r[3])
                                         : r.at(term));
        }
      });
    }
  }

  void multiply() {
    const Expr& first = tile_.first_term;
    const Expr& end = tile_.end_term;
    fetch_all(first);
    writer_.loop("step", first, end, tiling_.depth, [&](const Expr& step) {
      const Expr buffer = writer_.let("buffer", "{} / {} % {} * {}", step, u32(tiling_.depth),
                                      u32(tiling_.buffers), u32(tiling_.step_vectors()));
      deposit_all(buffer);
      writer_.barrier();
      const Expr next = writer_.let("next_step", "{}", plus(step, tiling_.depth));
      writer_.when(next + " < " + end, [&] { fetch_all(next); });
      add_outer_products(buffer);
      if (tiling_.buffers == 1) writer_.barrier();
    });
  }

  void add_outer_products(const Expr& buffer) {
    const int64_t terms = tiling_.depth / tiling_.slices;
    const auto start = [&](const Side& side, const Expr& place) {
      return writer_.let("from", "{} + {} * {} + {}", buffer, slice_,
                         u32(terms / 4 * tiling_.quad_pitch(side.extent)),
                         plus(place, side.shared));
    };
    const Expr a_start = start(a_, y_);
    const Expr b_start = start(b_, x_);
    for (int64_t term = 0; term < terms; ++term) {
      const auto read = [&](const Side& side, const Expr& from, int64_t places) {
        std::vector<Expr> vectors;
        for (int64_t place = 0; place < side.extent / 4; place += places) {
          vectors.push_back(writer_.let("f", "tile[{}]",
                                        plus(from, term / 4 * tiling_.quad_pitch(side.extent) +
                                                       term % 4 * side.extent / 4 + place)));
        }
        return vectors;
      };
      const std::vector<Expr> a = read(a_, a_start, down_);
      const std::vector<Expr> b = read(b_, b_start, across_);
      for (int i = 0; i < count(sums_); ++i) {
        const int row = i / count(b);
        writer_.line("{0} = fma(vec4f({1}.{2}), {3}, {0});", sums_[i], a[row / 4],
                     components.at(row % 4), b[i % count(b)]);
      }
    }
  }

  TileOutput own_output(int i) const {
    const int64_t row = i / (tiling_.thread_cols / 4);
    return {plus(y_ + " * 4u", row / 4 * down_ * 4 + row % 4),
            plus(x_ + " * 4u", i % (tiling_.thread_cols / 4) * across_ * 4), sums_[i]};
  }

  void finish_whole() {
    std::vector<TileOutput> outputs;
    outputs.reserve(sums_.size());
    for (int i = 0; i < count(sums_); ++i) outputs.push_back(own_output(i));
    write_epilogue(kernel_, writer_, tile_, outputs);
  }

  /// The slices add up their sums through shared memory, and share the epilogue.
  void finish_sliced() {
    const int64_t vectors = tiling_.rows * tiling_.cols / 4;
    if (tiling_.buffers > 1) writer_.barrier();
    for (int i = 0; i < count(sums_); ++i) {
      const TileOutput output = own_output(i);
      writer_.line("tile[{} * {} + ({}) * {} + ({}) / 4u] = {};", slice_, u32(vectors), output.row,
                   u32(tiling_.cols / 4), output.col, output.value);
    }
    writer_.barrier();
    std::vector<TileOutput> outputs;
    writer_.when(vectors < tiling_.threads() ? "thread < " + u32(vectors) : "", [&] {
      for (int64_t first = 0; first < vectors; first += tiling_.threads()) {
        const Expr place = writer_.let("place", "{}", plus("thread", first));
        Expr total;
        for (int64_t slice = 0; slice < tiling_.slices; ++slice)
          append(total, " + ", std::format("tile[{}]", plus(place, slice * vectors)));
        outputs.push_back({std::format("{} / {}", place, u32(tiling_.cols / 4)),
                           std::format("{} % {} * 4u", place, u32(tiling_.cols / 4)),
                           writer_.let("total", "{}", total)});
      }
      write_epilogue(kernel_, writer_, tile_, outputs);
    });
  }

  const MatmulKernel& kernel_;
  Writer& writer_;
  MatmulTiling tiling_;
  ResultTile tile_;
  Side a_, b_;
  int64_t across_, down_;  // the threads of one slice
  bool ragged_;            // whether the last step has fewer terms
  Expr x_, y_, slice_;
  std::vector<Carry> carries_;
  std::vector<Expr> sums_;  // [thread_rows][thread_cols / 4]
};

}  // namespace

Grid generate(const MatmulKernel& kernel, Writer& writer) {
  return MatmulShader(kernel, writer).generate();
}

}  // namespace fg::shaders
