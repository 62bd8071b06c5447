#include "text/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <format>

#include "fusegrad/error.h"

namespace fg {
namespace {

/// PCRE's own \s has U+180E too, which Unicode and other engines no longer count as a space.
std::string with_unicode_spaces(std::string_view expression) {
  std::string result;
  for (size_t at = 0; at < expression.size(); ++at) {
    const std::string_view item = expression.substr(at, expression[at] == '\\' ? 2 : 1);
    result += item == "\\s" ? "\\p{White_Space}" : item == "\\S" ? "\\P{White_Space}" : item;
    at += item.size() - 1;
  }
  return result;
}

std::string pcre_message(int error) {
  std::array<PCRE2_UCHAR, 256> text{};
  pcre2_get_error_message(error, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

}  // namespace

Pattern::Pattern(const std::string& expression) {
  const std::string source = with_unicode_spaces(expression);
  int error = 0;
  PCRE2_SIZE place = 0;
  pcre2_code* const code =
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(),
                    PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C, &error, &place, nullptr);
  if (!code)
    throw InputError(
        std::format("the pattern '{:.60}' is not valid: {}", expression, pcre_message(error)));
  code_.reset(code, pcre2_code_free);
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // where that fails, it is interpreted
}

void Pattern::split(std::string_view text, const Visitor& visit) const {
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const PCRE2_SIZE* const found = pcre2_get_ovector_pointer(match.get());
  for (size_t at = 0; at < text.size(); at = found[1]) {
    const int status = pcre2_match(static_cast<const pcre2_code*>(code_.get()),
                                   reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), at,
                                   PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, match.get(), nullptr);
    if (status == PCRE2_ERROR_NOMATCH) return visit(text.substr(at), false);
    if (status < 0)
      throw InputError("the tokenizer's pattern fails on this text: " + pcre_message(status));
    if (found[0] > at) visit(text.substr(at, found[0] - at), false);
    visit(text.substr(found[0], found[1] - found[0]), true);
  }
}

}  // namespace fg
