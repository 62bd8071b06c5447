// UTF-8, by code points.
#pragma once

#include <utf8proc.h>

#include <array>
#include <string>
#include <string_view>

#include <memory>

#include "fusegrad/error.h"

namespace fg {

/// Calls `visit` with each code point. Returns how many bytes were valid: all, unless it met a
/// fault.
size_t for_each_code_point(std::string_view text, const auto& visit) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  size_t at = 0;
  while (at < text.size()) {
    int32_t code = bytes[at];
    const auto length =
        code < 0x80
            ? 1
            : utf8proc_iterate(bytes + at, static_cast<utf8proc_ssize_t>(text.size() - at), &code);
    if (length < 0) break;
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

/// As utf8proc's options say. The text is UTF-8.
inline std::string map_unicode(std::string_view text, int options) {
  uint8_t* bytes = nullptr;
  const auto size = utf8proc_map(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text),
                                 &bytes, static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE));
  const std::unique_ptr<uint8_t, void (*)(void*)> owner(bytes, std::free);
  if (size < 0) throw InputError(utf8proc_errmsg(size));
  return {bytes, bytes + size};
}

inline void append_code_point(std::string& text, int32_t code) {
  std::array<uint8_t, 4> bytes{};
  text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data()));
}

}  // namespace fg
