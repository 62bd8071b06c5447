// What the kinds of tokenizer differ in.
#pragma once

#include <set>
#include <unordered_map>

#include "fusegrad/tokenizer.h"
#include "io/json.h"

namespace fg {

struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};

/// Looked up by a string_view, with no copy.
template <class Value>
using TextMap = std::unordered_map<std::string, Value, TextHash, std::equal_to<>>;

/// Gets tokens, and notes what has none.
class TokenSink {
 public:
  std::vector<int32_t> ids;

  void note_unknown(std::string_view text, std::string_view separator = "");
  const std::string& unknown() const { return unknown_; }

 private:
  std::set<std::string, std::less<>> noted_;
  std::string unknown_;
};

class Vocabulary {
 public:
  /// Takes valid UTF-8. It may remember words, so it is for one thread.
  using Encode = std::function<void(std::string_view text, TokenSink& sink)>;

  virtual ~Vocabulary() = default;
  virtual std::string_view kind() const = 0;
  /// The vocabulary must outlive it.
  virtual Encode encoder() const = 0;
  virtual std::string_view piece(int32_t id, std::optional<int32_t> /*previous*/) const {
    return pieces[id];
  }
  virtual Metadata metadata() const = 0;
  virtual Json to_json() const = 0;

  std::vector<std::string> pieces;  // the bytes of each token
  std::map<std::string, int32_t, std::less<>> specials;
  std::optional<int32_t> start;
};

using SharedVocabulary = std::shared_ptr<const Vocabulary>;

/// The ids follow the order of the characters.
SharedVocabulary character_vocabulary(std::string_view characters);
SharedVocabulary word_vocabulary(std::vector<std::string> words);
/// Throws InputError for what is neither byte-level BPE nor plain characters.
SharedVocabulary read_tokenizer_json(const Json& json);
/// As a tokenizer.json, with `size` tokens or fewer.
Json train_bpe(const TextSource& source, int64_t size);
/// A tokenizer.json with only this model.
Json tokenizer_json(Json vocabulary, Json merges, bool byte_level);

/// A tokenizer at work on much text.
class Encoder {
 public:
  explicit Encoder(Tokenizer tokenizer)
      : tokenizer_(std::move(tokenizer)), encode_(tokenizer_.vocabulary_->encoder()) {}

  void add_text(std::string_view text);
  /// `is_reply` gets one entry for each new token.
  void add_chat(std::span<const Message> messages, bool invites_reply, std::vector<bool>& is_reply);

  TokenSink sink;

 private:
  Tokenizer tokenizer_;
  Vocabulary::Encode encode_;
};

}  // namespace fg
