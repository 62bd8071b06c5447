#include <algorithm>
#include <format>

#include "fusegrad/corpus.h"
#include "graph/integers.h"

namespace fg {

Excerpts::Excerpts(TokenCorpus corpus, int64_t window)
    : corpus_(std::move(corpus)), window_(window), range_{0, corpus_.size()} {
  if (window < 1 || window > 1 << 20)
    throw InputError(std::format("the context cannot be {}", window));
  for (const TokenCorpus::Conversation& conversation : corpus_.conversations()) {
    const int64_t end = std::min(conversation.end, conversation.first + window + 1);
    if (conversation.first + conversation.prompt >= end) {
      ++skipped;
      continue;
    }
    conversations_.push_back({conversation.first, end});
    if (end < conversation.end) ++cut;
  }
}

std::pair<Excerpts, Excerpts> Excerpts::split() const {
  std::pair parts(*this, *this);
  auto& [most, rest] = parts;
  const int64_t kept = std::ssize(conversations_) * 9 / 10;
  most.conversations_.resize(kept);
  rest.conversations_.erase(rest.conversations_.begin(), rest.conversations_.begin() + kept);
  most.range_.end = rest.range_.first = conversations_.empty()
                                            ? range_.first + (range_.end - range_.first) * 9 / 10
                                            : conversations_[kept].first;
  return parts;
}

int64_t Excerpts::size() const {
  if (corpus_.holds_conversations()) return std::ssize(conversations_);
  return ceil_div(std::max<int64_t>(range_.end - range_.first - 1, 0), window_);
}

TokenCorpus::Range Excerpts::operator[](int64_t position) const {
  if (corpus_.holds_conversations()) return conversations_.at(position);
  const int64_t first = range_.first + position * window_;
  return {first, std::min(first + window_ + 1, range_.end)};
}

int64_t Excerpts::longest() const {
  int64_t most =
      corpus_.holds_conversations() ? 0 : std::min(window_, range_.end - range_.first - 1);
  for (const auto& [first, end] : conversations_) most = std::max(most, end - first - 1);
  return most;
}

}  // namespace fg
