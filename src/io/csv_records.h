// Cuts CSV text into records, and knows the line of each.
#pragma once

#include <deque>
#include <string>
#include <vector>

namespace fg {

inline constexpr size_t most_columns = 1 << 16;

class CsvRecords {
 public:
  CsvRecords(std::string_view text, char separator, int64_t first_line = 1, bool is_complete = true)
      : rest_(text), separator_(separator), next_line_(first_line), is_complete_(is_complete) {}

  /// Moves to the next record that has something in it. Returns false at the end.
  bool advance();

  /// Without their quotes and the spaces outside those. Reading stops at `most_columns` + 1.
  std::vector<std::string_view>& cells() { return cells_; }
  /// On which the record starts.
  int64_t line() const { return line_; }
  /// What comes after the record, and on which line.
  std::string_view rest() const { return rest_; }
  int64_t next_line() const { return next_line_; }
  /// Whether the last cell's quotes are not closed, or are followed by more text.
  bool has_stray_quote() const { return has_stray_quote_; }

 private:
  std::string_view take_plain();
  std::string_view take_quoted();
  bool is_space(char letter) const {
    return (letter == ' ' || letter == '\t') && letter != separator_;
  }

  std::string_view rest_;
  char separator_;
  std::vector<std::string_view> cells_;
  std::deque<std::string> unescaped_;
  int64_t line_ = 1;
  int64_t next_line_;
  bool is_complete_;  // whether the text goes to the end of its file
  bool has_stray_quote_ = false;
};

}  // namespace fg
