#include "fusegrad/labelled_texts.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "fusegrad/error.h"
#include "fusegrad/text_features.h"
#include "graph/format.h"
#include "io/class_names.h"
#include "io/json.h"
#include "io/tables.h"
#include "io/text_columns.h"
#include "io/utf8.h"

namespace fg {
namespace {

constexpr std::string_view label_mark = "__label__";

/// Gives the line without its labels.
std::string take_labels(std::string_view line, std::vector<std::string>& labels) {
  std::string text;
  for (size_t at = 0; (at = line.find(label_mark)) != std::string_view::npos;) {
    const size_t end = std::min(line.find_first_of(" \t", at), line.size());
    const bool starts_word = at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t';
    if (starts_word) labels.emplace_back(line.substr(0, end).substr(at + label_mark.size()));
    text += line.substr(0, starts_word ? at : end);
    line.remove_prefix(end);
  }
  return text.append(line);
}

/// A list as JSON or as Python or NumPy prints it, or else the cell in its parts.
std::vector<std::string> labels_in(std::string_view cell, std::string_view separator) {
  std::vector<std::string> labels;
  const bool is_list = cell.starts_with('[') && cell.ends_with(']');
  if (is_list && Json::accept(cell)) {
    for (const Json& item : parse_json(cell))
      labels.push_back(item.is_string() ? item.get<std::string>() : item.dump());
  } else if (is_list && cell.find_first_of("'\"") == 1) {
    for (size_t at = 1; at != std::string_view::npos;) {
      const size_t end = std::min(cell.find(cell[at], at + 1), cell.size() - 1);
      labels.emplace_back(cell.substr(at + 1, end - at - 1));
      at = cell.find_first_of("'\"", end + 1);
    }
  } else if (separator.empty()) {
    labels.emplace_back(cell);
  } else {
    for (const auto part : std::views::split(cell, separator))
      labels.emplace_back(trimmed({part.begin(), part.end()}));
  }
  std::erase(labels, "");
  return labels;
}

/// Each distinct cell of labels is read once, when all are known.
class LabelCells {
 public:
  void add(std::string_view text, std::string_view cell) {
    if (cell.empty() && !trimmed(text).empty() && !may_be_empty)
      throw InputError("the label is missing; fill it in, or drop the row");
    if (cell.empty() && trimmed(text).empty()) return;
    bytes_ += std::ssize(data.texts.emplace_back(first_bytes(text, most_classified_bytes))) + 64;
    if (bytes_ > most_labelled_bytes)
      throw LimitError(std::format("there is more than the limit of {} of text",
                                   format_bytes(most_labelled_bytes)));
    auto known = rows_.find(cell);
    if (known == rows_.end()) known = rows_.emplace(cell, std::vector<size_t>()).first;
    known->second.push_back(data.texts.size() - 1);
  }

  LabelledTexts finish(const std::optional<std::string>& given_separator,
                       const std::optional<KnownLabels>& known) && {
    const std::vector<std::string> known_classes =
        known ? known->classes : std::vector<std::string>();
    data.separator = given_separator.value_or(known ? known->separator : "");
    const bool is_settled =
        given_separator || !data.separator.empty() || (known && !known->is_multi_label);
    const std::string separator = is_settled ? data.separator : likely_separator(known_classes);
    ClassNames classes(known_classes, false);
    data.labels.resize(data.texts.size());
    for (const auto& [cell, rows] : rows_) {
      for (const std::string& label : labels_in(cell, separator)) {
        for (const size_t row : rows) data.labels[row].push_back(classes.number_of(label));
      }
    }
    const auto [names, positions] = classes.sorted();
    data.classes = names;
    for (std::vector<int32_t>& labels : data.labels) {
      for (int32_t& label : labels) label = positions[label];
      std::ranges::sort(labels);
      labels.erase(std::ranges::unique(labels).begin(), labels.end());
    }
    return std::move(data);
  }

  LabelledTexts data;
  bool may_be_empty = false;

