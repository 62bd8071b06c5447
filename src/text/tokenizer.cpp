#include <format>
#include <sstream>

#include "fusegrad/error.h"
#include "fusegrad/table.h"
#include "io/text_reader.h"
#include "io/utf8.h"
#include "text/chat_tokens.h"
#include "text/vocabulary.h"

namespace fg {
namespace {

SharedVocabulary stored_vocabulary(const ModelFile& file) {
  const std::string& kind = file.text("tokenizer.kind");
  if (kind == "char") return character_vocabulary(file.text("tokenizer.characters"));
  if (kind == "words") return word_vocabulary(file.list("tokenizer.words"));
  if (kind != "bpe") file.refuse(std::format("its tokenizer is of the unknown kind '{}'", kind));
  return read_tokenizer_json(parse_json(file.text("tokenizer.json")));
}

/// A number after a word is its count, as frequency lists have it.
std::vector<std::string> words_in_lines(const std::string& text) {
  std::vector<std::string> words;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream fields(line);
    bool is_first = true;
    for (std::string word; fields >> word; is_first = false) {
      if (is_first || !parse_number(word)) words.push_back(word);
    }
  }
  return words;
}

}  // namespace

void TokenSink::note_unknown(std::string_view text, std::string_view separator) {
  if (unknown_.size() > 1000 || noted_.contains(text)) return;
  unknown_.append(unknown_.empty() ? "" : separator).append(*noted_.emplace(text).first);
}

void Encoder::add_text(std::string_view text) {
  require_utf8(text);
  encode_(text, sink);
}

Tokenizer::Tokenizer(std::string_view text) : Tokenizer(of_characters(TextSource::of_text(text))) {}

Tokenizer::Tokenizer(const ModelFile& file)
    : default_system(file.text("tokenizer.system")),
      vocabulary_(file.blame([&] { return stored_vocabulary(file); })),
      added_(file.list("tokenizer.added")) {}

Tokenizer Tokenizer::of_characters(const TextSource& source) {
  std::vector<uint8_t> occurs(0x110000);
  source.read({[&](std::string_view piece) {
    if (for_each_code_point(piece, [&](int32_t code) { occurs[code] = 1; }) < piece.size())
      require_utf8(piece);
  }});
  std::string characters;
  for (int32_t code = 0; code < std::ssize(occurs); ++code) {
    if (occurs[code] != 0) append_code_point(characters, code);
  }
  return Tokenizer(character_vocabulary(characters)).fit_for(source.kind());
}

Tokenizer Tokenizer::train_bpe(const TextSource& source, int64_t size) {
  const int64_t specials = Tokenizer("").fit_for(source.kind()).size();
  if (size < 256 + specials || size > 1 << 20) {
    throw InputError(std::format(
        "BPE has a token for each byte, so its vocabulary must be from {} to {}, not {}",
        256 + specials, 1 << 20, size));
  }
  return Tokenizer(read_tokenizer_json(fg::train_bpe(source, size - specials)))
      .fit_for(source.kind());
}

Tokenizer Tokenizer::of_words(std::vector<std::string> words) {
  return Tokenizer(word_vocabulary(std::move(words)));
}

Tokenizer Tokenizer::of_json(std::string_view text) {
  const Json json = parse_json(text);
  Tokenizer tokenizer(read_tokenizer_json(json));
  // Characters have no special tokens of their own.
  for (const Json& token : json.value("added_tokens", Json::array())) {
    if (token.contains("id") && token.at("id") == tokenizer.size() &&
        token.value("content", Json()).is_string())
      tokenizer.added_.push_back(token.at("content"));
  }
  return tokenizer;
}

Tokenizer Tokenizer::open(const std::filesystem::path& path) {
  const std::string text = read_settings(path);
  try {
    const bool is_json = equal_ignoring_case(path.extension().string(), ".json") ||
                         trimmed(text).starts_with("{\"") || trimmed(text).starts_with("{\n ");
    if (!is_json) return of_words(words_in_lines(text));
    if (!trimmed(text).starts_with('[')) return of_json(text);
    const Json json = parse_json(text);
    if (!std::ranges::all_of(json, &Json::is_string))
      throw InputError("a word list holds only text");
    return of_words(json);
  } catch (const InputError&) {
    rethrow_at(path.string());
  }
}

