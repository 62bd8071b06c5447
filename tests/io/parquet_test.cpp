#include <gtest/gtest.h>

#include <chrono>
#include <filesystem>
#include <thread>

#include "io/tables.h"

namespace fg::test {
namespace {

// A worker that outlives a table closed in mid-file hangs the process, but only now and then.
TEST(Parquet, IsReadWithoutBackgroundThreads) {
  const auto threads = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  const auto before = threads();
  const auto table = open_parquet("tests/references/clean.parquet");
  EXPECT_EQ(table->next_row().size(), 3U);
  // A thread that has been joined may stay listed for a moment.
  for (int wait = 0; wait < 500 && threads() > before; ++wait)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT_LE(threads(), before);
}

}  // namespace
}  // namespace fg::test
