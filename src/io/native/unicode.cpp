#include "io/unicode.h"

#include <utf8proc.h>

#include <array>
#include <memory>

#include "fusegrad/error.h"

namespace fg {

size_t decode_code_point(std::string_view text, int32_t& code) {
  return std::max<utf8proc_ssize_t>(
      utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code), 0);
}

void append_code_point(std::string& text, int32_t code) {
  std::array<uint8_t, 4> bytes{};
  text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data()));
}

std::string map_unicode(std::string_view text, UnicodeForm form) {
  int options = UTF8PROC_COMPOSE | UTF8PROC_STABLE;
  if (form != UnicodeForm::composed) options |= UTF8PROC_CASEFOLD;
  if (form == UnicodeForm::plain) options |= UTF8PROC_COMPAT | UTF8PROC_IGNORE;
  uint8_t* bytes = nullptr;
  const auto size = utf8proc_map(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text),
                                 &bytes, static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<uint8_t, void (*)(void*)> owner(bytes, std::free);
  if (size < 0) throw InputError(utf8proc_errmsg(size));
  return {bytes, bytes + size};
}

char category_of(int32_t code) {
  return utf8proc_category(code) == UTF8PROC_CATEGORY_CC ? 'Z' : utf8proc_category_string(code)[0];
}

}  // namespace fg
