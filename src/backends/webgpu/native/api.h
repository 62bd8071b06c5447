// wgpu-native, loaded at run time so that the program also starts where it is missing.
#pragma once

#include <wgpu.h>

#include <memory>
#include <string>
#include <string_view>

namespace fg::webgpu {

// clang-format off
#define FUSEGRAD_WGPU_FUNCTIONS(X) \
  X(AdapterGetInfo) X(AdapterGetLimits) X(AdapterHasFeature) X(AdapterInfoFreeMembers) \
  X(AdapterRelease) X(AdapterRequestDevice) X(BindGroupLayoutRelease) X(BindGroupRelease) \
  X(BufferGetConstMappedRange) X(BufferMapAsync) X(BufferRelease) X(BufferUnmap) \
  X(CommandBufferRelease) X(CommandEncoderBeginComputePass) X(CommandEncoderCopyBufferToBuffer) \
  X(CommandEncoderFinish) X(CommandEncoderRelease) X(CommandEncoderResolveQuerySet) \
  X(ComputePassEncoderDispatchWorkgroups) X(ComputePassEncoderEnd) X(ComputePassEncoderRelease) \
  X(ComputePassEncoderSetBindGroup) X(ComputePassEncoderSetPipeline) \
  X(ComputePipelineGetBindGroupLayout) X(ComputePipelineRelease) X(CreateInstance) \
  X(DeviceCreateBindGroup) X(DeviceCreateBuffer) X(DeviceCreateCommandEncoder) \
  X(DeviceCreateComputePipeline) X(DeviceCreateQuerySet) X(DeviceCreateShaderModule) \
  X(DeviceDestroy) X(DeviceGetLimits) X(DeviceGetQueue) X(DevicePoll) X(DeviceRelease) \
  X(InstanceRelease) X(InstanceRequestAdapter) X(QuerySetRelease) X(QueueGetTimestampPeriod) \
  X(QueueRelease) X(QueueSubmitForIndex) X(QueueWriteBuffer) X(ShaderModuleRelease)
// clang-format on

struct Api {
#define FUSEGRAD_DECLARE(name) decltype(&wgpu##name) name;  // NOLINT(bugprone-macro-parentheses)
  FUSEGRAD_WGPU_FUNCTIONS(FUSEGRAD_DECLARE)
#undef FUSEGRAD_DECLARE
};

/// Throws InputError, with the reason, if the library cannot be loaded.
const Api& api();

struct Release {
  void operator()(WGPUAdapter object) const { api().AdapterRelease(object); }
  void operator()(WGPUBindGroup object) const { api().BindGroupRelease(object); }
  void operator()(WGPUBindGroupLayout object) const { api().BindGroupLayoutRelease(object); }
  void operator()(WGPUBuffer object) const { api().BufferRelease(object); }
  void operator()(WGPUCommandBuffer object) const { api().CommandBufferRelease(object); }
  void operator()(WGPUCommandEncoder object) const { api().CommandEncoderRelease(object); }
  void operator()(WGPUComputePassEncoder object) const { api().ComputePassEncoderRelease(object); }
  void operator()(WGPUComputePipeline object) const { api().ComputePipelineRelease(object); }
  void operator()(WGPUDevice object) const { api().DeviceRelease(object); }
  void operator()(WGPUInstance object) const { api().InstanceRelease(object); }
  void operator()(WGPUQuerySet object) const { api().QuerySetRelease(object); }
  void operator()(WGPUQueue object) const { api().QueueRelease(object); }
  void operator()(WGPUShaderModule object) const { api().ShaderModuleRelease(object); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

inline WGPUStringView to_view(std::string_view text) { return {text.data(), text.size()}; }

inline std::string to_string(WGPUStringView text) {
  if (!text.data) return "";
  return text.length == WGPU_STRLEN ? std::string(text.data) : std::string(text.data, text.length);
}

}  // namespace fg::webgpu
