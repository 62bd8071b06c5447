#include "backends/webgpu/dispatches.h"

#include <set>

#include "graph/integers.h"

namespace fg::webgpu {

DeviceInfo as_opened(DeviceInfo adapter, const DeviceOptions& options) {
  if (options.precision != Precision::f16) return adapter;
  adapter.description += ", f16";
  adapter.precision = Precision::f16;
  return adapter;
}

Capabilities::Capabilities(AdapterKind kind, Precision precision,
                           const std::function<int64_t(const std::string& name)>& limit)
    : uniform_alignment(limit("minUniformBufferOffsetAlignment") / element_bytes) {
  const int64_t units = kind == AdapterKind::discrete   ? 132
                        : kind == AdapterKind::software ? 4
                                                        : 24;
  shader_limits = {
      limit("maxComputeWorkgroupStorageSize"),
      std::min(limit("maxComputeInvocationsPerWorkgroup"), limit("maxComputeWorkgroupSizeX")),
      limit("maxStorageBuffersPerShaderStage"), units};
  target = gpu_target(units);
  target.arena_bytes =
      std::min({limit("maxStorageBufferBindingSize"), limit("maxBufferSize"), target.arena_bytes}) /
      64 * 64;
  target.kernel_arenas = shader_limits.bindings;
  target.typed_arenas = true;
  target.mixes_precision = precision == Precision::f16;
}

Dispatches::Dispatches(const Plan& plan, const Capabilities& capabilities) {
  for (const Plan::Group& group : plan.groups) {
    for (shaders::Shader& shader : shaders::generate(plan.kernels_of(group), plan,
                                                     capabilities.shader_limits, shaders::wgsl())) {
      const int64_t width = shaders::grid_width(shader.workgroups);
      list.push_back({shader.name,
                      std::move(shader.source),
                      count(launch_data) * element_bytes,
                      round_up(count(shader.launch_words), 4) * element_bytes,
                      {},
                      static_cast<uint32_t>(width),
                      static_cast<uint32_t>(ceil_div(shader.workgroups, width))});
      for (const shaders::Binding& binding : shader.bindings)
        list.back().arenas.push_back(binding.arena);
      launch_data.insert(launch_data.end(), shader.launch_words.begin(), shader.launch_words.end());
      launch_data.resize(round_up(count(launch_data), capabilities.uniform_alignment));
    }
  }
}

std::vector<std::string> Dispatches::names() const {
  std::vector<std::string> names(list.size());
  std::ranges::transform(list, names.begin(), &Dispatch::name);
  return names;
}

std::vector<std::string> Dispatches::distinct_sources() const {
  std::vector<std::string> sources;
  std::set<std::string_view> seen;
  for (const Dispatch& dispatch : list) {
    if (seen.insert(dispatch.source).second) sources.push_back(dispatch.source);
  }
  return sources;
}

}  // namespace fg::webgpu
