// Element types, shapes and lists of axes.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace fg {

/// In order of promotion. Each element takes 32 bits; a boolean is the integer 0 or 1.
enum class DType : uint8_t { boolean, i32, f32 };

inline constexpr int64_t element_bytes = 4;

std::string_view to_string(DType dtype);

/// Up to eight sizes, held inline. A negative position counts from the end.
class Shape {
 public:
  static constexpr int max_rank = 8;

  Shape() = default;
  Shape(std::initializer_list<int64_t> sizes);

  int rank() const { return rank_; }
  /// The product of the sizes. Throws if one is negative or the product is absurd.
  int64_t elements() const;

  int64_t operator[](int64_t axis) const { return sizes_[position(axis)]; }
  int64_t& operator[](int64_t axis) { return sizes_[position(axis)]; }
  const int64_t* begin() const { return sizes_.data(); }
  const int64_t* end() const { return sizes_.data() + rank_; }

  void push_back(int64_t size);
  bool contains(int64_t value) const { return std::ranges::find(begin(), end(), value) != end(); }
  /// The sizes in [first, last).
  Shape range(int first, int last) const;
  /// These sizes, then those of `tail`.
  Shape join(const Shape& tail) const;
  /// A copy with one size replaced.
  Shape with(int64_t axis, int64_t size) const;

  auto operator<=>(const Shape&) const = default;

 private:
  size_t position(int64_t axis) const;

  int rank_ = 0;
  std::array<int64_t, max_rank> sizes_{};
};

/// One axis or several: `-1`, `{0, 2}`.
struct Axes : Shape {
  using Shape::Shape;
  Axes() = default;
  Axes(int axis) : Shape{axis} {}
};

/// Reads like "[128, 784]".
std::string to_string(const Shape& shape);

}  // namespace fg
