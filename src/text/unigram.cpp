#include <algorithm>
#include <format>

#include "fusegrad/error.h"
#include "fusegrad/text_features.h"
#include "text/unigram_table.h"

namespace fg {

UnigramTokenizer::UnigramTokenizer(std::string table) : table_(std::move(table)) {
  if (!table_.starts_with(unigram_magic))
    throw InputError("it is not a vocabulary table, which starts with ETK2");
  std::string_view rest = std::string_view(table_).substr(unigram_magic.size());
  const auto take = [&](size_t bytes) {
    if (rest.size() < bytes)
      throw InputError(
          std::format("the vocabulary table is cut short, at piece {}", pieces_.size()));
    return std::exchange(rest, rest.substr(bytes)).substr(0, bytes);
  };
  const auto take_byte = [&] { return static_cast<unsigned char>(take(1)[0]); };
  size_t count = take_byte();
  count += size_t{256} * take_byte();
  while (pieces_.size() < count) {
    const std::string_view text = take(take_byte());
    pieces_.push_back({std::string(text), static_cast<int8_t>(take_byte())});
  }
  if (count == 0 || !rest.empty())
    throw InputError(std::format("the vocabulary table does not hold just its {} pieces", count));

  for (int32_t id = 1; id < size(); ++id) {
    int32_t node = 0;
    for (const unsigned char byte : pieces_[id].text) {
      node = children_.try_emplace(int64_t{node} * 256 + byte, endings_.size()).first->second;
      if (node == std::ssize(endings_)) endings_.push_back(0);
    }
    if (node != 0) endings_[node] = id;
    longest_ = std::max(longest_, pieces_[id].text.size());
  }
}

std::vector<int32_t> UnigramTokenizer::encode(std::string_view normalized, size_t most) const {
  std::string text(normalized.empty() ? "" : word_start);
  for (size_t at = 0; at < normalized.size() && text.size() / longest_ <= most; ++at)
    text += normalized[at] == ' ' ? word_start : normalized.substr(at, 1);

  // From the end backwards: the best score of the rest, and the piece that starts it.
  struct Choice {
    int64_t score;
    int32_t id, length;
  };
  constexpr int unknown_score = -256;
  std::vector<Choice> best(text.size() + 1);
  for (size_t next = text.size(), start = text.size(); start-- > 0;) {
    if ((static_cast<unsigned char>(text[start]) & 0xC0U) == 0x80U && start > 0) {
      best[start].score = INT32_MIN * int64_t{1 << 16};  // no piece ends inside a character
      continue;
    }
    best[start] = {best[next].score + unknown_score, 0, static_cast<int32_t>(next - start)};
    next = start;
    int32_t node = 0;
    for (size_t end = start + 1; end <= text.size(); ++end) {
      const auto child =
          children_.find(int64_t{node} * 256 + static_cast<unsigned char>(text[end - 1]));
      if (child == children_.end()) break;
      const int32_t id = endings_[node = child->second];
      if (const int64_t score = best[end].score + pieces_[id].score;
          id != 0 && score >= best[start].score)
        best[start] = {score, id, static_cast<int32_t>(end - start)};
    }
  }
  std::vector<int32_t> ids;
  for (size_t at = 0; at < text.size() && ids.size() < most; at += best[at].length)
    ids.push_back(best[at].id);
  return ids;
}

}  // namespace fg