 private:
  std::string likely_separator(const std::vector<std::string>& known_classes) const {
    const std::set<std::string> known(known_classes.begin(), known_classes.end());
    for (const char* separator : {"|", ";", ","}) {
      int64_t lead = 0;  // of the parts that also occur alone, over those that do not
      for (const auto& [cell, rows] : rows_) {
        if (cell.find(separator) == std::string::npos || cell.starts_with('[')) continue;
        for (const std::string& part : labels_in(cell, separator))
          lead += rows_.contains(part) || known.contains(part) ? 1 : -1;
      }
      if (lead > 0) return separator;
    }
    return "";
  }

  std::map<std::string, std::vector<size_t>, std::less<>> rows_;
  int64_t bytes_ = 0;
};

void read_fasttext(LineReader lines, const std::string& name, LabelCells& cells) {
  while (const std::optional<std::string_view> line = lines.next()) {
    std::vector<std::string> labels;
    const std::string text = take_labels(*line, labels);
    try {
      cells.add(trimmed(text), labels.empty() ? "" : Json(labels).dump());
    } catch (const InputError&) {
      rethrow_at(std::format("{}:{}", name, lines.number()));
    }
  }
}

bool has_label_word(std::string_view start) {
  std::vector<std::string> labels;
  int lines = 0;
  for (const auto line : std::views::split(trimmed(start), '\n')) {
    if (++lines > 3) break;
    take_labels({line.begin(), line.end()}, labels);
  }
  return !labels.empty() && !trimmed(start).starts_with('{');
}

}  // namespace

void LabelledTexts::add(std::string text, const std::vector<std::string>& names) {
  texts.push_back(std::move(text));
  std::vector<int32_t>& own = labels.emplace_back();
  for (const std::string& name : names) {
    own.push_back(static_cast<int32_t>(std::ranges::find(classes, name) - classes.begin()));
    if (own.back() == std::ssize(classes)) classes.push_back(name);
  }
}

bool LabelledTexts::is_multi_label() const {
  return std::ranges::any_of(labels,
                             [](const std::vector<int32_t>& own) { return own.size() != 1; });
}

LabelledTexts read_labelled_texts(const std::filesystem::path& path,
                                  const LabelledTextOptions& options,
                                  const std::optional<KnownLabels>& known) {
  LabelCells cells;
  cells.may_be_empty = !options.separator.value_or("").empty() || (known && known->is_multi_label);
  std::unique_ptr<Table> table = open_binary_table(path);
  if (!table) {
    TextReader reader(path);
    std::string start;
    reader.append_to(start);
    if (!options.text && !options.label && has_label_word(start)) {
      read_fasttext({std::move(start), std::move(reader)}, path.string(), cells);
    } else {
      table =
          open_text_table(std::move(start), std::move(reader),
                          options.text.value_or(
                              known && !known->text_column.empty() ? known->text_column : "text"));
    }
  }
  if (table) {
    TextTable rows(std::move(table), options, known ? known->text_column : "",
                   known ? known->label_column : "", true);
    std::tie(cells.data.text_column, cells.data.label_column) =
        std::pair(rows.text_name(), rows.label_name());
    rows.for_each_row(
        [&](std::string_view text, std::string_view label) { cells.add(text, label); });
  }
  try {
    return std::move(cells).finish(options.separator, known);
  } catch (const InputError&) {
    rethrow_at(path.string());
  }
}

void for_each_text(const std::filesystem::path& path, const std::optional<std::string>& column,
                   std::string_view usual_column,
                   const std::function<void(std::string_view)>& visit) {
  if (column || has_table_extension(path) || path.extension() == ".json") {
    const std::string known =
        column.value_or(usual_column.empty() ? "text" : std::string(usual_column));
    return TextTable(open_table(path, known), {column}, usual_column, "", false)
        .for_each_row([&](std::string_view text, std::string_view) { visit(text); });
  }
  LineReader lines("", TextReader(path));
  std::vector<std::string> labels;
  for (std::optional<std::string_view> line; (line = lines.next()); labels.clear())
    visit(take_labels(*line, labels));
}

}  // namespace fg
