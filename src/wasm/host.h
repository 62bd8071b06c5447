// The JavaScript side of the WebAssembly build (web/src/host.ts), and moving data to it and back.
#pragma once

#include <emscripten/val.h>

#include <span>
#include <string>
#include <vector>

namespace fg::wasm {

using emscripten::val;

const val& host();

/// A typed array over the same memory, which is valid until the next allocation.
template <class Element>
val view_of(std::span<Element> elements) {
  using Number = std::conditional_t<sizeof(Element) == 1, uint8_t, std::remove_const_t<Element>>;
  return val(emscripten::typed_memory_view(elements.size(),
                                           reinterpret_cast<const Number*>(elements.data())));
}

template <class Container>
Container copy_of(const val& typed_array) {
  Container elements(typed_array["length"].as<size_t>(), {});
  view_of(std::span(elements)).template call<void>("set", typed_array);
  return elements;
}

val text_to_js(std::string_view text);
std::string text_from_js(const val& text);

}  // namespace fg::wasm
