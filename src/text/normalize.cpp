#include <algorithm>
#include <array>

#include "fusegrad/text_features.h"
#include "io/utf8.h"

namespace fg {
namespace {

enum class Part : uint8_t { space, letter, mark, alone };

/// Thai, Lao, Myanmar and Khmer; kana; Han.
bool is_written_without_spaces(int32_t code) {
  constexpr std::array<std::pair<int32_t, int32_t>, 6> ranges = {{{0x0E00, 0x0EFF},
                                                                  {0x1000, 0x109F},
                                                                  {0x1780, 0x17FF},
                                                                  {0x3040, 0x30FF},
                                                                  {0x3400, 0x9FFF},
                                                                  {0x20000, 0x323AF}}};
  return std::ranges::any_of(
      ranges, [&](const auto& range) { return code >= range.first && code <= range.second; });
}

Part part_of(int32_t code) {
  if (code < 0x80) {
    if ((code >= 'a' && code <= 'z') || (code >= '0' && code <= '9')) return Part::letter;
    return code <= ' ' || code == 0x7F ? Part::space : Part::alone;
  }
  const char category = category_of(code);
  if (category == 'Z') return Part::space;
  if (category == 'M') return Part::mark;
  return (category == 'L' || category == 'N') && !is_written_without_spaces(code) ? Part::letter
                                                                                  : Part::alone;
}

}  // namespace

std::string normalize_text(std::string_view text) {
  text = first_bytes(text, most_classified_bytes);
  std::string folded;
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte >= 0x80; })) {
    require_utf8(text);
    text = folded = map_unicode(text, UnicodeForm::plain);
  }

  std::string words;
  words.reserve(text.size() + 16);
  Part last = Part::space;
  for_each_code_point(text, [&](int32_t code) {
    if (code >= 'A' && code <= 'Z') code += 'a' - 'A';
    if (code == int32_t{U'’'}) code = '\'';
    const Part part = code == '\'' && last == Part::letter ? Part::letter : part_of(code);
    const bool joins =
        part == Part::mark ? last != Part::space : part == Part::letter && last == Part::letter;
    if (part != Part::mark || !joins) last = part;
    if (part == Part::space) return;
    if (!joins && !words.empty()) words += ' ';
    code < 0x80 ? words.push_back(static_cast<char>(code)) : append_code_point(words, code);
  });
  return words;
}

}  // namespace fg
