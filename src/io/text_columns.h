// Which columns of a table hold the texts and the labels.
#pragma once

#include "fusegrad/labelled_texts.h"

namespace fg {

/// A table whose first rows have been looked at. A first line that seemed a header, but reads like
/// the other rows, counts as one of them.
class TextTable {
 public:
  TextTable(std::unique_ptr<Table> table, const LabelledTextOptions& options,
            std::string_view usual_text, std::string_view usual_label, bool wants_labels);

  /// The label is empty unless labels are wanted. An InputError from `visit` gets the row's place.
  void for_each_row(
      const std::function<void(std::string_view text, std::string_view label)>& visit);
  // Empty without a header.
  std::string text_name() const { return has_header_ ? table_->columns()[text_] : ""; }
  std::string label_name() const { return has_header_ && label_ ? table_->columns()[*label_] : ""; }

 private:
  struct Row {
    std::string location;
    std::vector<std::string> cells;
  };

  struct Profile {
    double words = 0;     // in a cell, on average
    double distinct = 0;  // the share of the cells
    bool is_numeric = true;
  };

  Profile profile(size_t column) const;
  std::optional<size_t> named(std::initializer_list<std::string_view> names) const;
  void choose_columns(std::optional<size_t> text, bool wants_labels);

  std::unique_ptr<Table> table_;
  std::string header_;
  std::vector<Row> sample_;
  size_t text_ = 0;
  std::optional<size_t> label_;
  bool has_header_;
};

}  // namespace fg
