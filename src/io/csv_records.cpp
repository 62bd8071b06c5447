#include "io/csv_records.h"

#include <algorithm>

namespace fg {

bool CsvRecords::advance() {
  while (!rest_.empty()) {
    cells_.clear();
    unescaped_.clear();
    has_stray_quote_ = false;
    line_ = next_line_++;
    for (char end = separator_;
         end == separator_ && !has_stray_quote_ && cells_.size() <= most_columns;) {
      while (!rest_.empty() && is_space(rest_[0])) rest_.remove_prefix(1);
      cells_.push_back(rest_.starts_with('"') ? take_quoted() : take_plain());
      end = rest_.empty() ? '\n' : rest_[0];
      rest_.remove_prefix(rest_.empty() ? 0 : 1);
    }
    if (has_stray_quote_ || !std::ranges::all_of(cells_, &std::string_view::empty)) return true;
  }
  return false;
}

std::string_view CsvRecords::take_plain() {
  size_t length = 0;
  while (length < rest_.size() && rest_[length] != separator_ && rest_[length] != '\n') ++length;
  std::string_view cell = rest_.substr(0, length);
  rest_.remove_prefix(length);
  while (!cell.empty() && is_space(cell.back())) cell.remove_suffix(1);
  return cell;
}

std::string_view CsvRecords::take_quoted() {
  const std::string_view start = rest_;
  std::string& cell = unescaped_.emplace_back();
  while (rest_.starts_with('"') && !has_stray_quote_) {  // a doubled quote closes and opens again
    const size_t end = rest_.find('"', 1);
    has_stray_quote_ = end == std::string_view::npos;
    cell += rest_.substr(1, end - 1);
    rest_.remove_prefix(has_stray_quote_ ? rest_.size() : end + 1);
    if (rest_.starts_with('"')) cell += '"';
  }
  if (!take_plain().empty()) has_stray_quote_ = true;
  // Many programs write tab-separated text with no quoting, so there a quote may be just a quote.
  if (has_stray_quote_ && separator_ == '\t' && (is_complete_ || !rest_.empty())) {
    has_stray_quote_ = false;
    rest_ = start;
    return take_plain();
  }
  next_line_ += std::ranges::count(cell, '\n');
  return cell;
}

}  // namespace fg
