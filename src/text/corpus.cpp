#include "fusegrad/corpus.h"

#include <bit>
#include <cstring>
#include <format>

#include "fusegrad/losses.h"
#include "io/spool.h"
#include "text/vocabulary.h"

namespace fg {

struct TokenCorpus::Shared {
  Shared(Tokenizer given, bool holds_conversations)
      : tokenizer(std::move(given)),
        holds_conversations(holds_conversations),
        width(static_cast<int64_t>(std::bit_ceil(
            (std::bit_width<uint64_t>(code(std::max<int64_t>(tokenizer.size() - 1, 1), true)) +
             7U) /
            8U))) {}

  /// In a conversation, the lowest bit tells whether the token is part of a reply.
  uint32_t code(int64_t id, bool is_reply) const {
    return static_cast<uint32_t>(holds_conversations ? 2 * id + (is_reply ? 1 : 0) : id);
  }

  void append(std::span<const int32_t> ids, const std::vector<bool>& is_reply = {}) {
    std::string bytes(ids.size() * width + sizeof(uint32_t), ' ');
    for (size_t i = 0; i < ids.size(); ++i) {
      const uint32_t word = code(ids[i], holds_conversations && is_reply[i]);
      std::memcpy(&bytes[i * width], &word, sizeof word);
    }
    spool.append(std::string_view(bytes).substr(0, ids.size() * width));
  }

  /// Reads into the end of `codes`, and spreads from there.
  void read(int64_t first, std::span<int32_t> codes) const {
    const std::span<char> all(reinterpret_cast<char*>(codes.data()), codes.size_bytes());
    const std::span<char> packed = all.last(codes.size() * width);
    spool.read(first * width, packed);
    for (size_t i = 0; i < codes.size(); ++i) {
      int32_t word = 0;
      std::memcpy(&word, &packed[i * width], width);
      codes[i] = word;
    }
  }

  Tokenizer tokenizer;
  bool holds_conversations;
  int64_t width;  // in bytes
  Spool spool;
  std::vector<Conversation> conversations;
  std::string unknown;
  uint32_t text_checksum = 0;
};

TokenCorpus::TokenCorpus(const TextSource& source, Tokenizer tokenizer)
    : shared_(std::make_shared<Shared>(std::move(tokenizer),
                                       source.kind() == TextSource::Kind::conversations)) {
  Shared& self = *shared_;
  const std::optional<int32_t> end = self.tokenizer.end_of_text();
  if (source.kind() == TextSource::Kind::texts && !end)
    throw InputError("this tokenizer has no token for the end of a text");
  Encoder encoder(self.tokenizer);
  std::vector<int32_t>& ids = encoder.sink.ids;
  const auto note = [&](std::string_view text) {
    self.text_checksum = checksum(std::as_bytes(std::span(text)), self.text_checksum);
  };
  const auto begin_text = [&] {
    if (const std::optional<int32_t> start = self.tokenizer.start_of_text()) ids.push_back(*start);
  };
  if (!self.holds_conversations) begin_text();
  source.read(
      {.on_text =
           [&](std::string_view piece) {
             note(piece);
             encoder.add_text(piece);
             self.append(ids);
             ids.clear();
           },
       .on_end =
           [&] {
             note("\x1e");
             self.append(std::array{end.value()});
             begin_text();
           },
       .on_conversation =
           [&](std::span<const Message> messages) {
             std::vector<bool> is_reply;
             encoder.add_chat(messages, false, is_reply);
             self.text_checksum = checksum(std::as_bytes(std::span(ids)), self.text_checksum);
             self.conversations.push_back({{size(), size() + std::ssize(ids)},
                                           std::ranges::find(is_reply, true) - is_reply.begin()});
             self.append(ids, is_reply);
             ids.clear();
           }});
  self.unknown = encoder.sink.unknown();
}

TokenCorpus::TokenCorpus(std::span<const int32_t> ids, Tokenizer tokenizer)
    : shared_(std::make_shared<Shared>(std::move(tokenizer), false)) {
  for (const int32_t id : ids) shared_->tokenizer.piece(id);  // throws if it is out of range
  shared_->append(ids);
  shared_->text_checksum = checksum(std::as_bytes(ids));
}

const Tokenizer& TokenCorpus::tokenizer() const { return shared_->tokenizer; }
int64_t TokenCorpus::size() const { return shared_->spool.size() / shared_->width; }
bool TokenCorpus::holds_conversations() const { return shared_->holds_conversations; }
const std::vector<TokenCorpus::Conversation>& TokenCorpus::conversations() const {
  return shared_->conversations;
}
const std::string& TokenCorpus::unknown() const { return shared_->unknown; }

std::string TokenCorpus::fingerprint() const {
  return std::format("{} tokens, checksum {:08x}", size(), shared_->text_checksum);
}

std::vector<int32_t> TokenCorpus::read(const Range& range) const {
  if (range.first < 0 || range.end < range.first || range.end > size())
    throw InputError(std::format("a corpus of {} tokens has none from {} to {}", size(),
                                 range.first, range.end));
  std::vector<int32_t> ids(range.end - range.first);
  shared_->read(range.first, ids);
  for (int32_t& id : ids) id >>= holds_conversations() ? 1 : 0;
  return ids;
}

void TokenCorpus::fill(const Range& range, std::span<int32_t> inputs,
                       std::span<int32_t> targets) const {
  const int64_t length = range.end - range.first - 1;
  if (range.first < 0 || range.end > size() || length < 1 ||
      length > std::min(std::ssize(inputs), std::ssize(targets)))
    throw InputError(std::format("the tokens from {} to {} do not fit", range.first, range.end));
  std::ranges::fill(inputs.subspan(length), 0);
  std::ranges::fill(targets.subspan(length), ignored_target);
  shared_->read(range.first, inputs.first(length));
  shared_->read(range.first + 1, targets.first(length));
  for (int64_t i = 0; holds_conversations() && i < length; ++i) {
    inputs[i] /= 2;
    targets[i] = targets[i] % 2 == 1 ? targets[i] / 2 : ignored_target;
  }
}

}  // namespace fg
