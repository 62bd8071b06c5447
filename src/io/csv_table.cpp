// Finds the table in CSV text: its separator, its header and its width.
#include <algorithm>
#include <format>
#include <map>

#include "fusegrad/error.h"
#include "io/column_roles.h"
#include "io/csv_records.h"
#include "io/tables.h"

namespace fg {
namespace {

using Record = std::vector<std::string>;

/// The first records, under one separator.
struct Sample {
  Sample(std::string_view text, char separator) : separator(separator) {
    std::map<size_t, int> widths;
    for (CsvRecords reader(text, separator); records.size() < 50 && reader.advance();) {
      const size_t cells =
          records.emplace_back(reader.cells().begin(), reader.cells().end()).size();
      if (cells > 1 && !reader.has_stray_quote() && ++widths[cells] >= votes)
        std::tie(width, votes) = std::pair(cells, widths[cells]);
    }
  }

  char separator;
  std::vector<Record> records;
  size_t width = 1;  // the most common
  int votes = 0;     // the records that have it
};

/// The comma comes last and so loses ties, since it may also be a decimal comma.
Sample best_sample(std::string_view text) {
  const Sample by_commas(text, ',');
  const Sample best = std::ranges::max(
      {Sample(text, '\t'), Sample(text, ';'), Sample(text, '|'), by_commas}, {}, &Sample::votes);
  // One column of prose has a semicolon here and there, and is quoted where it has a comma.
  const bool is_one_column = by_commas.votes == 0 && best.separator != '\t' &&
                             !best.records.empty() && best.records[0].size() == 1 &&
                             2 * static_cast<size_t>(best.votes) < best.records.size() - 1;
  return is_one_column ? by_commas : best;
}

size_t filled_cells(const Record& record) { return record.size() - std::ranges::count(record, ""); }

bool is_mostly_numbers(const Record& record) {
  return 2 * static_cast<size_t>(std::ranges::count_if(
                 record, [](const std::string& cell) { return parse_number(cell).has_value(); })) >
         filled_cells(record);
}

/// Whether a first record names columns. If its cells are of the kinds of the next one's, it is
/// data.
bool is_header(const Record& first, const Record& next, std::string_view known_column) {
  bool has_number = false;
  bool counts_from_zero = first.size() > 2;  // as pandas names columns
  for (size_t i = 0; i < first.size(); ++i) {
    const std::optional<double> number = parse_number(first[i]);
    const bool is_word = !number && !is_missing(first[i]);
    if (is_word &&
        (equal_ignoring_case(first[i], known_column) || (i < next.size() && parse_number(next[i]))))
      return true;
    has_number = has_number || number;
    counts_from_zero =
        counts_from_zero && (is_word ? i + 1 == first.size() : first[i] == std::to_string(i));
  }
  return !has_number || (counts_from_zero && first.size() > 3 && !next.empty());
}

class CsvTable final : public Table {
 public:
  CsvTable(std::string text, std::string name, std::optional<TextReader> more,
           std::string_view known_column)
      : text_(std::move(text)), name_(std::move(name)), more_(std::move(more)) {
    while (more_ && (text_.size() < 1 << 20 || std::ranges::count(text_, '\n') <= 50)) read_more();
    const auto [separator, records, width, votes] = best_sample(text_);
    if (records.empty()) throw InputError(std::format("{}: it is empty", name_));
    // Titles are narrower than the table, or are padded with empty cells. A column of row
    // numbers may lack a name.
    size_t usual_fill = 0;
    for (const Record& record : records)
      usual_fill = std::max(usual_fill, std::min(filled_cells(record), width));
    auto first = std::ranges::find_if(records, [&](const Record& record) {
      const size_t filled = filled_cells(record);
      return filled >= std::min<size_t>(width, 2) &&
             (is_mostly_numbers(record) || filled + (record[0].empty() ? 1 : 0) >= usual_fill);
    });
    if (first == records.end()) first = records.begin();
    // A title may have a separator in it, and so look as wide as a narrow table. A column's number
    // tells nothing, since any row of data may hold it.
    const auto names_known = [&](const Record& record) {
      return record.size() == width && !known_column.empty() && !parse_number(known_column) &&
             std::ranges::any_of(record, [&](const std::string& cell) {
               return equal_ignoring_case(cell, known_column);
             });
    };
    const auto early_end = first + std::min<int64_t>(records.end() - first, 4);
    if (const auto named = std::find_if(first, early_end, names_known); named != early_end)
      first = named;
    has_header_ = is_header(*first, first + 1 == records.end() ? Record() : first[1], known_column);
    if (!has_header_ && first != records.begin() && filled_cells(first[-1]) > 1) {
      has_header_ = true;  // one that is too short, which the first row will show
      --first;
    }

    separator_ = separator;
    reader_ = CsvRecords(text_, separator, 1, !more_);
    for (auto skipped = records.begin(); skipped != first + (has_header_ ? 1 : 0); ++skipped)
      advance();
    for (const std::string& cell : *first) columns_.emplace_back(trimmed(cell));
    while (columns_.size() > 1 && columns_.back().empty() &&
           (has_header_ || usual_fill < columns_.size()))
      columns_.pop_back();
    require_few_columns(name_, columns_.size());
    for (size_t column = 0; !has_header_ && column < columns_.size(); ++column)
      columns_[column] = std::to_string(column + 1);
  }

  std::span<const std::string_view> next_row() override {
    if (!advance()) return {};
    std::vector<std::string_view>& cells = reader_.cells();
    if (reader_.has_stray_quote())
      refuse(cells.size() - 1, "a quoted cell must end with a quote, and double those inside it");
    while (cells.size() > columns_.size() && cells.back().empty()) cells.pop_back();
    if (cells.size() == columns_.size()) return cells;
    refuse(std::min(cells.size(), columns_.size()),
           std::format("the row has {} cells, but the {} has {}", cells.size(),
                       has_header_ ? "header" : "first row", columns_.size()));
  }

  std::string location() const override { return std::format("{}:{}", name_, reader_.line()); }

 private:
  /// Twice as much, so that a long record is not parsed many times.
  void read_more() {
    for (const size_t wanted = 2 * text_.size() + 1; more_ && text_.size() < wanted;) {
      if (!more_->append_to(text_)) more_.reset();
    }
  }

  bool advance() {
    while (true) {
      const auto [left, line] = std::pair(reader_.rest().size(), reader_.next_line());
      const bool found = reader_.advance();
      if (!more_ || !reader_.rest().empty()) return found;
      text_.erase(0, text_.size() - left);
      read_more();
      reader_ = CsvRecords(text_, separator_, line, !more_);
    }
  }

  std::string text_, name_;
  std::optional<TextReader> more_;
  char separator_;
  CsvRecords reader_{"", ','};
};

}  // namespace

std::unique_ptr<Table> parse_csv(std::string text, std::string name,
                                 std::string_view known_column) {
  return std::make_unique<CsvTable>(std::move(text), std::move(name), std::nullopt, known_column);
}

std::unique_ptr<Table> open_csv(std::string start, TextReader reader,
                                std::string_view known_column) {
  std::string name = reader.name();
  return std::make_unique<CsvTable>(std::move(start), std::move(name), std::move(reader),
                                    known_column);
}

}  // namespace fg
