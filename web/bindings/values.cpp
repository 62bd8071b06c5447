#include "values.h"

#include <bit>
#include <cmath>
#include <format>
#include <unordered_map>

#include "bind.h"

namespace fg::bindings {
namespace {

struct Held {
  std::shared_ptr<const void> object;
  const char* tag;
};

std::unordered_map<uint32_t, Held> handles;
uint32_t last_handle = 0;

std::string joined(std::span<const char* const> names) {
  std::string list;
  for (const char* name : names) list.append(list.empty() ? "" : ", ").append(name);
  return list;
}

val view_of(const Array& array) {
  return array.dtype() == DType::f32 ? wasm::view_of(array.floats()) : wasm::view_of(array.ints());
}

/// Gives the array the value's shape and type, and returns the value's elements.
val make_room(const val& value, Array& array) {
  // The elements, and then whether they are floats and the sizes.
  const val parts = host().call<val>("arrayParts", value);
  if (parts.isUndefined()) expected("an NdArray, a Float32Array, an Int32Array or a number", value);
  const auto form = wasm::copy_of<std::vector<int32_t>>(parts[1]);
  Shape shape;
  for (const int32_t size : std::span(form).subspan(1)) shape.push_back(size);
  const DType dtype = form[0] == 1 ? DType::f32 : DType::i32;
  if (shape != array.shape() || dtype != array.dtype()) array = Array(shape, dtype);
  return parts[0];
}

double whole_number(const val& value, double least, double most) {
  const double number = value.isNumber() ? value.as<double>() : NAN;
  if (number != std::floor(number)) expected("a whole number", value);
  if (number < least || number > most) expected(std::format("from {} to {}", least, most), value);
  return number;
}

}  // namespace

Context& context() {
  static Context current;
  return current;
}

void expected(std::string_view what, const val& value) {
  const auto [site, binding, subject] = context();
  throw InputError(
      std::format("{}{}: {} must be {}, not {}",
                  site.line() == 0 ? "" : std::format("{}:{}: ", site.file_name(), site.line()),
                  binding, subject, what, wasm::text_from_js(host().call<val>("show", value))));
}

std::vector<val> items_of(const val& list) {
  if (!host().call<bool>("isList", list)) expected("an array", list);
  std::vector<val> items(list["length"].as<size_t>());
  for (size_t i = 0; i < items.size(); ++i) items[i] = list[i];
  return items;
}

void require_keys(const val& object, std::span<const char* const> known) {
  if (!host().call<bool>("isRecord", object)) expected("an object", object);
  for (const val& key : items_of(val::global("Object").call<val>("keys", object))) {
    context().subject = "an option";
    choice_of(key, known);
  }
}

int choice_of(const val& value, std::span<const char* const> names) {
  const auto found = std::ranges::find(names, value.isString() ? wasm::text_from_js(value) : "");
  if (found == names.end()) expected("one of " + joined(names), value);
  return static_cast<int>(found - names.begin());
}

void read(const val& value, val& same) { same = value; }

void read(const val& value, bool& flag) {
  if (!value.isTrue() && !value.isFalse()) expected("true or false", value);
  flag = value.isTrue();
}

void read(const val& value, double& number) {
  if (!value.isNumber()) expected("a number", value);
  number = value.as<double>();
}

void read(const val& value, int64_t& number) {
  number = static_cast<int64_t>(whole_number(value, -0x1p53, 0x1p53));
}
void read(const val& value, int32_t& number) {
  number = static_cast<int32_t>(whole_number(value, INT32_MIN, INT32_MAX));
}
void read(const val& value, uint64_t& number) {
  number = static_cast<uint64_t>(whole_number(value, 0, 0x1p53));
}

void read(const val& value, std::string& text) {
  if (!value.isString()) expected("a string", value);
  text = wasm::text_from_js(value);
}

void read(const val& value, std::filesystem::path& path) { path = as<std::string>(value); }

void read(const val& value, Shape& shape) {
  shape = {};
  for (const val& size : items_of(value)) shape.push_back(as<int64_t>(size));
}

void read(const val& value, Axes& axes) {
  if (!value.isNumber()) return read(value, static_cast<Shape&>(axes));
  axes = as<int32_t>(value);
}

void read(const val& value, Extent& extent) {
  const Shape sizes = as<Axes>(value);
  if (sizes.rank() != (value.isNumber() ? 1 : 2)) expected("a number or [height, width]", value);
  extent = {sizes[0], sizes[-1]};
}

void read(const val& value, Array& array) {
  const val data = make_room(value, array);
  view_of(array).call<void>("set", data);
}

void read_for_gpu(const val& value, Array& array) {
  const val data = make_room(value, array);
  if (array.dtype() != DType::f32) return view_of(array).call<void>("set", data);
  host().call<void>("lend", view_of(array), data);
}

void read(const val& value, Tensor& tensor) {
  const CallSite site = context().site;
  if (value.isNumber()) {
    const auto number = value.as<double>();
    const bool is_integer = number == std::floor(number) && std::abs(number) <= INT32_MAX;
    tensor = is_integer ? Operand(static_cast<int32_t>(number), site) : Operand(number, site);
  } else if (value.isTrue() || value.isFalse()) {
    tensor = Operand(value.isTrue(), site);
  } else if (const auto variable = find_handle(value, &type_tag<Variable>)) {
    tensor = Operand(*static_cast<const Variable*>(variable.get()), site);
  } else if (host().call<bool>("isTensor", value)) {
    const std::array words{value["trace"].as<uint32_t>(), value["node"].as<uint32_t>()};
    tensor = Operand(std::bit_cast<Tensor>(words), site);
  } else {
    expected("a tensor, a variable or a number (data goes in as an input, or through constant())",
             value);
  }
}

void read(const val& value, schedule::Steps& steps) {
  if (value.isNumber()) {
    steps = value.as<double>();
  } else {
    steps = *as<std::shared_ptr<Variable>>(value);
  }
}

void read(const val& value, Initializer& initializer) {
  if (const auto own = find_handle(value, &type_tag<Initializer>)) {
    initializer = *static_cast<const Initializer*>(own.get());
    return;
  }
  initializer = [make = Callback(value)](const Shape& shape, Random& random) {
    const val seed(static_cast<uint32_t>(random.bits()));
    const auto values = as<Array>(make({write(shape), seed}));
    return Array(shape, std::vector(values.floats().begin(), values.floats().end()));
  };
}

void read(const val& value, Metadata& metadata) {
  for (const val& entry : items_of(val::global("Object").call<val>("entries", value)))
    metadata[as<std::string>(entry[0])] = as<std::string>(entry[1]);
}

void read(const val& value, std::optional<Device>& device) {
  device = device_named(as<std::optional<std::string>>(value));
}

val write(std::string_view text) { return wasm::text_to_js(text); }

val write(const Shape& shape) { return write(std::vector<double>(shape.begin(), shape.end())); }

val write(const Array& array) {
  const val shape = write(array.shape());
  return host().call<val>("makeArray", view_of(array), shape);
}

val write(const Tensor& tensor) {
  const auto [trace, node] = std::bit_cast<std::array<uint32_t, 2>>(tensor);
  return host().call<val>("makeTensor", trace, node, write(tensor.shape()), write(tensor.dtype()));
}

val write(const Metadata& metadata) {
  return val::global("Object").call<val>(
      "fromEntries",
      write(std::vector<std::pair<std::string, std::string>>(metadata.begin(), metadata.end())));
}

val write(const Variable& variable) {
  return record({{"handle", write(std::make_shared<Variable>(variable))},
                 {"shape", write(variable.shape())},
                 {"dtype", write(variable.dtype())}});
}

val make_handle(std::shared_ptr<const void> object, const char* tag) {
  do {
    ++last_handle;
  } while (handles.contains(last_handle));
  handles[last_handle] = {std::move(object), tag};
  return host().call<val>("makeHandle", last_handle);
}

std::shared_ptr<void> find_handle(const val& value, const char* tag) {
  const val id = host().call<val>("idOf", value);
  if (id.isUndefined()) return nullptr;
  const auto found = handles.find(id.as<uint32_t>());
  if (found == handles.end())
    throw InputError(
        std::format("{}: it, or something that it uses, has been closed", context().binding));
  return found->second.tag == tag ? std::const_pointer_cast<void>(found->second.object) : nullptr;
}

void release_handle(uint32_t id) { handles.erase(id); }

Callback::Callback(const val& function) : reference_(host().call<val>("weaken", function)) {
  if (reference_.isUndefined()) expected("a function", function);
}

val Callback::operator()(std::initializer_list<val> arguments) const {
  const val outcome = host().call<val>("callBack", reference_, write(std::vector(arguments)));
  if (outcome["threw"].isTrue()) throw Thrown{outcome["value"]};
  context().subject = "what the function returns";
  return outcome["value"];
}

}  // namespace fg::bindings
