#include "fusegrad/array.h"

#include "fusegrad/error.h"
#include "graph/format.h"

namespace fg {
namespace {

template <class T>
std::vector<T> sized_for(const Shape& shape, std::vector<T> values) {
  if (std::ssize(values) != shape.elements()) {
    throw InputError(std::format("an array of shape {} needs {} values, but got {}", shape,
                                 shape.elements(), values.size()));
  }
  return values;
}

template <class T>
auto& elements_as(auto& values, DType held, std::string_view wanted) {
  auto* elements = std::get_if<std::vector<T>>(&values);
  if (!elements) throw InputError(std::format("the array holds {}, not {}", held, wanted));
  return *elements;
}

}  // namespace

Array::Array(const Shape& shape, DType dtype) : shape_(shape), dtype_(dtype) {
  // In WebAssembly, a size has only 32 bits.
  if (shape.elements() > PTRDIFF_MAX / element_bytes)
    throw LimitError(std::format("an array of shape {} is too large for the memory", shape));
  if (dtype == DType::f32) {
    values_ = std::vector<float>(shape.elements());
  } else {
    values_ = std::vector<int32_t>(shape.elements());
  }
}

Array::Array(const Shape& shape, std::vector<float> values)
    : shape_(shape), dtype_(DType::f32), values_(sized_for(shape, std::move(values))) {}

Array::Array(const Shape& shape, std::vector<int32_t> values)
    : shape_(shape), dtype_(DType::i32), values_(sized_for(shape, std::move(values))) {}

std::span<float> Array::floats() { return elements_as<float>(values_, dtype_, "floats"); }

std::span<const float> Array::floats() const {
  return elements_as<float>(values_, dtype_, "floats");
}

std::span<int32_t> Array::ints() { return elements_as<int32_t>(values_, dtype_, "integers"); }

std::span<const int32_t> Array::ints() const {
  return elements_as<int32_t>(values_, dtype_, "integers");
}

std::span<std::byte> Array::bytes() {
  return std::visit([](auto& v) { return std::as_writable_bytes(std::span(v)); }, values_);
}

std::span<const std::byte> Array::bytes() const {
  return std::visit([](const auto& v) { return std::as_bytes(std::span(v)); }, values_);
}

}  // namespace fg
