#include "text/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <format>
#include <utility>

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

/// PCRE's own limit starts afresh at each place in the text, and overlooks the length of a scan.
/// So it calls this before each item of a foreign pattern.
struct StepBudget {
  static constexpr int64_t for_each_byte = 1000;

  static int charge(pcre2_callout_block* step, void* budget) {
    auto& [left, position] = *static_cast<StepBudget*>(budget);
    const auto now = static_cast<int64_t>(step->current_position);
    left -= 1 + std::abs(now - std::exchange(position, now));
    return left < 0 ? PCRE2_ERROR_MATCHLIMIT : 0;
  }

  int64_t left, position;
};

/// A long repeat or a back-reference could read much text and fail, all within one step.
void require_short_steps(const std::string& expression, const pcre2_code* code) {
  constexpr long most_repeats = 255;
  uint32_t back_references = 0;
  pcre2_pattern_info(code, PCRE2_INFO_BACKREFMAX, &back_references);
  bool has_long_repeat = false;
  for (size_t at = 0; at < expression.size(); ++at) {
    if (expression[at] == '\\') {
      at += expression.compare(at, 3, "\\x{") == 0 ? 2 : 1;
    } else if (expression[at] == '{') {
      has_long_repeat |= std::strtol(&expression[at + 1], nullptr, 10) > most_repeats;
    }
  }
  if (back_references > 0 || has_long_repeat)
    throw LimitError(
        std::format("the pattern '{:.60}' may have no back-reference, and no least count above {}",
                    expression, most_repeats));
}

}  // namespace

Pattern::Pattern(const std::string& expression, bool is_foreign) {
  const std::string source = with_unicode_spaces(expression);
  int error = 0;
  PCRE2_SIZE place = 0;
  pcre2_code* const code = pcre2_compile(
      reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(),
      PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C | (is_foreign ? PCRE2_AUTO_CALLOUT : 0),
      &error, &place, nullptr);
  if (!code)
    throw InputError(
        std::format("the pattern '{:.60}' is not valid: {}", expression, pcre_message(error)));
  code_.reset(code, pcre2_code_free);
  if (is_foreign) require_short_steps(expression, code);
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // where that fails, it is interpreted
}

void Pattern::split(std::string_view text, const Visitor& visit) const {
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const std::unique_ptr<pcre2_match_context, decltype(&pcre2_match_context_free)> limits(
      pcre2_match_context_create(nullptr), pcre2_match_context_free);
  StepBudget budget{StepBudget::for_each_byte * (std::ssize(text) + 1), 0};
  pcre2_set_callout(limits.get(), StepBudget::charge, &budget);
  pcre2_set_heap_limit(limits.get(), 64 << 10);  // in KiB
  const PCRE2_SIZE* const found = pcre2_get_ovector_pointer(match.get());
  for (size_t at = 0; at < text.size(); at = found[1]) {
    const int status = pcre2_match(static_cast<const pcre2_code*>(code_.get()),
                                   reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), at,
                                   PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, match.get(), limits.get());
    if (status == PCRE2_ERROR_NOMATCH) return visit(text.substr(at), false);
    if (status < 0)
      throw LimitError(std::format(
          "the tokenizer's pattern takes too much work on this text ({}); use another tokenizer",
          pcre_message(status)));
    if (found[0] > at) visit(text.substr(at, found[0] - at), false);
    visit(text.substr(found[0], found[1] - found[0]), true);
  }
}

}  // namespace fg
