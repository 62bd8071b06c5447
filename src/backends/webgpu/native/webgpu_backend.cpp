#include "backends/webgpu/webgpu_backend.h"

#include <cstring>

#include "backends/webgpu/dispatches.h"
#include "backends/webgpu/native/gpu_memory.h"
#include "backends/webgpu/native/pipeline_cache.h"
#include "fusegrad/error.h"
#include "graph/integers.h"

namespace fg::webgpu {
namespace {

class GpuExecutable final : public Executable {
 public:
  GpuExecutable(std::shared_ptr<Gpu> gpu, PipelineCache& cache, const Capabilities& capabilities,
                const Plan& plan, Arenas arenas)
      : gpu_(std::move(gpu)),
        plan_(plan),
        arenas_(std::move(arenas)),
        dispatches_(plan, capabilities) {
    const std::span<const std::byte> words = std::as_bytes(std::span(dispatches_.launch_data));
    launch_data_ =
        gpu_->create_buffer(words.size(), WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst);
    gpu_->write(launch_data_.get(), 0, words);

    std::vector<std::string> sources(dispatches_.list.size());
    std::ranges::transform(dispatches_.list, sources.begin(), &Dispatch::source);
    for (std::shared_ptr<const Pipeline>& pipeline : cache.get(*gpu_, sources)) {
      const Dispatch& dispatch = dispatches_.list[bound_.size()];
      Owned<WGPUBindGroup> bindings = bind(*pipeline, dispatch);
      bound_.push_back({std::move(pipeline), std::move(bindings), dispatch.width, dispatch.height});
    }
    gpu_->check();
  }

  std::shared_ptr<Readback> make_readback() override {
    return std::make_shared<GpuReadback>(gpu_, output_size(plan_));
  }

  void launch(Readback& outputs) override {
    const Owned<WGPUCommandEncoder> commands = gpu_->begin();
    record_pass(commands.get(), bound_, nullptr);
    auto& readback = static_cast<GpuReadback&>(outputs);
    int64_t offset = 0;
    for (const BufferId output : plan_.outputs) {
      const Buffer& buffer = plan_.buffers[output];
      if (buffer.size > 0)
        readback.record_copy(commands.get(), offset, arena(buffer.arena), buffer.offset,
                             buffer.size);
      offset += buffer.size;
    }
    readback.submit(commands);
  }

  std::vector<std::string> launches() const override { return dispatches_.names(); }

  std::vector<double> profile() override {
    if (!gpu_->has_timestamps()) throw InputError("this GPU cannot time its kernels");
    constexpr size_t most_at_once = 2048;  // a query set holds 4,096
    std::vector<double> seconds;
    for (size_t first = 0; first < bound_.size(); first += most_at_once) {
      time_each(std::span(bound_).subspan(first, std::min(most_at_once, bound_.size() - first)),
                seconds);
    }
    return seconds;
  }

  std::vector<std::string> sources() const override { return dispatches_.distinct_sources(); }

 private:
  struct BoundDispatch {
    std::shared_ptr<const Pipeline> pipeline;
    Owned<WGPUBindGroup> bindings;
    uint32_t width, height;
  };

  WGPUBuffer arena(int number) const { return static_cast<GpuMemory&>(*arenas_[number]).buffer(); }

  Owned<WGPUBindGroup> bind(const Pipeline& pipeline, const Dispatch& dispatch) const {
    std::vector<WGPUBindGroupEntry> entries;
    const auto add = [&](WGPUBuffer buffer, uint64_t offset, uint64_t size) {
      entries.push_back(
          {nullptr, static_cast<uint32_t>(entries.size()), buffer, offset, size, nullptr, nullptr});
    };
    add(launch_data_.get(), dispatch.launch_offset, dispatch.launch_bytes);
    for (const int number : dispatch.arenas) add(arena(number), 0, WGPU_WHOLE_SIZE);
    const Owned<WGPUBindGroupLayout> layout(
        api().ComputePipelineGetBindGroupLayout(pipeline.handle.get(), 0));
    const WGPUBindGroupDescriptor descriptor{
        nullptr, {}, layout.get(), entries.size(), entries.data()};
    return Owned<WGPUBindGroup>(api().DeviceCreateBindGroup(gpu_->device(), &descriptor));
  }

  static void record_pass(WGPUCommandEncoder commands, std::span<const BoundDispatch> dispatches,
                          const WGPUComputePassTimestampWrites* timestamps) {
    const Api& wgpu = api();
    const WGPUComputePassDescriptor descriptor{nullptr, {}, timestamps};
    const Owned<WGPUComputePassEncoder> pass(
        wgpu.CommandEncoderBeginComputePass(commands, &descriptor));
    for (const BoundDispatch& dispatch : dispatches) {
      wgpu.ComputePassEncoderSetPipeline(pass.get(), dispatch.pipeline->handle.get());
      wgpu.ComputePassEncoderSetBindGroup(pass.get(), 0, dispatch.bindings.get(), 0, nullptr);
      wgpu.ComputePassEncoderDispatchWorkgroups(pass.get(), dispatch.width, dispatch.height, 1);
    }
    wgpu.ComputePassEncoderEnd(pass.get());
  }

