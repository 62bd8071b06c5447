// What is known of Unicode's characters. That is utf8proc's or, in WebAssembly, the host's.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace fg {

/// Reads the first code point. Returns its length in bytes, or 0 if it is not UTF-8.
size_t decode_code_point(std::string_view text, int32_t& code);
void append_code_point(std::string& text, int32_t code);

enum class UnicodeForm : uint8_t {
  composed,  // NFC
  folded,    // that, in folded case
  plain,     // NFKC in folded case, without the characters that are invisible by default
};

/// Throws InputError unless the text is UTF-8.
std::string map_unicode(std::string_view text, UnicodeForm form);

/// The first letter of its general category, but 'Z' for control characters too.
char category_of(int32_t code);

}  // namespace fg
