// A text file, block by block: checked to be UTF-8, with no byte-order mark, and with "\n" for
// every kind of line end.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "io/spool.h"

namespace fg {

class TextReader {
 public:
  explicit TextReader(const std::filesystem::path& path);
  /// From a copy of a file that could be read only once.
  TextReader(std::string name, std::shared_ptr<const Spool> copy);

  const std::string& name() const { return name_; }
  /// Appends some whole characters. Returns false at the end. Throws InputError, with the line, and
  /// LimitError once `text` has more than `most_text_bytes`.
  bool append_to(std::string& text);
  std::string read_rest(std::string start = "");

 private:
  std::string name_;
  std::function<int64_t(std::span<char>)> read_;
  std::string block_;  // between calls, the first bytes of a character
  int64_t lines_ = 0;
  bool is_first_ = true;
  bool after_return_ = false;
};

/// The lines of a file, one at a time.
class LineReader {
 public:
  /// `start` is what has been taken from the reader already.
  LineReader(std::string start, TextReader reader)
      : text_(std::move(start)), reader_(std::move(reader)) {}

  /// Without its end; valid until the next call.
  std::optional<std::string_view> next();
  /// Of the last line, from 1.
  int64_t number() const { return number_; }

 private:
  std::string text_;
  size_t next_ = 0;
  TextReader reader_;
  int64_t number_ = 0;
};

/// Of a tokenizer or a configuration. No more would fit into the header of a model file.
inline constexpr int64_t most_settings_bytes = 100'000'000;
void require_settings_within_limit(std::string_view name, int64_t bytes);
/// The whole of such a file.
std::string read_settings(const std::filesystem::path& path);

void require_text_within_limit(std::string_view name, uintmax_t bytes);

/// Folders become their visible files, in the order of their paths; binary ones go to `skipped`.
struct FoundFiles {
  struct File {
    std::filesystem::path path;
    bool was_named;
  };

  explicit FoundFiles(const std::vector<std::filesystem::path>& paths, bool with_parquet = false);

  std::vector<File> files;
  std::vector<std::filesystem::path> skipped;
};

}  // namespace fg
