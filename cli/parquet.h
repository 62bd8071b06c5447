// Parquet files as tables.
#pragma once

#include "fusegrad/table.h"

namespace cli {

/// Loads DuckDB, which nothing else needs.
std::unique_ptr<fg::Table> open_parquet(const std::filesystem::path& path);

}  // namespace cli
