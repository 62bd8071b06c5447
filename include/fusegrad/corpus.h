// Text as tokens, ready to be trained on.
#pragma once

#include "fusegrad/tokenizer.h"

namespace fg {

/// A handle. It takes one to four bytes for a token and, past 32 MiB, keeps them in a temporary
/// file.
class TokenCorpus {
 public:
  /// Positions [first, end).
  struct Range {
    int64_t first, end;
  };

  struct Conversation : Range {
    /// The tokens before the assistant's first; all, if it says nothing.
    int64_t prompt;
  };

  /// The tokenizer must be fit for the source's kind.
  TokenCorpus(const TextSource& source, Tokenizer tokenizer);
  TokenCorpus(std::span<const int32_t> ids, Tokenizer tokenizer);

  const Tokenizer& tokenizer() const;
  int64_t size() const;
  bool holds_conversations() const;
  const std::vector<Conversation>& conversations() const;
  /// As in Tokenizer::Encoded.
  const std::string& unknown() const;
  /// Tells it from other data.
  std::string fingerprint() const;

  std::vector<int32_t> read(const Range& range) const;
  /// Each token of the range but the last is an input, and has the next as its target. Padding, and
  /// in a conversation what the assistant does not say, gets `ignored_target`.
  void fill(const Range& range, std::span<int32_t> inputs, std::span<int32_t> targets) const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

/// A part of a corpus, cut into examples with at most `window` inputs each: consecutive windows of
/// text, or the start of each conversation that has a reply within that.
class Excerpts {
 public:
  Excerpts(TokenCorpus corpus, int64_t window);
  /// The first nine tenths, and the last.
  std::pair<Excerpts, Excerpts> split() const;

  const TokenCorpus& corpus() const { return corpus_; }
  int64_t size() const;
  TokenCorpus::Range operator[](int64_t position) const;
  /// All that they cover.
  const TokenCorpus::Range& range() const { return range_; }
  /// The most inputs of any.
  int64_t longest() const;
  /// Conversations that were left out, and those that were cut short.
  int64_t skipped = 0, cut = 0;

 private:
  TokenCorpus corpus_;
  int64_t window_;
  TokenCorpus::Range range_;
  std::vector<TokenCorpus::Range> conversations_;
};

}  // namespace fg
