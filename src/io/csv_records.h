// Cuts CSV text into records, and knows the line of each.
#pragma once

#include <deque>
#include <string>
#include <vector>

namespace fg {

inline constexpr size_t most_columns = 1 << 16;

class CsvRecords {
 public:
  CsvRecords(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  /// Moves to the next record that has something in it. Returns false at the end.
  bool advance();

  /// Without their quotes and the spaces around them. Reading stops at `most_columns` + 1.
  std::vector<std::string_view>& cells() { return cells_; }
  /// On which the record starts.
  int64_t line() const { return line_; }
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
  int64_t next_line_ = 1;
  bool has_stray_quote_ = false;
};

}  // namespace fg
