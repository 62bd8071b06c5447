// One token for each character.
#include "io/utf8.h"
#include "text/vocabulary.h"

namespace fg {
namespace {

class Characters final : public Vocabulary {
 public:
  explicit Characters(std::string_view characters) : characters_(characters) {
    for_each_code_point(characters, [&](int32_t code) {
      if (code >= std::ssize(ids_)) ids_.resize(code + 1, -1);
      ids_[code] = static_cast<int32_t>(pieces.size());
      append_code_point(pieces.emplace_back(), code);
    });
  }

  std::string_view kind() const override { return "char"; }

  Encode encoder() const override {
    return [this](std::string_view text, TokenSink& sink) {
      for_each_code_point(text, [&](int32_t code) {
        if (code < std::ssize(ids_) && ids_[code] >= 0) return sink.ids.push_back(ids_[code]);
        std::string character;
        append_code_point(character, code);
        sink.note_unknown(character);
      });
    };
  }

  Metadata metadata() const override { return {{"tokenizer.characters", characters_}}; }

  Json to_json() const override {
    Json vocabulary = Json::object();
    for (size_t id = 0; id < pieces.size(); ++id) vocabulary[pieces[id]] = id;
    return tokenizer_json(std::move(vocabulary), Json::array(), false);
  }

 private:
  std::string characters_;
  std::vector<int32_t> ids_;  // by code point; -1 where there is none
};

}  // namespace

SharedVocabulary character_vocabulary(std::string_view characters) {
  return std::make_shared<Characters>(characters);
}

}  // namespace fg
