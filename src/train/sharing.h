// How the ranks share a run. Alone, a process is the one rank of its own.
#pragma once

#include "fusegrad/ranks.h"
#include "fusegrad/training.h"

namespace fg {

inline bool is_first_rank() { return ranks().rank == 0; }
// These wait for all ranks.
inline bool on_any_rank(bool condition) { return largest_over_ranks(condition ? 1 : 0) != 0; }
inline int64_t of_first_rank(int64_t value) {
  return largest_over_ranks(is_first_rank() ? value : INT64_MIN);
}
/// Throws InputError on a rank whose value is not that of the first.
void require_shared(std::string_view what, const std::string& value);

/// This rank's rows of each array that has `rows` of them. The others are copied whole.
void take_own_rows(const std::vector<Array>& batch, int64_t rows, std::vector<Array>& own);

}  // namespace fg
