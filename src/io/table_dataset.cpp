#include <cmath>
#include <format>

#include "fusegrad/error.h"
#include "io/class_names.h"
#include "io/column_roles.h"

namespace fg {
namespace {

/// Reads number cells. "1,234" may be a fraction or a thousand, so the rest of the table has to
/// tell.
class NumberCells {
 public:
  explicit NumberCells(const Table& table) : table_(table) {}

  float read(std::string_view cell, size_t column) {
    const std::optional<double> number = parse_number(cell);
    if (!number && is_missing(cell))
      table_.refuse(column, "the value is missing; fill it in, or drop the row");
    if (!number)
      table_.refuse(
          column,
          std::format("'{:.40}' is not a number; mend it, or leave the column out with --ignore",
                      cell));
    if (!std::isfinite(static_cast<float>(*number)))
      table_.refuse(column, std::format("{:.40} is too large", cell));
    if (const size_t mark = cell.find_first_of(".,"); mark != std::string_view::npos)
      note_mark(cell, mark, column);
    return static_cast<float>(*number);
  }

  void finish() const {
    if (doubt_.empty() || has_decimal_comma_) return;
    throw InputError(
        doubt_ +
        " may mark decimals or thousands; save it with decimal points and no thousands separators");
  }

 private:
  void note_mark(std::string_view cell, size_t mark, size_t column) {
    if (mark_ != 0 && mark_ != cell[mark])
      table_.refuse(column, std::format("'{:.40}' has a '{}', but earlier numbers have a '{}'; "
                                        "save it without thousands separators",
                                        cell, cell[mark], mark_));
    mark_ = cell[mark];
    if (mark_ == '.' || has_decimal_comma_) return;
    const size_t first_digit = cell.find_first_of("0123456789");
    has_decimal_comma_ =
        cell.size() != mark + 4 || mark > first_digit + 3 || cell[first_digit] == '0';
    if (doubt_.empty())
      doubt_ = std::format("{}: the comma in '{:.40}'", table_.location(column), cell);
  }

  const Table& table_;
  char mark_ = 0;
  bool has_decimal_comma_ = false;
  std::string doubt_;
};

Schema schema_of(const Table& table, const ColumnRoles& roles) {
  Schema schema{.shape = {std::ssize(roles.features)},
                .label_column = table.columns()[roles.label.value()]};
  for (const size_t column : roles.features) schema.columns.push_back(table.columns()[column]);
  return schema;
}

float class_of(const Table& table, std::string_view cell, size_t column, ClassNames& classes) {
  try {
    if (is_missing(cell)) throw InputError("the label is missing; fill it in, or drop the row");
    return static_cast<float>(classes.number_of(cell));
  } catch (const InputError& fault) {
    table.refuse(column, fault.what());
  }
}

}  // namespace

Dataset read_dataset(Table& table, const DatasetOptions& options) {
  const std::string header = table.location();
  std::span<const std::string_view> row = table.next_row();
  if (row.empty()) throw InputError(std::format("{}: there are no rows under the header", header));
  const ColumnRoles roles = choose_columns(table, header, row, options);
  const bool fits_number = options.fits_number();

  Dataset dataset{options.schema ? *options.schema : schema_of(table, roles), {}, {}};
  NumberCells numbers(table);
  ClassNames classes(options.schema);
  for (; !row.empty(); row = table.next_row()) {
    for (const size_t column : roles.features)
      dataset.features.push_back(numbers.read(trimmed(row[column]), column));
    if (std::ssize(dataset.features) > most_dataset_values)
      throw LimitError(std::format("{}: there are more than the limit of {} numbers",
                                   table.location(), most_dataset_values));
    if (const std::optional<size_t> label = roles.label) {
      dataset.targets.push_back(fits_number
                                    ? numbers.read(trimmed(row[*label]), *label)
                                    : class_of(table, trimmed(row[*label]), *label, classes));
    }
  }
  numbers.finish();
  try {
    if (!fits_number) classes.finish(dataset);
  } catch (const InputError&) {
    rethrow_at(std::format("{}: column '{}'", header, dataset.schema.label_column));
  }
  return dataset;
}

}  // namespace fg
