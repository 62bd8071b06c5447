#include "backends/webgpu/webgpu_backend.h"

#include <cstring>
#include <set>

#include "backends/webgpu/gpu_memory.h"
#include "backends/webgpu/pipeline_cache.h"
#include "fusegrad/error.h"
#include "graph/integers.h"
#include "shaders/shader.h"

namespace fg::webgpu {
namespace {

class GpuExecutable final : public Executable {
 public:
  GpuExecutable(std::shared_ptr<Gpu> gpu, PipelineCache& cache, const shaders::GpuLimits& limits,
                const Plan& plan, Arenas arenas)
      : gpu_(std::move(gpu)), plan_(plan), arenas_(std::move(arenas)) {
    std::vector<shaders::Shader> generated;
    std::vector<std::string> sources;
    std::vector<uint32_t> words;  // the launch data of all kernels
    std::vector<size_t> word_offsets;
    for (const Plan::Group& group : plan.groups) {
      std::ranges::move(shaders::generate(plan.kernels_of(group), plan, limits, shaders::wgsl()),
                        std::back_inserter(generated));
    }
    for (shaders::Shader& shader : generated) {
      sources.push_back(std::move(shader.source));
      names_.push_back(shader.name);
      word_offsets.push_back(words.size());
      words.insert(words.end(), shader.launch_words.begin(), shader.launch_words.end());
      words.resize(
          round_up(count(words), gpu_->limits().minUniformBufferOffsetAlignment / element_bytes));
    }
    launch_data_ = gpu_->create_buffer(words.size() * element_bytes,
                                       WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst);
    gpu_->write(launch_data_.get(), 0, std::as_bytes(std::span(words)));

    for (std::shared_ptr<const Pipeline>& pipeline : cache.get(*gpu_, sources)) {
      const shaders::Shader& shader = generated[dispatches_.size()];
      const int64_t width = shaders::grid_width(shader.workgroups);
      Owned<WGPUBindGroup> bindings = bind(*pipeline, shader, word_offsets[dispatches_.size()]);
      dispatches_.push_back({std::move(pipeline), std::move(bindings), static_cast<uint32_t>(width),
                             static_cast<uint32_t>(ceil_div(shader.workgroups, width))});
    }
    gpu_->check();
  }

  std::shared_ptr<Readback> make_readback() override {
    return std::make_shared<GpuReadback>(gpu_, output_size(plan_));
  }

