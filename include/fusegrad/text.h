// Text: reading it from files, and turning it into tokens.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "fusegrad/model_file.h"

namespace fg {

/// The most text that `read_text` takes.
inline constexpr int64_t most_text_bytes = int64_t{2} << 30;

struct Corpus {
  /// UTF-8, with no byte-order marks, and with "\n" for every kind of line end.
  std::string text;
  /// The files in folders that are not text.
  std::vector<std::filesystem::path> skipped;
};

/// Joins files, each starting on a new line. A folder stands for all the text files under it, in
/// the order of their paths, but for hidden ones. Bytes that are not UTF-8 are an error with file
/// and line.
Corpus read_text(const std::vector<std::filesystem::path>& paths);

/// One token for each character, a whole code point.
class Tokenizer {
 public:
  struct Encoded {
    std::vector<int32_t> ids;
    /// The distinct characters that were left out because they have no token.
    std::string unknown;
  };

  /// With a token for each character that occurs in `text`.
  explicit Tokenizer(std::string_view text);
  explicit Tokenizer(const ModelFile& file);

  int64_t size() const { return std::ssize(characters_); }
  /// Throws InputError if `text` is not UTF-8.
  Encoded encode(std::string_view text) const;
  std::string decode(std::span<const int32_t> ids) const;
  /// What a model file needs to make it again.
  Metadata metadata() const;

 private:
  std::vector<int32_t> characters_;  // by id, ascending
  std::vector<int32_t> ids_;         // by code point; -1 where there is none
};

}  // namespace fg
