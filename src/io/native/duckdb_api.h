// The few functions of DuckDB's stable C interface that reading Parquet takes. conda-forge has the
// current library, but not its header.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace fg::duckdb {

using Handle = void*;

/// Opaque, but allocated by the caller.
struct Result {
  std::array<uint64_t, 6> words;
};

/// A VARCHAR in a vector. Up to twelve bytes lie in place.
struct String {
  uint32_t length;
  std::array<char, 4> start;
  const char* pointer;

  std::string_view view() const { return {length <= 12 ? start.data() : pointer, length}; }
};

/// Those that return an int return 0 for success.
struct Api {
  int (*open)(const char* path, Handle* database);
  void (*close)(Handle* database);
  int (*connect)(Handle database, Handle* connection);
  void (*disconnect)(Handle* connection);
  int (*query)(Handle connection, const char* sql, Result* result);
  int (*prepare)(Handle connection, const char* sql, Handle* statement);
  const char* (*prepare_error)(Handle statement);
  void (*destroy_prepare)(Handle* statement);
  int (*execute_prepared_streaming)(Handle statement, Result* result);
  const char* (*result_error)(Result* result);
  void (*destroy_result)(Result* result);
  uint64_t (*column_count)(Result* result);
  const char* (*column_name)(Result* result, uint64_t column);
  Handle (*fetch_chunk)(Result result);
  void (*destroy_data_chunk)(Handle* chunk);
  uint64_t (*data_chunk_get_size)(Handle chunk);
  Handle (*data_chunk_get_vector)(Handle chunk, uint64_t column);
  const String* (*vector_get_data)(Handle vector);
};

}  // namespace fg::duckdb
