#include <format>

#include "fusegrad/dataset.h"
#include "fusegrad/error.h"
#include "io/files.h"

namespace fg {

Dataset open_dataset(const std::filesystem::path& path, const std::filesystem::path& labels,
                     const DatasetOptions& options) {
  std::error_code absent;
  if (is_directory(path, absent))
    throw InputError(std::format("{} is a folder; name a table or an IDX file", path.string()));
  const std::string start = magic_of(path);
  if (start.starts_with("\x1f\x8b") || start.starts_with(std::string_view("\0\0", 2)))
    return read_idx_dataset(path, labels, options);
  const std::unique_ptr<Table> table =
      open_table(path, options.label.value_or(options.schema ? options.schema->label_column : ""));
  if (!labels.empty())
    throw InputError(std::format(
        "{} is a table, so name its label column with --label; --labels is for IDX files",
        path.string()));
  return read_dataset(*table, options);
}

}  // namespace fg
