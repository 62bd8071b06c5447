#include "io/unicode.h"

#include <utf8proc.h>

#include <array>
#include <memory>

#include "fusegrad/error.h"

namespace fg {
namespace {

/// Whether it may become a combining mark, or vanish from between two.
bool may_lengthen_marks(int32_t code) {
  const utf8proc_property_t& about = *utf8proc_get_property(code);
  return about.combining_class != 0 || about.ignorable != 0 ||
         about.category == UTF8PROC_CATEGORY_MN || about.category == UTF8PROC_CATEGORY_LM;
}

/// Putting a run of marks in order takes quadratic time, so an absurdly long one is taken in parts.
size_t bytes_of_first_part(std::string_view text) {
  constexpr int most_marks = 256;
  if (text.size() <= 2 * most_marks) return text.size();
  size_t at = 0;
  for (int32_t code = 0, marks = 0; at < text.size() && marks < most_marks;) {
    const size_t length = decode_code_point(text.substr(at), code);
    if (length == 0) return text.size();
    marks = length > 1 && may_lengthen_marks(code) ? marks + 1 : 0;
    at += length;
  }
  return at;
}

}  // namespace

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
  std::string mapped;
  while (!text.empty()) {
    const std::string_view part = text.substr(0, bytes_of_first_part(text));
    uint8_t* bytes = nullptr;
    const auto size = utf8proc_map(reinterpret_cast<const uint8_t*>(part.data()), std::ssize(part),
                                   &bytes, static_cast<utf8proc_option_t>(options));
    const std::unique_ptr<uint8_t, void (*)(void*)> owner(bytes, std::free);
    if (size < 0) throw InputError(utf8proc_errmsg(size));
    mapped.append(reinterpret_cast<const char*>(bytes), size);
    text.remove_prefix(part.size());
  }
  return mapped;
}

char category_of(int32_t code) {
  return utf8proc_category(code) == UTF8PROC_CATEGORY_CC ? 'Z' : utf8proc_category_string(code)[0];
}

}  // namespace fg
