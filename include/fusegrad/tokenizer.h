// From text to tokens and back.
#pragma once

#include "fusegrad/model_file.h"
#include "fusegrad/text.h"

namespace fg {

class Vocabulary;

/// A value, which is cheap to copy. Special tokens mark the end of a text and the roles of a chat.
/// No text is ever encoded as one, whatever it holds.
class Tokenizer {
 public:
  struct Encoded {
    std::vector<int32_t> ids;
    /// Some of the characters that were left out because they have no token or, for a word list,
    /// of the words that became `<unk>`.
    std::string unknown;
  };

  struct EncodedChat : Encoded {
    /// For each token, whether the assistant says it.
    std::vector<bool> is_reply;
  };

  /// With a token for each character, a whole code point, that occurs in `text`.
  explicit Tokenizer(std::string_view text);
  explicit Tokenizer(const ModelFile& file);
  static Tokenizer of_characters(const TextSource& source);
  /// Byte-level BPE, which returns any text unchanged. It has `size` tokens, with the special ones
  /// that the source needs, or fewer if no pair is left that occurs twice.
  static Tokenizer train_bpe(const TextSource& source, int64_t size);
  /// Other words become `<unk>`. It knows no spacing but line ends.
  static Tokenizer of_words(std::vector<std::string> words);
  /// Hugging Face's tokenizer.json, or a word list: one in each line, or a JSON array.
  static Tokenizer open(const std::filesystem::path& path);
  /// From the text of a tokenizer.json.
  static Tokenizer of_json(std::string_view text);

  /// "char", "bpe" or "words".
  std::string_view kind() const;
  int64_t size() const;

  /// Throws InputError if `text` is not UTF-8.
  Encoded encode(std::string_view text) const;
  /// The same, after `start_of_text` if there is one.
  Encoded encode_prompt(std::string_view text) const;
  /// Bytes that make no whole character become U+FFFD.
  std::string decode(std::span<const int32_t> ids) const;
  /// The bytes of one token, after the token `previous` if there is one.
  std::string_view piece(int32_t id, std::optional<int32_t> previous = {}) const;

  bool is_special(int32_t id) const;
  std::optional<int32_t> end_of_text() const;
  /// What some published models want before each text.
  std::optional<int32_t> start_of_text() const;
  /// With any special tokens that such data needs and that it lacks, after all others.
  Tokenizer fit_for(TextSource::Kind kind) const;

  bool has_chat_roles() const;
  /// With `invites_reply`, it ends where the assistant's next message starts.
  EncodedChat encode_chat(std::span<const Message> messages, bool invites_reply) const;
  /// The system message of conversations that have none.
  std::string default_system;

  /// What a model file needs to make it again.
  Metadata metadata() const;
  /// As a tokenizer.json. Throws InputError for a word list.
  std::string to_json() const;

 private:
  friend class Encoder;
  explicit Tokenizer(std::shared_ptr<const Vocabulary> vocabulary)
      : vocabulary_(std::move(vocabulary)) {}
  std::optional<int32_t> special(std::string_view name) const;

  std::shared_ptr<const Vocabulary> vocabulary_;
  std::vector<std::string> added_;  // special tokens after the vocabulary's own
};

/// Turns bytes that come token by token into whole characters.
class CharacterStream {
 public:
  /// The first bytes of a character are held back until it is whole.
  std::string push(std::string_view bytes);
  /// U+FFFD, if any are still held.
  std::string finish();

 private:
  std::string held_;
};

}  // namespace fg