std::string_view Tokenizer::kind() const { return vocabulary_->kind(); }
int64_t Tokenizer::size() const { return std::ssize(vocabulary_->pieces) + std::ssize(added_); }

Tokenizer::Encoded Tokenizer::encode(std::string_view text) const {
  Encoder encoder(*this);
  encoder.add_text(text);
  return {std::move(encoder.sink.ids), encoder.sink.unknown()};
}

Tokenizer::Encoded Tokenizer::encode_prompt(std::string_view text) const {
  Encoded encoded = encode(text);
  if (const std::optional<int32_t> start = start_of_text())
    encoded.ids.insert(encoded.ids.begin(), *start);
  return encoded;
}

Tokenizer::EncodedChat Tokenizer::encode_chat(std::span<const Message> messages,
                                              bool invites_reply) const {
  Encoder encoder(*this);
  std::vector<bool> is_reply;
  encoder.add_chat(messages, invites_reply, is_reply);
  return {{std::move(encoder.sink.ids), encoder.sink.unknown()}, std::move(is_reply)};
}

std::string_view Tokenizer::piece(int32_t id, std::optional<int32_t> previous) const {
  if (id < 0 || id >= size())
    throw InputError(std::format("the token id {} is outside the range 0 to {}", id, size() - 1));
  const int64_t own = std::ssize(vocabulary_->pieces);
  if (id >= own) return added_[id - own];
  return vocabulary_->piece(id, previous >= 0 && previous < own ? previous : std::nullopt);
}

std::string Tokenizer::decode(std::span<const int32_t> ids) const {
  CharacterStream stream;
  std::string text;
  std::optional<int32_t> previous;
  for (const int32_t id : ids) text += stream.push(piece(id, std::exchange(previous, id)));
  return text + stream.finish();
}

std::optional<int32_t> Tokenizer::special(std::string_view name) const {
  if (const auto own = vocabulary_->specials.find(name); own != vocabulary_->specials.end())
    return own->second;
  const auto found = std::ranges::find(added_, name);
  if (found == added_.end()) return std::nullopt;
  return static_cast<int32_t>(size() - (added_.end() - found));
}

bool Tokenizer::is_special(int32_t id) const {
  return id >= 0 && id < size() && special(piece(id)) == id;
}

std::optional<int32_t> Tokenizer::end_of_text() const {
  const auto name = std::ranges::find_if(
      end_tokens, [&](const char* known) { return special(known).has_value(); });
  return name == end_tokens.end() ? std::nullopt : special(*name);
}

std::optional<int32_t> Tokenizer::start_of_text() const { return vocabulary_->start; }

bool Tokenizer::has_chat_roles() const {
  const auto has = [&](const char* name) { return special(name).has_value(); };
  return std::ranges::all_of(chatml_tokens, has) ||
         (std::ranges::all_of(role_tokens, has) && end_of_text());
}

Tokenizer Tokenizer::fit_for(TextSource::Kind kind) const {
  Tokenizer fit = *this;
  if (kind != TextSource::Kind::plain && !end_of_text()) fit.added_.emplace_back(end_tokens[0]);
  if (kind != TextSource::Kind::conversations || has_chat_roles()) return fit;
  for (const char* name : role_tokens) {
    if (!special(name)) fit.added_.emplace_back(name);
  }
  return fit;
}

Metadata Tokenizer::metadata() const {
  Metadata metadata = vocabulary_->metadata();
  metadata.insert({{"tokenizer.kind", std::string(kind())},
                   {"tokenizer.added", to_metadata(added_)},
                   {"tokenizer.system", default_system}});
  return metadata;
}

std::string Tokenizer::to_json() const {
  Json json = vocabulary_->to_json();
  for (int64_t id = std::ssize(vocabulary_->pieces); const std::string& name : added_) {
    json["added_tokens"].push_back({{"id", id++},
                                    {"content", name},
                                    {"special", true},
                                    {"normalized", false},
                                    {"single_word", false},
                                    {"lstrip", false},
                                    {"rstrip", false}});
  }
  return json.dump();
}

}  // namespace fg
