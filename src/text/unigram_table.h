// What the reader and the trainer of unigram vocabularies agree on.
#pragma once

#include <string_view>

namespace fg {

inline constexpr std::string_view unigram_magic = "ETK2";
inline constexpr std::string_view word_start = "▁";

}  // namespace fg
