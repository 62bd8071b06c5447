// One token for each word of a list.
#include "fusegrad/error.h"
#include "io/utf8.h"
#include "text/pattern.h"
#include "text/vocabulary.h"

namespace fg {
namespace {

class Words final : public Vocabulary {
 public:
  explicit Words(std::vector<std::string> words) {
    std::erase(words, "");
    if (words.empty()) throw InputError("the word list is empty");
    words.insert(words.end(), {"\n", unknown_word});
    for (const std::string& word : words) {
      if (ids_.try_emplace(word, pieces.size()).second) pieces.push_back(" " + word);
    }
    for (int32_t id = 0; id < std::ssize(pieces); ++id) folded_.try_emplace(fold(word(id)), id);
  }

  std::string_view kind() const override { return "words"; }

  /// What stands between spaces is looked up whole, then without its signs, then in its parts.
  Encode encoder() const override {
    return [this](std::string_view text, TokenSink& sink) { encode(text, 0, sink); };
  }

  std::string_view piece(int32_t id, std::optional<int32_t> previous) const override {
    const auto is_among = [&](int32_t token, std::string_view signs) {
      return word(token).size() == 1 && signs.find(word(token)) != std::string_view::npos;
    };
    const bool clings = !previous || is_among(*previous, "\n([") || is_among(id, "\n.,;:!?)]");
    return clings ? word(id) : pieces[id];
  }

  Metadata metadata() const override {
    std::vector<std::string> words;
    words.reserve(pieces.size());
    for (int32_t id = 0; id < std::ssize(pieces); ++id) words.emplace_back(word(id));
    return {{"tokenizer.words", to_metadata(words)}};
  }

  Json to_json() const override {
    throw InputError("its tokenizer is a word list, which a tokenizer.json cannot express");
  }

 private:
  static constexpr const char* unknown_word = "<unk>";

  static std::string fold(std::string_view word) { return map_unicode(word, UnicodeForm::folded); }
  std::string_view word(int32_t id) const { return std::string_view(pieces[id]).substr(1); }

  void encode(std::string_view text, size_t level, TokenSink& sink) const {
    if (level == patterns_.size()) {
      sink.note_unknown(text, " ");
      return sink.ids.push_back(ids_.at(unknown_word));
    }
    patterns_.at(level).split(text, [&](std::string_view part, bool matches) {
      if (!matches) return;
      if (const auto exact = ids_.find(part); exact != ids_.end())
        return sink.ids.push_back(exact->second);
      if (const auto alike = folded_.find(fold(part)); alike != folded_.end())
        return sink.ids.push_back(alike->second);
      encode(part, level + 1, sink);
    });
  }

  TextMap<int32_t> ids_, folded_;
  std::array<Pattern, 3> patterns_{Pattern(R"(\S+|\n)"),
                                   Pattern(R"([\w\p{M}]+(?:['’-][\w\p{M}]+){0,8}|.)"),
                                   Pattern(R"([\w\p{M}]+|.)")};
};

}  // namespace

SharedVocabulary word_vocabulary(std::vector<std::string> words) {
  return std::make_shared<Words>(std::move(words));
}

}  // namespace fg
