// What is the same whoever makes the WebGPU calls: from an adapter's limits to a target, and from a
// Plan to a list of dispatches.
#pragma once

#include "backends/backend.h"
#include "shaders/shader.h"

namespace fg::webgpu {

/// WebGPU does not tell a GPU's size, so it is guessed from its kind.
enum class AdapterKind : uint8_t { software, integrated, discrete };

/// The description of an adapter that has been opened with these options.
DeviceInfo as_opened(DeviceInfo adapter, const DeviceOptions& options);

struct Capabilities {
  /// `limit` gives one of WebGPU's limits, by its name.
  Capabilities(AdapterKind kind, Precision precision,
               const std::function<int64_t(const std::string& name)>& limit);

  shaders::GpuLimits shader_limits{};
  Target target;
  int64_t uniform_alignment;  // in words
};

/// Its binding 0 is a range of the launch data. Each arena is bound once and whole after that, so
/// writable bindings never overlap.
struct Dispatch {
  std::string name;
  std::string source;
  int64_t launch_offset, launch_bytes;
  std::vector<int> arenas;
  uint32_t width, height;
};

struct Dispatches {
  Dispatches(const Plan& plan, const Capabilities& capabilities);

  std::vector<std::string> names() const;
  std::vector<std::string> distinct_sources() const;

  std::vector<Dispatch> list;
  std::vector<uint32_t> launch_data;
};

}  // namespace fg::webgpu
