#pragma once

#include "backends/backend.h"

namespace fg {

/// Cuts the plan at each all-reduce, so that a backend sees only the kernels between two of those.
std::unique_ptr<Executable> build_in_stages(Backend& backend, const Plan& plan,
                                            const Arenas& arenas);

}  // namespace fg
