#include "io/column_roles.h"

#include <algorithm>
#include <set>

#include "fusegrad/error.h"
#include "graph/format.h"
#include "io/tables.h"

namespace fg {
namespace {

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return equal_ignoring_case(text, word); });
}

bool is_number(std::string_view text) { return parse_number(text).has_value(); }

class ColumnChooser {
 public:
  ColumnChooser(const Table& table, const std::string& header)
      : table_(table), header_(header), columns_(table.columns()) {}

  ColumnRoles for_training(std::span<const std::string_view> first_row,
                           const DatasetOptions& options) const {
    std::vector<bool> is_feature(columns_.size());
    const Schema earlier = options.earlier.value_or(Schema());
    const std::set<std::string_view> kept(earlier.columns.begin(), earlier.columns.end());
    for (size_t column = 0; column < columns_.size(); ++column)
      is_feature[column] = kept.empty() || !options.ignored.empty()
                               ? !is_row_name(columns_[column])
                               : kept.contains(columns_[column]);
    for (const std::string& name : options.ignored) is_feature[named(name, "--ignore")] = false;
    ColumnRoles roles{{},
                      options.label   ? named(*options.label, "--label")
                      : !kept.empty() ? named(earlier.label_column, "the run to resume")
                                      : likely_label(first_row, is_feature)};
    for (size_t column = 0; column < columns_.size(); ++column) {
      if (is_feature[column] && column != roles.label) roles.features.push_back(column);
    }
    if (roles.features.empty())
      throw InputError(std::format(
          "{}: there is no column but the label; separate cells by commas, semicolons or tabs",
          header_));
    return roles;
  }

  /// By name where both the model and the table have names, and otherwise by position.
  ColumnRoles for_model(std::span<const std::string_view> first_row, const Schema& schema,
                        const DatasetOptions& options) const {
    const auto wanted = static_cast<size_t>(schema.shape.elements());
    // The columns of a table without a header are named by their numbers.
    const bool has_numbers =
        is_number(schema.label_column) && std::ranges::all_of(schema.columns, is_number);
    const bool has_names = !schema.columns.empty() && !has_numbers;
    if (has_numbers) require_sound_first_row(schema);
    ColumnRoles roles;
    if (has_names && table_.has_header()) {
      for (size_t i = 0; i < wanted; ++i) {
        const bool is_in_place = i < columns_.size() && columns_[i] == schema.columns[i];
        roles.features.push_back(is_in_place ? i : by_name(schema.columns[i], "the model needs"));
      }
      if (options.labelled)
        roles.label = options.label ? named(*options.label, "--label")
                                    : by_name(schema.label_column, "holds the labels");
    } else if (columns_.size() == wanted && !options.labelled) {
      while (roles.features.size() < wanted) roles.features.push_back(roles.features.size());
    } else if (columns_.size() > wanted && has_numbers && !options.label) {
      for (const std::string& number : schema.columns)
        roles.features.push_back(named(number, "the model"));
      if (options.labelled) roles.label = named(schema.label_column, "the model");
    } else if (columns_.size() > wanted) {
      roles = for_training(first_row, options);
    }
    if (roles.features.size() != wanted) {
      throw InputError(std::format("{}: there are {} columns, but the model takes {} numbers{}",
                                   header_, columns_.size(), wanted,
                                   options.labelled ? " and a label" : ""));
    }
    if (!options.labelled) roles.label.reset();
    return roles;
  }

 private:
  /// One bad cell makes a first row of numbers look like a header, though not like the model's.
  void require_sound_first_row(const Schema& schema) const {
    const auto word = std::ranges::find_if_not(columns_, is_number);
    if (word != columns_.end() && std::ranges::any_of(columns_, is_number) &&
        !std::ranges::all_of(
            schema.columns, [&](const std::string& name) { return table_.find(name).has_value(); }))
      throw InputError(std::format(
          "{}: '{:.40}' is not a number, and the row is no header; mend it", header_, *word));
  }

  size_t by_name(std::string_view name, std::string_view role) const {
    return column_by_name(table_, header_, name, role);
  }

  size_t named(std::string_view name, std::string_view option) const {
    return chosen_column(table_, header_, name, option);
  }

  size_t likely_label(std::span<const std::string_view> first_row,
                      const std::vector<bool>& is_candidate) const {
    for (const std::string_view name : {"label", "class", "target", "y"}) {
      const std::optional<size_t> column = table_.find(name);
      const bool is_coordinate = name == "y" && column != columns_.size() - 1 && table_.find("x");
      if (column && is_candidate[*column] && !is_coordinate) return *column;
    }
    std::vector<size_t> with_words;
    size_t last = columns_.size() - 1;
    for (size_t column = 0; column < columns_.size(); ++column) {
      if (!is_candidate[column]) continue;
      last = column;
      if (!is_missing(first_row[column]) && !parse_number(first_row[column]))
        with_words.push_back(column);
    }
    return with_words.size() == 1 ? with_words[0] : last;
  }

  const Table& table_;
  const std::string& header_;
  const std::vector<std::string>& columns_;
};

}  // namespace

bool is_row_name(std::string_view column) {
  return is_one_of(column, {"", "id", "Unnamed: 0", "__index_level_0__"});
}

bool is_missing(std::string_view cell) {
  return is_one_of(cell, {"", "NA", "N/A", "#N/A", "NaN", "null", "?"});
}

ColumnRoles choose_columns(const Table& table, const std::string& header,
                           std::span<const std::string_view> first_row,
                           const DatasetOptions& options) {
  const ColumnChooser chooser(table, header);
  return options.schema ? chooser.for_model(first_row, *options.schema, options)
                        : chooser.for_training(first_row, options);
}

}  // namespace fg
