// Tables, read row by row as text.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace fg {

class Table {
 public:
  virtual ~Table() = default;

  /// Without a header, they are named "1", "2" and so on.
  const std::vector<std::string>& columns() const { return columns_; }
  bool has_header() const { return has_header_; }
  /// The column of that name, in any letter case. Throws if there are several.
  std::optional<size_t> find(std::string_view name) const;

  /// One cell for each column, valid until the next call; or none, after the last row.
  virtual std::span<const std::string_view> next_row() = 0;
  /// The file, with the line of the last row that was read, or at first of the header:
  /// "iris.csv:12".
  virtual std::string location() const = 0;
  /// With a column too: "iris.csv:12: column 3 ('width')".
  std::string location(size_t column) const;
  /// Throws an InputError about a cell of that row.
  [[noreturn]] void refuse(size_t column, std::string_view problem) const;

 protected:
  std::vector<std::string> columns_;
  bool has_header_ = true;

 private:
  mutable std::multimap<std::string, size_t> by_name_;  // made by the first `find`
};

/// CSV as RFC 4180 has it, and as spreadsheets save it. It finds the separator (tab, semicolon, bar
/// or comma) and the header, and passes over titles and empty rows. `name` is for messages. A first
/// row that holds `known_column` is a header, even if it looks like data.
std::unique_ptr<Table> parse_csv(std::string text, std::string name,
                                 std::string_view known_column = {});

/// CSV, JSON Lines, a JSON array of objects, or Parquet, by its content. All but the array are read
/// as their rows are asked for. A cell that is a list is given as JSON.
std::unique_ptr<Table> open_table(const std::filesystem::path& path,
                                  std::string_view known_column = {});

/// A finite number, with a decimal point or comma, or "true" or "false".
std::optional<double> parse_number(std::string_view text);
/// Without spaces and line ends at either end.
std::string_view trimmed(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);

}  // namespace fg
