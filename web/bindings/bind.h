// Offers C++ functions to JavaScript, by name. Containers, structs, callbacks and jobs are
// converted from the values that they are made of.
#pragma once

#include "values.h"

namespace fg::bindings {

/// These two are generated from the public headers, by web/tools/bind.ts.
template <class Struct>
struct Fields;
template <class Enum>
struct Choices;

template <class T>
concept Struct = requires { Fields<T>::names; };
template <class T>
concept Enum = std::is_enum_v<T>;

#include "types.inc"

// Declared first, since each may hold any other.
template <class T>
void read(const val& value, std::optional<T>& optional);
template <class T>
void read(const val& value, std::vector<T>& items);
template <class Out, class... In>
void read(const val& value, std::function<Out(In...)>& function);
template <Struct T>
void read(const val& value, T& object);
template <class T>
val write(const std::optional<T>& optional);
template <class T>
val write(const std::vector<T>& items);
template <class A, class B>
val write(const std::pair<A, B>& pair);
template <Struct T>
val write(const T& object);

template <Enum T>
void read(const val& value, T& choice) {
  choice = static_cast<T>(choice_of(value, Choices<T>::names));
}

template <Enum T>
val write(T choice) {
  return write(std::string_view(Choices<T>::names.at(static_cast<size_t>(choice))));
}

template <class T>
  requires std::is_arithmetic_v<T>
val write(T number) {
  return val(static_cast<std::conditional_t<std::same_as<T, bool>, bool, double>>(number));
}

template <class Out, class... In>
val write(std::function<Out(In...)> function) {
  return write(std::make_shared<std::function<Out(In...)>>(std::move(function)));
}

template <class T>
T as(const val& value) {
  T result = [] {
    if constexpr (std::same_as<T, Extent>) {
      return Extent(0);
    } else {
      return T();
    }
  }();
  read(value, result);
  return result;
}

template <class T>
void read(const val& value, std::optional<T>& optional) {
  if (!is_absent(value)) optional = as<T>(value);
}

template <class T>
void read(const val& value, std::vector<T>& items) {
  items.clear();
  for (const val& item : items_of(value)) items.push_back(as<T>(item));
}

template <class Out, class... In>
void read(const val& value, std::function<Out(In...)>& function) {
  using Own = std::function<Out(In...)>;
  if (const auto own = find_handle(value, &type_tag<Own>)) {
    function = *static_cast<const Own*>(own.get());
    return;
  }
  function = [call = Callback(value)](In... arguments) -> Out {
    const val result = call({write(arguments)...});
    if constexpr (!std::is_void_v<Out>) return as<Out>(result);
  };
}

/// A field that is not given keeps its default.
template <Struct T>
void read(const val& value, T& object) {
  if (is_absent(value)) return;
  require_keys(value, Fields<T>::names);
  Fields<T>::visit(object, [&, name = Fields<T>::names.begin()](auto& field) mutable {
    context().subject = *name;
    if (const val given = value[*name++]; !is_absent(given)) read(given, field);
  });
}

template <class T>
val write(const std::optional<T>& optional) {
  return optional ? write(*optional) : val::undefined();
}

template <class T>
val write(const std::vector<T>& items) {
  if constexpr (std::same_as<T, float> || std::same_as<T, int32_t>) {
    return wasm::view_of(std::span(items)).template call<val>("slice");
  } else {
    val list = val::array();
    for (const T& item : items) list.call<void>("push", write(item));
    return list;
  }
}

template <class A, class B>
val write(const std::pair<A, B>& pair) {
  return write(std::vector{write(pair.first), write(pair.second)});
}

template <Struct T>
val write(const T& object) {
  val result = val::object();
  Fields<T>::visit(object, [&, name = Fields<T>::names.begin()](const auto& field) mutable {
    result.set(*name++, write(field));
  });
  return result;
}

val record(std::initializer_list<std::pair<const char*, val>> fields);

/// The arguments of one call.
class Arguments {
 public:
  explicit Arguments(const val& list) : list_(list) {}

  template <class T>
  T get(int position, std::string_view name) const {
    context().subject = name;
    return as<T>(list_[position]);
  }
  template <class T>
  T get(int position, std::string_view name, const T& otherwise) const {
    return is_absent(list_[position]) ? otherwise : get<T>(position, name);
  }

 private:
  const val& list_;
};

using Binding = val (*)(const Arguments& arguments);

/// As a static object, it offers them from the start.
struct Bindings {
  Bindings(std::initializer_list<std::pair<std::string_view, Binding>> bindings);
};

/// A job is handed out as a handle. Its function takes its arguments by value, and so keeps alive
/// what it works on.
inline val write(Job<val> job) { return write(std::make_shared<Job<val>>(std::move(job))); }

template <class Out, class... In>
val call_with(Out (*function)(In...), const Arguments& arguments) {
  int position = 0;
  // Braces, so that they are read in order.
  std::tuple<std::decay_t<In>...> given{
      arguments.get<std::decay_t<In>>(position++, "an argument")...};
  if constexpr (std::is_void_v<Out>) {
    std::apply(function, std::move(given));
    return val::undefined();
  } else {
    return write(std::apply(function, std::move(given)));
  }
}

/// From a function, or from a lambda without captures.
template <auto Function>
val bound(const Arguments& arguments) {
  return call_with(+Function, arguments);
}

template <class Object>
using Ref = std::shared_ptr<Object>;

}  // namespace fg::bindings
