// UTF-8, by code points.
#pragma once

#include "fusegrad/error.h"
#include "io/unicode.h"

namespace fg {

/// Calls `visit` with each code point. Returns how many bytes were valid: all, unless it met a
/// fault.
size_t for_each_code_point(std::string_view text, const auto& visit) {
  size_t at = 0;
  while (at < text.size()) {
    int32_t code = static_cast<unsigned char>(text[at]);
    const size_t length = code < 0x80 ? 1 : decode_code_point(text.substr(at), code);
    if (length == 0) break;
    visit(code);
    at += length;
  }
  return at;
}

/// At most so many bytes, in whole characters.
inline std::string_view first_bytes(std::string_view text, size_t most) {
  while (most > 0 && most < text.size() &&
         (static_cast<unsigned char>(text[most]) & 0xC0U) == 0x80U)
    --most;
  return text.substr(0, most);
}

inline void require_utf8(std::string_view text) {
  const size_t valid = for_each_code_point(text, [](int32_t) {});
  if (valid < text.size())
    throw InputError("the text is not UTF-8, from byte " + std::to_string(valid + 1) + " on");
}

}  // namespace fg
