// Prints a scalar program at the points of the grid that one thread owns.
#pragma once

#include "shaders/writer.h"

namespace fg::shaders {

/// With a width of 4, the first of four neighbours. It lies in the grid even if the thread's own
/// point does not: loads then need no guard, and `inside` keeps the results from being stored.
struct Point {
  Expr row, col;
  Expr inside;
};

/// A value at each of a point's neighbours, or one value if it is the same for all.
struct Lanes {
  std::vector<Expr> values;
  const Expr& operator[](int lane) const { return values[values.size() == 1 ? 0 : lane]; }
};

/// 4 if the program gains from vectors along this axis of the grid, or else 1.
int vector_width(const Program& program, int axis);

/// The shader text of a scalar primitive.
Expr scalar_expression(ScalarOp op, const std::vector<Expr>& operands);

class ProgramEmitter {
 public:
  ProgramEmitter(Writer& writer, const Program& program, int axis, int width);

  /// Emits what is needed for a value at a point, unless an enclosing scope has it already.
  Lanes value(int value, const Point& point);
  /// Gives a Product or Reduce instruction its value.
  void define(int value, const Point& point, Lanes lanes);
  /// Gives the Product its value, from a scalar or from a vector of the emitter's width.
  void define_product(const Point& point, const Expr& product);
  bool varies_along(int value, int axis) const { return variation_[value].at(axis); }

  /// Emits the stores that `wanted` picks. Every load comes before the first of them, so loads
  /// overlap, and an update in place has read all that it needs.
  void store(const std::vector<Point>& points,
             const std::function<bool(const Store&)>& wanted = {});
  /// For a nested block: what `body` emits is forgotten after it.
  void scoped(const std::function<void()>& body);

 private:
  using Key = std::tuple<int, Expr, Expr>;

  Key key(int value, const Point& point) const;
  Lanes compute(const Instruction& instruction, const Point& point, int lanes);
  Lanes load(const Instruction& instruction, const Point& point, int lanes);
  Expr address_at(const Layout& layout, const Point& point, int lane) const;

  Writer& writer_;
  const Program& program_;
  int axis_, width_;
  std::vector<std::array<bool, 2>> variation_;
  std::map<Key, Lanes> known_;
};

}  // namespace fg::shaders
