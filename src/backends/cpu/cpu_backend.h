// The CPU as a device. A launch runs at once, on the calling thread and the pool's.
#pragma once

#include "backends/backend.h"

namespace fg::cpu {

std::shared_ptr<Backend> open(const DeviceOptions& options);

}  // namespace fg::cpu
