// Data on the host: what goes into a compiled function and what comes out.
#pragma once

#include <concepts>
#include <cstddef>
#include <span>
#include <variant>
#include <vector>

#include "fusegrad/shape.h"

namespace fg {

/// A row-major array that owns its elements.
class Array {
 public:
  /// Zeros.
  explicit Array(const Shape& shape = {}, DType dtype = DType::f32);
  Array(const Shape& shape, std::vector<float> values);
  Array(const Shape& shape, std::vector<int32_t> values);
  /// `Array({2}, {1.0F, 2.0F})` holds floats, and `Array({2}, {1, 2})` integers.
  template <class T>
    requires std::same_as<T, float> || std::same_as<T, int32_t>
  Array(const Shape& shape, std::initializer_list<T> values)
      : Array(shape, std::vector<T>(values)) {}

  const Shape& shape() const { return shape_; }
  DType dtype() const { return dtype_; }
  int64_t size() const { return shape_.elements(); }

  /// The elements of an f32 array.
  std::span<float> floats();
  std::span<const float> floats() const;
  /// The elements of an i32 or boolean array.
  std::span<int32_t> ints();
  std::span<const int32_t> ints() const;
  std::span<std::byte> bytes();
  std::span<const std::byte> bytes() const;

 private:
  Shape shape_;
  DType dtype_;
  std::variant<std::vector<float>, std::vector<int32_t>> values_;
};

}  // namespace fg
