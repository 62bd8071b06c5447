#include "io/tables.h"

#include <algorithm>
#include <cmath>

#include "fusegrad/error.h"
#include "graph/format.h"
#include "io/csv_records.h"
#include "io/files.h"

namespace fg {

bool has_table_extension(const std::filesystem::path& path) {
  return std::ranges::any_of(std::array{".csv", ".tsv", ".parquet", ".jsonl", ".ndjson"},
                             [&](const char* extension) {
                               return equal_ignoring_case(path.extension().string(), extension);
                             });
}

std::unique_ptr<Table> open_table(const std::filesystem::path& path,
                                  std::string_view known_column) {
  std::unique_ptr<Table> binary = open_binary_table(path);
  return binary ? std::move(binary) : open_text_table("", TextReader(path), known_column);
}

std::unique_ptr<Table> open_binary_table(const std::filesystem::path& path) {
  const std::string start = magic_of(path);
  if (start == "PK\x03\x04")
    throw InputError(
        std::format("{} is a workbook or an archive; save the table as CSV", path.string()));
  return start == "PAR1" ? open_parquet(path) : nullptr;
}

std::unique_ptr<Table> open_text_table(std::string start, TextReader reader,
                                       std::string_view known_column) {
  reader.append_to(start);
  const size_t first = start.find_first_not_of(" \t\n[");
  const std::string extension = std::filesystem::path(reader.name()).extension().string();
  const bool is_json = (first != std::string::npos && start[first] == '{') ||
                       equal_ignoring_case(extension.substr(0, 5), ".json") ||
                       equal_ignoring_case(extension, ".ndjson");
  return is_json ? open_json_table(std::move(start), std::move(reader))
                 : open_csv(std::move(start), std::move(reader), known_column);
}

void require_few_columns(std::string_view name, size_t columns) {
  if (columns > most_columns)
    throw LimitError(std::format("{}: it has more than {} columns", name, most_columns));
}

std::string list_columns(const Table& table) {
  const std::vector<std::string>& columns = table.columns();
  std::string listed;
  for (size_t column = 0; column < columns.size(); ++column) {
    if (column < 12 || column + 1 == columns.size())
      append(listed, column > 12 ? " ... " : ", ", std::format("'{:.30}'", columns[column]));
  }
  return listed;
}

size_t column_by_name(const Table& table, const std::string& header, std::string_view name,
                      std::string_view role) {
  if (const std::optional<size_t> column = table.find(name)) return *column;
  throw InputError(std::format("{}: there is no column '{}', which {}; the columns are {}", header,
                               name, role, list_columns(table)));
}

size_t chosen_column(const Table& table, const std::string& header, std::string_view name,
                     std::string_view option) {
  const double number = table.find(name) ? 0 : parse_number(name).value_or(0);
  if (number >= 1 && number <= static_cast<double>(table.columns().size()) &&
      number == std::floor(number))
    return static_cast<size_t>(number) - 1;
  return column_by_name(table, header, name, std::format("{} names", option));
}

}  // namespace fg
