#include "backends/webgpu/native/pipeline_cache.h"

#include "backends/side_by_side.h"

namespace fg::webgpu {
namespace {

void build(WGPUDevice device, Pipeline& pipeline) {
  const WGPUShaderSourceWGSL code{{nullptr, WGPUSType_ShaderSourceWGSL}, to_view(pipeline.source)};
  const WGPUShaderModuleDescriptor module_descriptor{&code.chain, {}};
  const Owned<WGPUShaderModule> module(api().DeviceCreateShaderModule(device, &module_descriptor));
  WGPUComputePipelineDescriptor descriptor{};
  descriptor.compute.module = module.get();
  descriptor.compute.entryPoint = to_view("main");
  pipeline.handle.reset(api().DeviceCreateComputePipeline(device, &descriptor));
}

}  // namespace

std::vector<std::shared_ptr<const Pipeline>> PipelineCache::get(
    Gpu& gpu, const std::vector<std::string>& sources) {
  gpu.check();
  std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
  std::vector<std::shared_ptr<const Pipeline>> pipelines;
  std::vector<Pipeline*> unbuilt;
  for (const std::string& source : sources) {
    std::shared_ptr<Pipeline> pipeline = known_[source].lock();
    if (!pipeline) {
      known_[source] = pipeline = std::make_shared<Pipeline>(Pipeline{source, nullptr});
      unbuilt.push_back(pipeline.get());
    }
    pipelines.push_back(std::move(pipeline));
  }

  side_by_side(
      unbuilt.size(), [&](size_t i) { return unbuilt[i]->source.size(); },
      [&](size_t i) { build(gpu.device(), *unbuilt[i]); });
  gpu.check();
  return pipelines;
}

}  // namespace fg::webgpu