  void time_each(std::span<const BoundDispatch> dispatches, std::vector<double>& seconds) {
    const auto stamps = static_cast<uint32_t>(2 * dispatches.size());
    const WGPUQuerySetDescriptor descriptor{nullptr, {}, WGPUQueryType_Timestamp, stamps};
    const Owned<WGPUQuerySet> queries(api().DeviceCreateQuerySet(gpu_->device(), &descriptor));
    std::vector<uint64_t> ticks(stamps);
    const std::span<std::byte> tick_bytes = std::as_writable_bytes(std::span(ticks));
    const Owned<WGPUBuffer> resolved = gpu_->create_buffer(
        tick_bytes.size(), WGPUBufferUsage_QueryResolve | WGPUBufferUsage_CopySrc);

    const Owned<WGPUCommandEncoder> commands = gpu_->begin();
    for (uint32_t stamp = 0; stamp < stamps; stamp += 2) {
      const WGPUComputePassTimestampWrites timestamps{queries.get(), stamp, stamp + 1};
      record_pass(commands.get(), dispatches.subspan(stamp / 2, 1), &timestamps);
    }
    api().CommandEncoderResolveQuerySet(commands.get(), queries.get(), 0, stamps, resolved.get(),
                                        0);
    GpuReadback readback(gpu_, count(tick_bytes) / element_bytes);
    readback.record_copy(commands.get(), 0, resolved.get(), 0, count(tick_bytes) / element_bytes);
    readback.submit(commands);
    std::ranges::copy(readback.bytes(), tick_bytes.begin());

    const double tick = api().QueueGetTimestampPeriod(gpu_->queue()) * 1e-9;
    for (uint32_t stamp = 0; stamp < stamps; stamp += 2)
      seconds.push_back(static_cast<double>(ticks[stamp + 1] - ticks[stamp]) * tick);
  }

  std::shared_ptr<Gpu> gpu_;
  const Plan& plan_;
  Arenas arenas_;
  Dispatches dispatches_;
  Owned<WGPUBuffer> launch_data_;
  std::vector<BoundDispatch> bound_;
};

Capabilities capabilities_of(const Gpu& gpu, Precision precision) {
  const WGPUAdapterType type = gpu.adapter().type;
  // clang-format off
#define LIMIT(name) {#name, std::min<uint64_t>(gpu.limits().name, INT64_MAX)}
  const std::map<std::string, int64_t> limits{
      LIMIT(maxBufferSize), LIMIT(maxComputeInvocationsPerWorkgroup), LIMIT(maxComputeWorkgroupSizeX),
      LIMIT(maxComputeWorkgroupStorageSize), LIMIT(maxStorageBufferBindingSize),
      LIMIT(maxStorageBuffersPerShaderStage), LIMIT(minUniformBufferOffsetAlignment)};
#undef LIMIT
  // clang-format on
  return {type == WGPUAdapterType_DiscreteGPU ? AdapterKind::discrete
          : type == WGPUAdapterType_CPU       ? AdapterKind::software
                                              : AdapterKind::integrated,
          precision, [&](const std::string& name) { return limits.at(name); }};
}

class GpuBackend final : public Backend {
 public:
  GpuBackend(Adapter adapter, const DeviceOptions& options)
      : gpu_(std::make_shared<Gpu>(std::move(adapter), options.portable_limits)),
        info_(as_opened(gpu_->adapter().info, options)) {}

  const DeviceInfo& info() const override { return info_; }
  const Target& target() const override { return capabilities_.target; }
  void destroy() override { gpu_->destroy(); }

  std::shared_ptr<Memory> allocate(int64_t size) override {
    return std::make_shared<GpuMemory>(*this, gpu_, size);
  }

  std::unique_ptr<Executable> build(const Plan& plan, const Arenas& arenas) override {
    return std::make_unique<GpuExecutable>(gpu_, pipelines_, capabilities_, plan, arenas);
  }

 private:
  std::shared_ptr<Gpu> gpu_;
  DeviceInfo info_;
  Capabilities capabilities_ = capabilities_of(*gpu_, info_.precision);
  PipelineCache pipelines_;
};

}  // namespace

DeviceInfo probe() {
  try {
    return Adapter().info;
  } catch (const InputError& absence) {
    return {"webgpu", absence.what()};
  }
}

std::shared_ptr<Backend> open(const DeviceOptions& options, bool hardware_only) {
  Adapter adapter;
  if (hardware_only && !adapter.info.automatic)
    throw InputError("there is only a software adapter");
  return std::make_shared<GpuBackend>(std::move(adapter), options);
}

}  // namespace fg::webgpu
