// Which columns of a table are features, and which is the label.
#pragma once

#include "fusegrad/dataset.h"

namespace fg {

struct ColumnRoles {
  std::vector<size_t> features;
  std::optional<size_t> label;
};

/// `header` is the location for messages; `first_row` tells words from numbers.
ColumnRoles choose_columns(const Table& table, const std::string& header,
                           std::span<const std::string_view> first_row,
                           const DatasetOptions& options);

/// Whether a column of this name only numbers the rows.
bool is_row_name(std::string_view column);
/// An empty cell, or one of the ways in which programs write that a value is absent.
bool is_missing(std::string_view cell);

}  // namespace fg
