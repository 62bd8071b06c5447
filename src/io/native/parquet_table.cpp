// Parquet files as tables, through DuckDB.
#include <format>

#include "io/native/duckdb_api.h"
#include "io/tables.h"
#include "shared_library.h"

namespace fg {
namespace {

duckdb::Api load_duckdb() {
  const SharedLibrary library(FUSEGRAD_DUCKDB_LIBRARY, "DuckDB, which reads Parquet,");
  const auto load = [&](auto& function, const std::string& name) {
    library.load(function, "duckdb_" + name);
  };
  duckdb::Api api{};
  load(api.open, "open");
  load(api.close, "close");
  load(api.connect, "connect");
  load(api.disconnect, "disconnect");
  load(api.query, "query");
  load(api.prepare, "prepare");
  load(api.prepare_error, "prepare_error");
  load(api.destroy_prepare, "destroy_prepare");
  load(api.execute_prepared_streaming, "execute_prepared_streaming");
  load(api.result_error, "result_error");
  load(api.destroy_result, "destroy_result");
  load(api.column_count, "column_count");
  load(api.column_name, "column_name");
  load(api.fetch_chunk, "fetch_chunk");
  load(api.destroy_data_chunk, "destroy_data_chunk");
  load(api.data_chunk_get_size, "data_chunk_get_size");
  load(api.data_chunk_get_vector, "data_chunk_get_vector");
  load(api.vector_get_data, "vector_get_data");
  return api;
}

/// As an SQL string that names this one local file, and not a pattern or an address.
std::string file_literal(const std::filesystem::path& path) {
  std::string literal = "'";
  for (const char letter : absolute(path).string()) {
    const bool is_wildcard = letter == '*' || letter == '?' || letter == '[';
    literal +=
        is_wildcard ? std::format("[{}]", letter) : std::string(letter == '\'' ? 2 : 1, letter);
  }
  return literal + "'";
}

/// Owns what DuckDB hands out. Its functions for freeing accept what was never filled.
struct DuckSession {
  DuckSession() = default;
  DuckSession(const DuckSession&) = delete;
  DuckSession& operator=(const DuckSession&) = delete;
  ~DuckSession() {
    api.destroy_data_chunk(&chunk);
    api.destroy_result(&result);
    api.destroy_prepare(&statement);
    api.disconnect(&connection);
    api.close(&database);
  }

  const duckdb::Api api = load_duckdb();
  duckdb::Handle database = nullptr;
  duckdb::Handle connection = nullptr;
  duckdb::Handle statement = nullptr;
  duckdb::Handle chunk = nullptr;
  duckdb::Result result{};
};

class ParquetTable final : public Table {
 public:
  explicit ParquetTable(const std::filesystem::path& path) : name_(path.string()) {
    const duckdb::Api& api = duck_.api;
    // One thread: closing in mid-file frees the connection under DuckDB's workers, which can hang.
    if (api.open(nullptr, &duck_.database) != 0 ||
        api.connect(duck_.database, &duck_.connection) != 0 ||
        api.query(
            duck_.connection,
            "SET threads = 1; SET autoinstall_known_extensions = false; SET temp_directory = ''",
            nullptr) != 0)
      throw Error("DuckDB cannot start");
    const std::string query = std::format(
        "SELECT coalesce(CASE WHEN typeof(COLUMNS(*)) LIKE '%]' THEN to_json(COLUMNS(*))::VARCHAR "
        "ELSE COLUMNS(*)::VARCHAR END, '') FROM read_parquet({}, hive_partitioning = false)",
        file_literal(path));
    api.prepare(duck_.connection, query.c_str(), &duck_.statement);
    require_no_error(api.prepare_error(duck_.statement));
    api.execute_prepared_streaming(duck_.statement, &duck_.result);
    require_no_error(api.result_error(&duck_.result));
    require_few_columns(name_, api.column_count(&duck_.result));
    while (columns_.size() < api.column_count(&duck_.result))
      columns_.emplace_back(api.column_name(&duck_.result, columns_.size()));
    vectors_.resize(columns_.size());
    cells_.resize(columns_.size());
  }

  std::span<const std::string_view> next_row() override {
    const duckdb::Api& api = duck_.api;
    for (; in_chunk_ == chunk_rows_; in_chunk_ = 0) {
      if (has_ended_) return {};
      api.destroy_data_chunk(&duck_.chunk);
      duck_.chunk = api.fetch_chunk(duck_.result);
      require_no_error(api.result_error(&duck_.result));
      has_ended_ = duck_.chunk == nullptr;
      if (has_ended_) return {};
      chunk_rows_ = api.data_chunk_get_size(duck_.chunk);
      for (size_t column = 0; column < vectors_.size(); ++column)
        vectors_[column] = api.vector_get_data(api.data_chunk_get_vector(duck_.chunk, column));
    }
    for (size_t column = 0; column < cells_.size(); ++column)
      cells_[column] = vectors_[column][in_chunk_].view();
    ++in_chunk_;
    ++row_;
    return cells_;
  }

  std::string location() const override {
    return row_ == 0 ? name_ : std::format("{}: row {}", name_, row_);
  }

 private:
  void require_no_error(const char* error) const {
    if (!error) return;
    const std::string_view reason = error;
    throw InputError(std::format("{}: it cannot be read as Parquet: {}", name_,
                                 reason.substr(0, reason.find('\n'))));
  }

  std::string name_;
  DuckSession duck_;
  std::vector<const duckdb::String*> vectors_;
  std::vector<std::string_view> cells_;
  uint64_t chunk_rows_ = 0;
  uint64_t in_chunk_ = 0;
  uint64_t row_ = 0;
  bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<Table> open_parquet(const std::filesystem::path& path) {
  return std::make_unique<ParquetTable>(path);
}

}  // namespace fg
