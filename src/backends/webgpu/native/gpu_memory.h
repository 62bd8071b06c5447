// Buffers, and the way back to the host.
#pragma once

#include "backends/backend.h"
#include "backends/webgpu/native/gpu.h"

namespace fg::webgpu {

/// A mappable buffer that can be filled again and again. It is mapped only if someone reads it.
class GpuReadback final : public Readback {
 public:
  GpuReadback(std::shared_ptr<Gpu> gpu, int64_t size);

  void record_copy(WGPUCommandEncoder commands, int64_t offset, WGPUBuffer source,
                   int64_t source_offset, int64_t size);
  /// Submits the commands that fill it.
  void submit(const Owned<WGPUCommandEncoder>& commands);

  bool ready() override;
  std::span<const std::byte> bytes() override;

 private:
  enum class State : uint8_t { Unmapped, Mapping, Mapped, Failed };

  void map();

  std::shared_ptr<Gpu> gpu_;
  size_t bytes_;
  Owned<WGPUBuffer> buffer_;
  WGPUSubmissionIndex submission_ = 0;
  // Shared with the callback, which may come after this is gone.
  std::shared_ptr<State> state_ = std::make_shared<State>(State::Unmapped);
};

class GpuMemory final : public BackendMemory {
 public:
  GpuMemory(Backend& backend, std::shared_ptr<Gpu> gpu, int64_t size);

  WGPUBuffer buffer() const { return buffer_.get(); }

  void write(int64_t offset, std::span<const std::byte> bytes) override;
  void copy(int64_t offset, Memory& source, int64_t source_offset, int64_t size) override;
  std::shared_ptr<Readback> read(int64_t offset, int64_t size) override;

 private:
  std::shared_ptr<Gpu> gpu_;
  Owned<WGPUBuffer> buffer_;
};

}  // namespace fg::webgpu
