// A page is always alone.
#include "fusegrad/ranks.h"

#include "ranks/mpi.h"
#include "runtime/stages.h"

namespace fg {

const Ranks& ranks() {
  static constexpr Ranks alone;
  return alone;
}

int64_t largest_over_ranks(int64_t value) { return value; }

void sum_through_mpi(std::span<const float>, std::span<float>) {}

std::unique_ptr<Executable> build_in_stages(Backend& backend, const Plan& plan,
                                            const Arenas& arenas) {
  return backend.build(plan, arenas);
}

}  // namespace fg
