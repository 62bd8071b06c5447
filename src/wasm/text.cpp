// Unicode and regular expressions, by the host. Their tables would double the download.
#include <array>
#include <bit>
#include <climits>
#include <clocale>
#include <cwchar>
#include <format>

#include "io/utf8.h"
#include "text/pattern.h"
#include "wasm/host.h"

namespace fg {
namespace {

using wasm::host;
using wasm::val;

[[maybe_unused]] const char* const utf8_locale = std::setlocale(LC_CTYPE, "C.UTF-8");

}  // namespace

size_t decode_code_point(std::string_view text, int32_t& code) {
  wchar_t wide = 0;
  const int length = std::mbtowc(&wide, text.data(), text.size());
  code = std::bit_cast<int32_t>(wide);
  return length < 0 ? 0 : std::max(length, 1);
}

void append_code_point(std::string& text, int32_t code) {
  std::array<char, MB_LEN_MAX> bytes{};
  text.append(bytes.data(), std::max(std::wctomb(bytes.data(), code), 0));
}

std::string map_unicode(std::string_view text, UnicodeForm form) {
  require_utf8(text);
  return wasm::text_from_js(
      host().call<val>("mapUnicode", wasm::text_to_js(text), static_cast<int>(form)));
}

char category_of(int32_t code) { return static_cast<char>(host().call<int>("categoryOf", code)); }

Pattern::Pattern(const std::string& expression, bool /*is_foreign*/) {
  const val code = host().call<val>("compilePattern", wasm::text_to_js(expression));
  if (code.isString())
    throw InputError(
        std::format("the pattern '{:.60}' is not valid: {}", expression, wasm::text_from_js(code)));
  code_ = std::make_shared<val>(code);
}

void Pattern::split(std::string_view text, const Visitor& visit) const {
  const auto bounds = wasm::copy_of<std::vector<uint32_t>>(host().call<val>(
      "matchBounds", *static_cast<const val*>(code_.get()), wasm::text_to_js(text)));
  size_t at = 0;
  for (size_t match = 0; match < bounds.size(); match += 2) {
    if (bounds[match] > at) visit(text.substr(at, bounds[match] - at), false);
    at = bounds[match + 1];
    visit(text.substr(bounds[match], at - bounds[match]), true);
  }
  if (at < text.size()) visit(text.substr(at), false);
}

}  // namespace fg
