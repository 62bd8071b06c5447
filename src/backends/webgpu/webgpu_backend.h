// Any GPU, through wgpu-native or, in WebAssembly, through the host. A launch is one submit: one
// compute pass, and a copy of the outputs.
#pragma once

#include "backends/backend.h"

namespace fg::webgpu {

/// Describes the adapter, or the reason that there is none, without opening it.
DeviceInfo probe();
/// Throws InputError if there is no adapter, or with `hardware_only` just a software one.
std::shared_ptr<Backend> open(const DeviceOptions& options, bool hardware_only);

}  // namespace fg::webgpu
