// Texts with their labels: from tables, and from fastText's lines.
#pragma once

#include <functional>

#include "fusegrad/table.h"

namespace fg {

/// The most text that a set holds, counting of each only what a classifier reads.
inline constexpr int64_t most_labelled_bytes = int64_t{2} << 30;

struct LabelledTexts {
  /// Adds a text, and any of its labels that are new to `classes`.
  void add(std::string text, const std::vector<std::string>& names);
  /// Whether some text has other than one label.
  bool is_multi_label() const;

  std::vector<std::string> texts;
  /// For each text, positions in `classes`.
  std::vector<std::vector<int32_t>> labels;
  std::vector<std::string> classes;
  /// Where they came from, if that was a table with a header.
  std::string text_column{}, label_column{};
  /// The separator of labels, if one was given.
  std::string separator{};
};

struct LabelledTextOptions {
  /// Columns, by name or by number from 1. By default they are found, if that is plain.
  std::optional<std::string> text{}, label{};
  /// What divides several labels in one cell; empty for nothing. A JSON list always holds several.
  /// By default it is a comma, semicolon or bar, if most of what that would divide also occurs
  /// alone.
  std::optional<std::string> separator{};
};

/// For data that a model is to be used on. Its columns are preferred, and its classes come first.
struct KnownLabels {
  std::string text_column, label_column;
  std::vector<std::string> classes;
  bool is_multi_label;
  std::string separator{};
};

/// CSV, TSV, JSON Lines, Parquet, or lines with `__label__` words. Labels that differ only in
/// letter case or Unicode form are one class. Every fault is an InputError with file and line.
LabelledTexts read_labelled_texts(const std::filesystem::path& path,
                                  const LabelledTextOptions& options = {},
                                  const std::optional<KnownLabels>& known = {});

/// Hands on texts to classify, as they are read: a column of a table (by the file's extension, or
/// if `column` is given), or else each line, without its `__label__` words.
void for_each_text(const std::filesystem::path& path, const std::optional<std::string>& column,
                   std::string_view usual_column,
                   const std::function<void(std::string_view)>& visit);

}  // namespace fg
