// Regular expressions over UTF-8, with Unicode's classes.
#pragma once

#include <functional>
#include <memory>
#include <string>

namespace fg {

class Pattern {
 public:
  using Visitor = std::function<void(std::string_view part, bool matches)>;

  /// Throws InputError if it is not valid. One that `is_foreign`, from a file, may take only so
  /// many steps for each byte of a text.
  explicit Pattern(const std::string& expression, bool is_foreign = false);
  /// Visits the matches and what lies between them, in order. The text is valid UTF-8.
  void split(std::string_view text, const Visitor& visit) const;

 private:
  std::shared_ptr<void> code_;
};

/// GPT-2's rule: an English ending, or letters, digits or signs with the space before them.
inline constexpr const char* gpt2_words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

}  // namespace fg
