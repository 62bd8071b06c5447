#include <algorithm>

#include "fusegrad/tokenizer.h"
#include "io/utf8.h"

namespace fg {
namespace {

constexpr std::string_view replacement = "\uFFFD";

/// How many of the first bytes could be the start of a character, or 0.
size_t promising_bytes(std::string_view bytes) {
  for (size_t length = std::min<size_t>(bytes.size(), 3); length > 0; --length) {
    // One of these endings completes any such start.
    for (const char* ending : {"\x80\x80\x80", "\xA0\x80\x80"}) {
      const std::string whole = std::string(bytes.substr(0, length)) + ending;
      if (for_each_code_point(whole, [](int32_t) {}) > length) return length;
    }
  }
  return 0;
}

}  // namespace

std::string CharacterStream::push(std::string_view bytes) {
  held_ += bytes;
  std::string text;
  std::string_view rest = held_;
  while (true) {
    const size_t valid = for_each_code_point(rest, [](int32_t) {});
    text += rest.substr(0, valid);
    rest.remove_prefix(valid);
    const size_t promising = promising_bytes(rest);
    if (promising == rest.size()) break;
    text += replacement;
    rest.remove_prefix(std::max<size_t>(promising, 1));
  }
  held_.erase(0, held_.size() - rest.size());
  return text;
}

std::string CharacterStream::finish() {
  return std::string(std::exchange(held_, "").empty() ? "" : replacement);
}

}  // namespace fg
