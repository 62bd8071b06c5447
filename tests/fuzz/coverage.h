// The branches that the readers take, as the compiler's `-fsanitize-coverage=trace-pc` reports
// them.
#pragma once

#include <cstdint>

namespace fg::fuzz {

/// Whether, since the last call, a branch was new, or was taken far more or less often than before.
bool found_new_branches();
int64_t branches_seen();

}  // namespace fg::fuzz