  void launch(Readback& outputs) override {
    const Owned<WGPUCommandEncoder> commands = gpu_->begin();
    record_pass(commands.get(), dispatches_, nullptr);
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

  std::vector<std::string> launches() const override { return names_; }

  std::vector<double> profile() override {
    if (!gpu_->has_timestamps()) throw InputError("this GPU cannot time its kernels");
    constexpr size_t most_at_once = 2048;  // a query set holds 4,096
    std::vector<double> seconds;
    for (size_t first = 0; first < dispatches_.size(); first += most_at_once) {
      time_each(
          std::span(dispatches_).subspan(first, std::min(most_at_once, dispatches_.size() - first)),
          seconds);
    }
    return seconds;
  }

  std::vector<std::string> sources() const override {
    std::vector<std::string> sources;
    std::set<const Pipeline*> seen;
    for (const Dispatch& dispatch : dispatches_) {
      if (seen.insert(dispatch.pipeline.get()).second) sources.push_back(dispatch.pipeline->source);
    }
    return sources;
  }

 private:
  struct Dispatch {
    std::shared_ptr<const Pipeline> pipeline;
    Owned<WGPUBindGroup> bindings;
    uint32_t width, height;
  };

  WGPUBuffer arena(int number) const { return static_cast<GpuMemory&>(*arenas_[number]).buffer(); }

  /// Each arena is bound once and whole, so writable bindings never overlap.
  Owned<WGPUBindGroup> bind(const Pipeline& pipeline, const shaders::Shader& shader,
                            size_t first_word) const {
    std::vector<WGPUBindGroupEntry> entries;
    const auto add = [&](WGPUBuffer buffer, uint64_t offset, uint64_t size) {
      entries.push_back(
          {nullptr, static_cast<uint32_t>(entries.size()), buffer, offset, size, nullptr, nullptr});
    };
    add(launch_data_.get(), first_word * element_bytes,
        round_up(count(shader.launch_words), 4) * element_bytes);
    for (const shaders::Binding& binding : shader.bindings)
      add(arena(binding.arena), 0, WGPU_WHOLE_SIZE);
    const Owned<WGPUBindGroupLayout> layout(
        api().ComputePipelineGetBindGroupLayout(pipeline.handle.get(), 0));
    const WGPUBindGroupDescriptor descriptor{
        nullptr, {}, layout.get(), entries.size(), entries.data()};
    return Owned<WGPUBindGroup>(api().DeviceCreateBindGroup(gpu_->device(), &descriptor));
  }

  static void record_pass(WGPUCommandEncoder commands, std::span<const Dispatch> dispatches,
                          const WGPUComputePassTimestampWrites* timestamps) {
    const Api& wgpu = api();
    const WGPUComputePassDescriptor descriptor{nullptr, {}, timestamps};
    const Owned<WGPUComputePassEncoder> pass(
        wgpu.CommandEncoderBeginComputePass(commands, &descriptor));
    for (const Dispatch& dispatch : dispatches) {
      wgpu.ComputePassEncoderSetPipeline(pass.get(), dispatch.pipeline->handle.get());
      wgpu.ComputePassEncoderSetBindGroup(pass.get(), 0, dispatch.bindings.get(), 0, nullptr);
      wgpu.ComputePassEncoderDispatchWorkgroups(pass.get(), dispatch.width, dispatch.height, 1);
    }
    wgpu.ComputePassEncoderEnd(pass.get());
  }

  void time_each(std::span<const Dispatch> dispatches, std::vector<double>& seconds) {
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
  Owned<WGPUBuffer> launch_data_;
  std::vector<Dispatch> dispatches_;
  std::vector<std::string> names_;
};

class GpuBackend final : public Backend {
 public:
  GpuBackend(Adapter adapter, const DeviceOptions& options)
      : gpu_(std::make_shared<Gpu>(std::move(adapter), options.portable_limits)) {
    const WGPULimits& limits = gpu_->limits();
    // WebGPU does not tell a GPU's size, so it is guessed from its kind.
    const WGPUAdapterType type = gpu_->adapter().type;
    const int64_t units = type == WGPUAdapterType_DiscreteGPU ? 132
                          : type == WGPUAdapterType_CPU       ? 4
                                                              : 24;
    shader_limits_ = {
        limits.maxComputeWorkgroupStorageSize,
        std::min(limits.maxComputeInvocationsPerWorkgroup, limits.maxComputeWorkgroupSizeX),
        limits.maxStorageBuffersPerShaderStage, units};
    const uint64_t addressable = uint64_t{element_bytes} << 31;
    target_ = {.name = "this GPU",
               .arena_bytes = static_cast<int64_t>(std::min({limits.maxStorageBufferBindingSize,
                                                             limits.maxBufferSize, addressable}) /
                                                   64 * 64),
               .kernel_arenas = limits.maxStorageBuffersPerShaderStage,
               .typed_arenas = true,
               .contiguous_sums = {.longest = 16384, .chunk = 4096},
               .strided_sums = {.longest = 1024, .chunk = 128},
               .matmul_tiles = 2 * units,
               .matmul_chunk = 512,
               .stages_scatters = true};
  }

  const DeviceInfo& info() const override { return gpu_->adapter().info; }
  const Target& target() const override { return target_; }
  void destroy() override { gpu_->destroy(); }

  std::shared_ptr<Memory> allocate(int64_t size) override {
    return std::make_shared<GpuMemory>(*this, gpu_, size);
  }

  std::unique_ptr<Executable> build(const Plan& plan, const Arenas& arenas) override {
    return std::make_unique<GpuExecutable>(gpu_, pipelines_, shader_limits_, plan, arenas);
  }

 private:
  std::shared_ptr<Gpu> gpu_;
  shaders::GpuLimits shader_limits_{};
  Target target_;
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
