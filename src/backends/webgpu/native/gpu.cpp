#include "backends/webgpu/native/gpu.h"

#include <utility>

#include "backends/backend.h"
#include "fusegrad/error.h"
#include "graph/format.h"

namespace fg::webgpu {
namespace {

/// wgpu-native answers a request before the call returns.
template <class Handle>
struct Answer {
  Handle handle = nullptr;
  std::string message;

  template <class Status>
  static void receive(Status, Handle handle, WGPUStringView message, void* answer, void*) {
    *static_cast<Answer*>(answer) = {handle, to_string(message)};
  }
};

std::string_view backend_name(WGPUBackendType type) {
  if (type == WGPUBackendType_Vulkan) return "Vulkan";
  return type == WGPUBackendType_Metal ? "Metal" : "Direct3D";
}

}  // namespace

Adapter::Adapter() {
  WGPUInstanceExtras extras{};
  extras.chain.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras);
  extras.backends = WGPUInstanceBackend_Primary;
  extras.flags = WGPUInstanceFlag_DiscardHalLabels;
  WGPUInstanceDescriptor descriptor{};
  descriptor.nextInChain = &extras.chain;
  instance.reset(api().CreateInstance(&descriptor));

  WGPURequestAdapterOptions options{};
  options.powerPreference = WGPUPowerPreference_HighPerformance;
  Answer<WGPUAdapter> answer;
  api().InstanceRequestAdapter(
      instance.get(), &options,
      {nullptr, WGPUCallbackMode_AllowSpontaneous, Answer<WGPUAdapter>::receive, &answer, nullptr});
  if (!answer.handle)
    throw InputError("no GPU with a Vulkan, Metal or Direct3D 12 driver was found");
  handle.reset(answer.handle);

  WGPUAdapterInfo about{};
  api().AdapterGetInfo(handle.get(), &about);
  type = about.adapterType;
  const bool is_software = type == WGPUAdapterType_CPU;
  info = {"webgpu",
          std::format("{}, {}{}", to_string(about.device), backend_name(about.backendType),
                      is_software ? ", software" : ""),
          true, !is_software};
  api().AdapterInfoFreeMembers(about);
}

Gpu::Gpu(Adapter adapter, bool portable_limits)
    : adapter_(std::move(adapter)),
      has_timestamps_(
          api().AdapterHasFeature(adapter_.handle.get(), WGPUFeatureName_TimestampQuery) != 0) {
  WGPULimits best{};
  api().AdapterGetLimits(adapter_.handle.get(), &best);
  constexpr WGPUFeatureName timestamps = WGPUFeatureName_TimestampQuery;
  WGPUDeviceDescriptor descriptor{};
  descriptor.requiredLimits = portable_limits ? nullptr : &best;
  descriptor.requiredFeatures = &timestamps;
  descriptor.requiredFeatureCount = has_timestamps_ ? 1 : 0;
  descriptor.deviceLostCallbackInfo = {
      nullptr, WGPUCallbackMode_AllowSpontaneous,
      [](const WGPUDevice*, WGPUDeviceLostReason, WGPUStringView message, void* self, void*) {
        static_cast<Gpu*>(self)->note_loss(to_string(message));
      },
      this, nullptr};
  descriptor.uncapturedErrorCallbackInfo = {
      nullptr,
      [](const WGPUDevice*, WGPUErrorType type, WGPUStringView message, void* self, void*) {
        static_cast<Gpu*>(self)->note_error(type, to_string(message));
      },
      this, nullptr};

  Answer<WGPUDevice> answer;
  api().AdapterRequestDevice(
      adapter_.handle.get(), &descriptor,
      {nullptr, WGPUCallbackMode_AllowSpontaneous, Answer<WGPUDevice>::receive, &answer, nullptr});
  if (!answer.handle)
    throw InputError(
        std::format("{} cannot be opened: {}", adapter_.info.description, answer.message));
  device_.reset(answer.handle);
  queue_.reset(api().DeviceGetQueue(device()));
  api().DeviceGetLimits(device(), &limits_);
}

// NOLINTNEXTLINE(bugprone-exception-escape): api() throws only while it is not loaded
Gpu::~Gpu() {
  if (!loss_) api().DevicePoll(device(), 1, nullptr);
}

void Gpu::note_error(WGPUErrorType type, const std::string& message) {
  const std::scoped_lock lock(faults_);
  if (error_) return;  // later errors only follow from the first
  if (type == WGPUErrorType_OutOfMemory) {
    error_ = std::make_exception_ptr(LimitError(out_of_memory));
  } else {
    error_ = std::make_exception_ptr(DeviceError("WebGPU: " + message));
  }
}

void Gpu::note_loss(const std::string& message) {
  const std::scoped_lock lock(faults_);
  if (!loss_) loss_ = std::make_exception_ptr(DeviceLost("the GPU was lost: " + message));
}

void Gpu::check() {
  const std::scoped_lock lock(faults_);
  if (loss_) std::rethrow_exception(loss_);
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void Gpu::destroy() {
  if (loss_) return;
  api().DevicePoll(device(), 1, nullptr);
  note_loss("it was destroyed");
  api().DeviceDestroy(device());
}

Owned<WGPUBuffer> Gpu::create_buffer(uint64_t bytes, WGPUBufferUsage usage) {
  check();
  WGPUBufferDescriptor descriptor{};
  descriptor.usage = usage;
  descriptor.size = std::max<uint64_t>((bytes + 15) / 16 * 16, 16);  // whole vectors
  Owned<WGPUBuffer> buffer(api().DeviceCreateBuffer(device(), &descriptor));
  check();
  return buffer;
}

void Gpu::write(WGPUBuffer buffer, uint64_t offset, std::span<const std::byte> bytes) {
  check();
  if (!bytes.empty()) api().QueueWriteBuffer(queue(), buffer, offset, bytes.data(), bytes.size());
}

Owned<WGPUCommandEncoder> Gpu::begin() {
  check();
  return Owned<WGPUCommandEncoder>(api().DeviceCreateCommandEncoder(device(), nullptr));
}

WGPUSubmissionIndex Gpu::submit(const Owned<WGPUCommandEncoder>& commands) {
  // A caller that never reads would otherwise queue work, and its uploads, without end.
  WGPUSubmissionIndex& oldest = in_flight_.at(submissions_++ % in_flight_.size());
  if (oldest != 0) poll(&oldest);
  const Owned<WGPUCommandBuffer> finished(api().CommandEncoderFinish(commands.get(), nullptr));
  check();
  WGPUCommandBuffer buffer = finished.get();
  return oldest = api().QueueSubmitForIndex(queue(), 1, &buffer);
}

void Gpu::poll(const WGPUSubmissionIndex* until) {
  check();
  api().DevicePoll(device(), until ? 1 : 0, until);
  check();
}

}  // namespace fg::webgpu
