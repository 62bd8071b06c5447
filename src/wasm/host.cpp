#include "wasm/host.h"

namespace fg::wasm {

const val& host() {
  static const val object = val::module_property("host");
  return object;
}

val text_to_js(std::string_view text) {
  return host().call<val>("decode", view_of(std::span(text)));
}

std::string text_from_js(const val& text) {
  return copy_of<std::string>(host().call<val>("encode", text));
}

}  // namespace fg::wasm
