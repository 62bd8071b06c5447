#include "io/text_columns.h"

#include <algorithm>
#include <format>
#include <map>
#include <set>

#include "fusegrad/error.h"
#include "io/column_roles.h"
#include "io/tables.h"

namespace fg {

TextTable::TextTable(std::unique_ptr<Table> table, const LabelledTextOptions& options,
                     std::string_view usual_text, std::string_view usual_label, bool wants_labels)
    : table_(std::move(table)), header_(table_->location()), has_header_(table_->has_header()) {
  std::optional<size_t> text = options.text
                                   ? chosen_column(*table_, header_, *options.text, "--text")
                                   : named({usual_text, "text", "sentence", "utterance", "message",
                                            "content", "query", "review", "tweet", "comment"});
  if (wants_labels) {
    label_ = options.label ? chosen_column(*table_, header_, *options.label, "--label")
                           : named({usual_label, "label", "labels", "category", "intent", "class",
                                    "target", "sentiment", "topic", "tags", "tag"});
  }
  if (text == label_) (options.label && !options.text ? text : label_).reset();
  const bool has_known_name = (text && !options.text) || (label_ && !options.label);

  for (size_t bytes = 0; sample_.size() < 20'000 && bytes < 1 << 22;) {
    const std::span<const std::string_view> row = table_->next_row();
    if (row.empty()) break;
    sample_.push_back({table_->location(), {row.begin(), row.end()}});
    for (const std::string_view cell : row) bytes += cell.size() + 1;
  }
  if (sample_.empty() && wants_labels)
    throw InputError(std::format("{}: there are no rows under the header", header_));
  choose_columns(text, wants_labels);

  const std::vector<std::string>& first = table_->columns();
  const auto repeats_label = [&](const Row& row) {
    return label_ && equal_ignoring_case(trimmed(row.cells[*label_]), first[*label_]);
  };
  const bool is_named = options.text && table_->find(*options.text);
  if (has_header_ && !has_known_name && !is_named &&
      (std::ranges::count(first[text_], ' ') >= 4 || std::ranges::any_of(sample_, repeats_label))) {
    sample_.insert(sample_.begin(), {header_, first});
    has_header_ = false;
  }
}

std::optional<size_t> TextTable::named(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    if (const std::optional<size_t> column = name.empty() ? std::nullopt : table_->find(name))
      return column;
  }
  return std::nullopt;
}

TextTable::Profile TextTable::profile(size_t column) const {
  Profile profile;
  std::set<std::string_view> values;
  const auto rows = static_cast<double>(std::max<size_t>(sample_.size(), 1));
  for (const Row& row : sample_) {
    const std::string_view cell = *values.insert(row.cells[column]).first;
    // Scripts without spaces take some six bytes for a word.
    profile.words += (1 + static_cast<double>(std::ranges::count(cell, ' ')) +
                      static_cast<double>(std::ranges::count_if(
                          cell, [](unsigned char byte) { return byte >= 0xE0; })) /
                          2) /
                     rows;
    profile.is_numeric = profile.is_numeric && (cell.empty() || parse_number(cell));
  }
  profile.distinct = static_cast<double>(values.size()) / rows;
  return profile;
}

void TextTable::choose_columns(std::optional<size_t> text, bool wants_labels) {
  std::map<size_t, Profile> others;
  for (size_t column = 0; column < table_->columns().size() && (!text || (wants_labels && !label_));
       ++column) {
    if (column != text && column != label_ && !is_row_name(table_->columns()[column]))
      others[column] = profile(column);
  }
  const auto only = [&](const auto& fits) -> std::optional<size_t> {
    if (others.size() > 1 && std::ranges::count_if(others, fits) != 1) return std::nullopt;
    const auto found = others.size() == 1 ? others.begin() : std::ranges::find_if(others, fits);
    return found == others.end() ? std::nullopt : std::optional(others.extract(found).key());
  };
  if (!text)
    text = only([](const auto& entry) {
      return !entry.second.is_numeric && entry.second.words >= 2.5 && entry.second.distinct > 0.5;
    });
  if (!text && others.size() == 2) {
    // The labels repeat more than the texts do or, in a handful of rows, are shorter.
    const auto rank = [](const auto& entry) {
      return std::tuple(!entry.second.is_numeric, entry.second.distinct, entry.second.words);
    };
    const auto [low, high] = std::ranges::minmax_element(others, {}, rank);
    if (rank(*low) < rank(*high)) text = others.extract(high).key();
  }
  if (text && wants_labels && !label_)
    label_ = only([](const auto& entry) { return entry.second.distinct <= 0.5; });
  if (!text || (wants_labels && !label_)) {
    throw InputError(std::format("{}: which column holds the {}? Name one of {} with {}", header_,
                                 text ? "labels" : "texts", list_columns(*table_),
                                 text                      ? "--label"
                                 : wants_labels && !label_ ? "--text, and one with --label"
                                                           : "--text"));
  }
  text_ = *text;
}

void TextTable::for_each_row(const std::function<void(std::string_view, std::string_view)>& visit) {
  const auto visit_row = [&](const auto& cells, const auto& location) {
    try {
      visit(cells[text_], label_ ? trimmed(cells[*label_]) : "");
    } catch (const InputError&) {
      rethrow_at(location());
    }
  };
  for (const Row& row : sample_) visit_row(row.cells, [&] { return row.location; });
  for (auto row = table_->next_row(); !row.empty(); row = table_->next_row())
    visit_row(row, [&] { return table_->location(); });
}

}  // namespace fg
