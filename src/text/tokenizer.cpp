#include <format>
#include <set>

#include "fusegrad/error.h"
#include "fusegrad/text.h"
#include "io/utf8.h"

namespace fg {
namespace {

void for_each_character(std::string_view text, const auto& visit) {
  const size_t valid = for_each_code_point(text, visit);
  if (valid < text.size())
    throw InputError(std::format("the text is not UTF-8, from byte {} on", valid + 1));
}

const std::string& stored_characters(const ModelFile& file) {
  const std::string& kind = file.text("tokenizer.kind");
  if (kind != "char") file.refuse(std::format("its tokenizer is of the unknown kind '{}'", kind));
  return file.text("tokenizer.characters");
}

}  // namespace

Tokenizer::Tokenizer(std::string_view text) {
  for_each_character(text, [&](int32_t code) {
    if (code >= std::ssize(ids_)) ids_.resize(code + 1, -1);
    ids_[code] = 0;
  });
  for (int32_t code = 0; code < std::ssize(ids_); ++code) {
    if (ids_[code] < 0) continue;
    ids_[code] = static_cast<int32_t>(size());
    characters_.push_back(code);
  }
}

Tokenizer::Tokenizer(const ModelFile& file) : Tokenizer(stored_characters(file)) {}

Tokenizer::Encoded Tokenizer::encode(std::string_view text) const {
  Encoded encoded;
  encoded.ids.reserve(text.size());
  std::set<int32_t> unknown;
  for_each_character(text, [&](int32_t code) {
    if (code < std::ssize(ids_) && ids_[code] >= 0) {
      encoded.ids.push_back(ids_[code]);
    } else if (unknown.insert(code).second) {
      append_code_point(encoded.unknown, code);
    }
  });
  return encoded;
}

std::string Tokenizer::decode(std::span<const int32_t> ids) const {
  std::string text;
  for (const int32_t id : ids) {
    if (id < 0 || id >= size())
      throw InputError(std::format("the token id {} is outside the range 0 to {}", id, size() - 1));
    append_code_point(text, characters_[id]);
  }
  return text;
}

Metadata Tokenizer::metadata() const {
  std::string characters;
  for (const int32_t code : characters_) append_code_point(characters, code);
  return {{"tokenizer.kind", "char"}, {"tokenizer.characters", characters}};
}

}  // namespace fg
