#include "fusegrad/shape.h"

#include "fusegrad/error.h"
#include "graph/format.h"

namespace fg {

std::string_view to_string(DType dtype) {
  constexpr std::array names = {"boolean", "i32", "f32"};
  return names.at(static_cast<size_t>(dtype));
}

Shape::Shape(std::initializer_list<int64_t> sizes) {
  for (const int64_t size : sizes) push_back(size);
}

int64_t Shape::elements() const {
  constexpr int64_t most = int64_t{1} << 56;  // leaves room to count in bytes
  int64_t product = 1;
  for (const int64_t size : *this) {
    if (size < 0) throw InputError(std::format("the shape {} has a negative size", *this));
    if (size > 0 && product > most / size) {
      throw LimitError(std::format("the shape {} has too many elements", *this));
    }
    product *= size;
  }
  return product;
}

void Shape::push_back(int64_t size) {
  if (rank_ == max_rank) throw InputError(std::format("a shape has at most {} axes", max_rank));
  sizes_[rank_++] = size;
}

Shape Shape::range(int first, int last) const {
  Shape result;
  for (int axis = first; axis < last; ++axis) result.push_back((*this)[axis]);
  return result;
}

Shape Shape::join(const Shape& tail) const {
  Shape result = *this;
  for (const int64_t size : tail) result.push_back(size);
  return result;
}

Shape Shape::with(int64_t axis, int64_t size) const {
  Shape result = *this;
  result[axis] = size;
  return result;
}

size_t Shape::position(int64_t axis) const {
  if (axis < -rank_ || axis >= rank_) {
    throw InputError(std::format("the shape {} has no axis {}", *this, axis));
  }
  return axis < 0 ? axis + rank_ : axis;
}

std::string to_string(const Shape& shape) {
  std::string sizes;
  for (const int64_t size : shape) append(sizes, ", ", std::to_string(size));
  return "[" + sizes + "]";
}

}  // namespace fg
