// The kinds of table, and the finding of their columns.
#pragma once

#include "fusegrad/table.h"
#include "io/text_reader.h"

namespace fg {

// `start` is what has been taken from the reader already.
std::unique_ptr<Table> open_csv(std::string start, TextReader reader,
                                std::string_view known_column);
std::unique_ptr<Table> open_json_table(std::string start, TextReader reader);
/// Loads DuckDB, which nothing else needs.
std::unique_ptr<Table> open_parquet(const std::filesystem::path& path);
/// CSV or JSON, by its first character.
std::unique_ptr<Table> open_text_table(std::string start, TextReader reader,
                                       std::string_view known_column);
/// Nothing for text. Throws for a workbook.
std::unique_ptr<Table> open_binary_table(const std::filesystem::path& path);
/// Whether it ends in .csv, .tsv, .parquet, .jsonl or .ndjson.
bool has_table_extension(const std::filesystem::path& path);

/// Throws LimitError past `most_columns`.
void require_few_columns(std::string_view name, size_t columns);
/// "'id', 'text', 'label'"
std::string list_columns(const Table& table);
/// `header` is the location, and `role` finishes the sentence "there is no column 'x', which ...".
size_t column_by_name(const Table& table, const std::string& header, std::string_view name,
                      std::string_view role);
/// By the name or the number from 1 that was given with `option`.
size_t chosen_column(const Table& table, const std::string& header, std::string_view name,
                     std::string_view option);

}  // namespace fg
