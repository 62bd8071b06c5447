// NVIDIA's cards. A launch replays one CUDA graph, in which only the kernels that share memory wait
// for each other.
#pragma once

#include "backends/backend.h"

namespace fg::cuda {

/// Describes the card, or the reason that there is none, without opening it.
DeviceInfo probe();
/// Throws InputError if there is no card, no driver or no NVRTC. With a `variant`, kernels are not
/// timed.
std::shared_ptr<Backend> open(const DeviceOptions& options, std::optional<int> variant = {});

}  // namespace fg::cuda
