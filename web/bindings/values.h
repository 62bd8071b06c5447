// The values that cross between JavaScript and the library, one at a time. `read` checks what it is
// given, and throws an InputError that names the argument or the option.
#pragma once

#include "fusegrad/fusegrad.h"
#include "wasm/host.h"

namespace fg::bindings {

using wasm::host;
using wasm::val;

/// What a JavaScript callback threw, on its way through the library.
struct Thrown {
  val error;
};

/// Where the user's call stands, and the argument or option that is being read, for messages.
struct Context {
  CallSite site;
  std::string_view binding, subject;
};
Context& context();
[[noreturn]] void expected(std::string_view what, const val& value);

inline bool is_absent(const val& value) { return value.isUndefined() || value.isNull(); }
/// The items of an array, or of a typed one.
std::vector<val> items_of(const val& list);
/// Throws unless it is an object whose keys are all among `known`.
void require_keys(const val& object, std::span<const char* const> known);
int choice_of(const val& value, std::span<const char* const> names);

void read(const val& value, val& same);
void read(const val& value, bool& flag);
void read(const val& value, double& number);
void read(const val& value, int64_t& number);
void read(const val& value, int32_t& number);
void read(const val& value, uint64_t& number);
void read(const val& value, std::string& text);
void read(const val& value, std::filesystem::path& path);
void read(const val& value, Shape& shape);
void read(const val& value, Axes& axes);
void read(const val& value, Extent& extent);
void read(const val& value, Array& array);
/// Floats are not copied in, since only the GPU will see them: the host uploads them from where
/// they are.
void read_for_gpu(const val& value, Array& array);
/// Also from a variable or a number.
void read(const val& value, Tensor& tensor);
void read(const val& value, schedule::Steps& steps);
void read(const val& value, Initializer& initializer);
void read(const val& value, Metadata& metadata);
void read(const val& value, std::optional<Device>& device);

inline val write(const val& same) { return same; }
inline val write(std::monostate) { return val::undefined(); }
val write(std::string_view text);
inline val write(const std::string& text) { return write(std::string_view(text)); }
val write(const Shape& shape);
val write(const Array& array);
val write(const Tensor& tensor);
val write(const Metadata& metadata);
/// With its shape and its type.
val write(const Variable& variable);

/// The one that `init` chose, unless `name` is given.
Device device_named(const std::optional<std::string>& name);

// Handles: objects that JavaScript owns. Each is released by close(), or else by the collector.

template <class Object>
inline constexpr char type_tag = 0;

val make_handle(std::shared_ptr<const void> object, const char* tag);
/// Null if it is not a handle of that type. Throws if it was closed.
std::shared_ptr<void> find_handle(const val& value, const char* tag);
void release_handle(uint32_t id);

template <class Object>
val write(const std::shared_ptr<Object>& object) {
  return make_handle(object, &type_tag<std::remove_const_t<Object>>);
}

template <class Object>
void read(const val& value, std::shared_ptr<Object>& object) {
  object = std::static_pointer_cast<Object>(find_handle(value, &type_tag<Object>));
  if (!object) expected("an object of the right kind from this library", value);
}

/// A JavaScript function. It is held weakly, since a cycle through this memory could never be
/// collected; the handles that the same call makes keep it alive.
class Callback {
 public:
  explicit Callback(const val& function);
  val operator()(std::initializer_list<val> arguments) const;

 private:
  val reference_;
};

}  // namespace fg::bindings
