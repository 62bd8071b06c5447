// Text: reading it from files.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace fg {

/// The most text that is held in memory: by `read_text`, or as one row of a table.
inline constexpr int64_t most_text_bytes = int64_t{2} << 30;
/// The most that a TextSource reads of one file.
inline constexpr int64_t most_source_bytes = int64_t{256} << 30;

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

enum class Role : uint8_t { system, user, assistant };

struct Message {
  Role role;
  std::string content;
};

struct TextOptions {
  /// The column of a table, or the key of JSON Lines, that holds the texts. By default it is
  /// `messages`, `text` or `content`, or else the only one with words in it.
  std::optional<std::string> column{};
  /// Takes every file as plain text, whatever its extension.
  bool plain = false;
};

/// Text of any size, which is read piece by piece, as often as it is needed.
class TextSource {
 public:
  enum class Kind : uint8_t { plain, texts, conversations };

  struct Visitor {
    /// Pieces end between words wherever there are any.
    std::function<void(std::string_view piece)> on_text;
    /// After each text of a table.
    std::function<void()> on_end{};
    /// Without it, each message counts as a text.
    std::function<void(std::span<const Message>)> on_conversation{};
  };

  /// Plain files are joined as by `read_text`. Tables (.csv, .tsv, .parquet, .jsonl) give a text or
  /// a conversation for each row.
  explicit TextSource(const std::vector<std::filesystem::path>& paths,
                      const TextOptions& options = {});
  /// It must outlive the source.
  static TextSource of_text(std::string_view text);

  Kind kind() const { return kind_; }
  /// The files in folders that are not text.
  const std::vector<std::filesystem::path>& skipped() const { return skipped_; }
  /// Every fault is an InputError with file and line.
  void read(const Visitor& visitor) const;

 private:
  TextSource() = default;

  Kind kind_ = Kind::plain;
  std::vector<std::function<void(const Visitor&, bool& ends_line)>> parts_;
  std::vector<std::filesystem::path> skipped_;
};

}  // namespace fg
