#include "fusegrad/result.h"

#include <cstring>

#include "fusegrad/error.h"
#include "graph/format.h"
#include "graph/integers.h"
#include "graph/memory.h"

namespace fg {
namespace {

template <class T>
T first_element(std::span<const std::byte> bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

void require_output(int output, int outputs) {
  if (output < 0 || output >= outputs)
    throw InputError(std::format("there is no output {}: the result has {}", output, outputs));
}

}  // namespace

Result::Result(std::shared_ptr<Readback> data, std::shared_ptr<const ResultLayout> layout)
    : data_(std::move(data)), layout_(std::move(layout)) {}

int Result::size() const { return layout_ ? count(layout_->outputs) : 0; }

const std::string& Result::name(int output) const {
  require_output(output, size());
  return layout_->outputs[output].name;
}

bool Result::ready() const { return !data_ || data_->ready(); }

int Result::position_of(std::string_view name) const {
  for (int output = 0; output < size(); ++output) {
    if (layout_->outputs[output].name == name) return output;
  }
  throw InputError(std::format("'{}' was not captured; name it in the option `captures`", name));
}

std::span<const std::byte> Result::fetch(int output) const {
  require_output(output, size());
  const std::span<const std::byte> bytes = data_->bytes();
  if (layout_->verify) layout_->verify(bytes);
  const ResultLayout::Output& place = layout_->outputs[output];
  return bytes.subspan(place.offset * element_bytes, place.shape.elements() * element_bytes);
}

Array Result::array(int output) const {
  const std::span<const std::byte> bytes = fetch(output);
  Array values(layout_->outputs[output].shape, layout_->outputs[output].dtype);
  std::ranges::copy(bytes, values.bytes().begin());
  return values;
}

double Result::item(int output) const {
  const std::span<const std::byte> bytes = fetch(output);
  const ResultLayout::Output& place = layout_->outputs[output];
  if (place.shape.elements() != 1) {
    throw InputError(
        std::format("item: output {} has the shape {}; use array()", output, place.shape));
  }
  if (place.dtype == DType::f32) return first_element<float>(bytes);
  return first_element<int32_t>(bytes);
}

}  // namespace fg
