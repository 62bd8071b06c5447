// An open WebGPU device: its limits, its queue and its faults.
#pragma once

#include <array>
#include <mutex>
#include <span>

#include "backends/webgpu/native/api.h"
#include "fusegrad/device.h"

namespace fg::webgpu {

/// The best adapter there is. Choosing one is much quicker than opening it.
struct Adapter {
  /// Throws InputError, with the reason, if there is none.
  Adapter();

  Owned<WGPUInstance> instance;
  Owned<WGPUAdapter> handle;
  DeviceInfo info;
  WGPUAdapterType type;
};

class Gpu {
 public:
  Gpu(Adapter adapter, bool portable_limits);
  ~Gpu();
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  const Adapter& adapter() const { return adapter_; }
  WGPUDevice device() const { return device_.get(); }
  WGPUQueue queue() const { return queue_.get(); }
  const WGPULimits& limits() const { return limits_; }
  bool has_timestamps() const { return has_timestamps_; }

  Owned<WGPUBuffer> create_buffer(uint64_t bytes, WGPUBufferUsage usage);
  void write(WGPUBuffer buffer, uint64_t offset, std::span<const std::byte> bytes);
  Owned<WGPUCommandEncoder> begin();
  WGPUSubmissionIndex submit(const Owned<WGPUCommandEncoder>& commands);
  /// Runs the callbacks of finished work; with `until`, waits for that submission first.
  void poll(const WGPUSubmissionIndex* until = nullptr);
  void destroy();

  /// Throws what has gone wrong since the last call. A loss is thrown for good.
  /// wgpu-native ends the process if a device that it knows to be lost is used, so this comes
  /// first.
  void check();

 private:
  void note_error(WGPUErrorType type, const std::string& message);
  void note_loss(const std::string& message);

  std::mutex faults_;  // pipelines are built on several threads
  std::exception_ptr error_, loss_;
  Adapter adapter_;
  Owned<WGPUDevice> device_;
  Owned<WGPUQueue> queue_;
  WGPULimits limits_{};
  bool has_timestamps_;
  std::array<WGPUSubmissionIndex, 16> in_flight_{};
  size_t submissions_ = 0;
};

}  // namespace fg::webgpu
