#include "backends/webgpu/native/gpu_memory.h"

#include "fusegrad/error.h"

namespace fg::webgpu {
namespace {

void record(WGPUCommandEncoder commands, WGPUBuffer to, int64_t offset, WGPUBuffer from,
            int64_t from_offset, int64_t size) {
  if (size == 0) return;
  api().CommandEncoderCopyBufferToBuffer(commands, from, from_offset * element_bytes, to,
                                         offset * element_bytes, size * element_bytes);
}

}  // namespace

GpuReadback::GpuReadback(std::shared_ptr<Gpu> gpu, int64_t size)
    : gpu_(std::move(gpu)),
      bytes_(size * element_bytes),
      buffer_(gpu_->create_buffer(bytes_, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst)) {}

void GpuReadback::record_copy(WGPUCommandEncoder commands, int64_t offset, WGPUBuffer source,
                              int64_t source_offset, int64_t size) {
  record(commands, buffer_.get(), offset, source, source_offset, size);
}

void GpuReadback::submit(const Owned<WGPUCommandEncoder>& commands) {
  if (*state_ == State::Mapping) bytes();
  if (*state_ == State::Mapped) api().BufferUnmap(buffer_.get());
  *state_ = State::Unmapped;
  submission_ = gpu_->submit(commands);
}

void GpuReadback::map() {
  if (*state_ != State::Unmapped) return;
  gpu_->check();
  *state_ = State::Mapping;
  const auto on_mapped = [](WGPUMapAsyncStatus status, WGPUStringView, void* data, void*) {
    const std::unique_ptr<std::shared_ptr<State>> state(static_cast<std::shared_ptr<State>*>(data));
    **state = status == WGPUMapAsyncStatus_Success ? State::Mapped : State::Failed;
  };
  api().BufferMapAsync(buffer_.get(), WGPUMapMode_Read, 0, std::max<size_t>(bytes_, element_bytes),
                       {nullptr, WGPUCallbackMode_AllowSpontaneous, on_mapped,
                        new std::shared_ptr<State>(state_), nullptr});
}

bool GpuReadback::ready() {
  map();
  if (*state_ == State::Mapping) gpu_->poll();
  return *state_ != State::Mapping;
}

std::span<const std::byte> GpuReadback::bytes() {
  gpu_->check();
  map();
  while (*state_ == State::Mapping) gpu_->poll(&submission_);
  if (*state_ == State::Failed) throw DeviceLost("the GPU was lost before a result could be read");
  if (bytes_ == 0) return {};
  return {static_cast<const std::byte*>(api().BufferGetConstMappedRange(buffer_.get(), 0, bytes_)),
          bytes_};
}

GpuMemory::GpuMemory(Backend& backend, std::shared_ptr<Gpu> gpu, int64_t size)
    : BackendMemory(backend, size),
      gpu_(std::move(gpu)),
      buffer_(gpu_->create_buffer(size * element_bytes, WGPUBufferUsage_Storage |
                                                            WGPUBufferUsage_CopySrc |
                                                            WGPUBufferUsage_CopyDst)) {}

void GpuMemory::write(int64_t offset, std::span<const std::byte> bytes) {
  gpu_->write(buffer(), offset * element_bytes, bytes);
}

void GpuMemory::copy(int64_t offset, Memory& source, int64_t source_offset, int64_t size) {
  const Owned<WGPUCommandEncoder> commands = gpu_->begin();
  record(commands.get(), buffer(), offset, static_cast<GpuMemory&>(source).buffer(), source_offset,
         size);
  gpu_->submit(commands);
}

std::shared_ptr<Readback> GpuMemory::read(int64_t offset, int64_t size) {
  auto result = std::make_shared<GpuReadback>(gpu_, size);
  const Owned<WGPUCommandEncoder> commands = gpu_->begin();
  result->record_copy(commands.get(), 0, buffer(), offset, size);
  result->submit(commands);
  return result;
}

}  // namespace fg::webgpu
