// WebGPU, through the host's device (web/src/gpu.ts). Nothing here can wait.
#include "backends/webgpu/webgpu_backend.h"

#include "backends/webgpu/dispatches.h"
#include "fusegrad/error.h"
#include "wasm/host.h"

namespace fg::webgpu {
namespace {

using wasm::val;

double bytes_of(int64_t elements) { return static_cast<double>(elements * element_bytes); }

void throw_if_any(const val& fault) {
  if (fault.isUndefined()) return;
  const std::string kind = wasm::text_from_js(fault["kind"]);
  const std::string message = wasm::text_from_js(fault["message"]);
  if (kind == "lost") throw DeviceLost("the GPU was lost: " + message);
  if (kind == "memory") throw LimitError(out_of_memory);
  throw DeviceError("WebGPU: " + message);
}

val alive(const val& gpu) {
  throw_if_any(gpu["loss"]);
  return gpu;
}

val range_of(const val& buffer, double offset, double bytes) {
  val range = val::object();
  range.set("buffer", buffer);
  range.set("offset", offset);
  range.set("size", bytes);
  return range;
}

class HostedReadback final : public Readback {
 public:
  void expect(val reading) {
    reading_ = std::move(reading);
    bytes_.reset();
  }

  bool ready() override { return reading_.call<bool>("poll"); }

  std::span<const std::byte> bytes() override {
    if (bytes_) return *bytes_;
    if (!ready()) throw Error("a result was read before the GPU had it");
    throw_if_any(reading_["fault"]);
    return bytes_.emplace(wasm::copy_of<std::vector<std::byte>>(reading_["bytes"]));
  }

 private:
  val reading_;
  std::optional<std::vector<std::byte>> bytes_;
};

class HostedMemory final : public BackendMemory {
 public:
  HostedMemory(Backend& backend, const val& gpu, int64_t size)
      : BackendMemory(backend, size),
        buffer(alive(gpu).call<val>("allocate", bytes_of(size))),
        gpu_(gpu) {}
  ~HostedMemory() override { gpu_.call<void>("free", buffer); }

  val range(int64_t offset, int64_t size) const {
    return range_of(buffer, bytes_of(offset), bytes_of(size));
  }

  void write(int64_t offset, std::span<const std::byte> bytes) override {
    alive(gpu_).call<void>("write", buffer, bytes_of(offset), wasm::view_of(bytes));
  }

  void copy(int64_t offset, Memory& source, int64_t source_offset, int64_t size) override {
    alive(gpu_).call<void>("copy", buffer, bytes_of(offset),
                           static_cast<HostedMemory&>(source).range(source_offset, size));
  }

  std::shared_ptr<Readback> read(int64_t offset, int64_t size) override {
    auto result = std::make_shared<HostedReadback>();
    result->expect(alive(gpu_).call<val>("read", range(offset, size)));
    return result;
  }

  const val buffer;

 private:
  val gpu_;
};

class HostedExecutable final : public Executable {
 public:
  HostedExecutable(const val& gpu, const Capabilities& capabilities, const Plan& plan,
                   Arenas arenas)
      : gpu_(gpu), arenas_(std::move(arenas)), dispatches_(plan, capabilities) {
    val kernels = val::array();
    for (const Dispatch& dispatch : dispatches_.list) {
      val buffers = val::array();
      for (const int number : dispatch.arenas) buffers.call<void>("push", arena(number).buffer);
      val kernel = val::object();
      kernel.set("source", wasm::text_to_js(dispatch.source));
      kernel.set("buffers", buffers);
      kernel.set("launchOffset", static_cast<double>(dispatch.launch_offset));
      kernel.set("launchBytes", static_cast<double>(dispatch.launch_bytes));
      kernel.set("width", dispatch.width);
      kernel.set("height", dispatch.height);
      kernels.call<void>("push", kernel);
    }
    val outputs = val::array();
    for (const BufferId output : plan.outputs) {
      const Buffer& buffer = plan.buffers[output];
      if (buffer.size > 0)
        outputs.call<void>("push", arena(buffer.arena).range(buffer.offset, buffer.size));
    }
    program_ = alive(gpu).call<val>("build", kernels, outputs,
                                    wasm::view_of(std::span(dispatches_.launch_data)));
  }
  ~HostedExecutable() override { gpu_.call<void>("discard", program_); }

  std::shared_ptr<Readback> make_readback() override { return std::make_shared<HostedReadback>(); }
  void launch(Readback& outputs) override {
    static_cast<HostedReadback&>(outputs).expect(alive(gpu_).call<val>("launch", program_));
  }
  std::vector<std::string> launches() const override { return dispatches_.names(); }
  std::vector<double> profile() override { throw InputError("kernels can be timed only natively"); }
  std::vector<std::string> sources() const override { return dispatches_.distinct_sources(); }

 private:
  const HostedMemory& arena(int number) const {
    return static_cast<HostedMemory&>(*arenas_[number]);
  }

  val gpu_, program_;
  Arenas arenas_;
  Dispatches dispatches_;
};

class HostedBackend final : public Backend {
 public:
  explicit HostedBackend(const DeviceOptions& options) : info_(as_opened(probe(), options)) {}

  const DeviceInfo& info() const override { return info_; }
  const Target& target() const override { return capabilities_.target; }

  std::shared_ptr<Memory> allocate(int64_t size) override {
    return std::make_shared<HostedMemory>(*this, gpu_, size);
  }

  std::unique_ptr<Executable> build(const Plan& plan, const Arenas& arenas) override {
    return std::make_unique<HostedExecutable>(gpu_, capabilities_, plan, arenas);
  }

 private:
  val gpu_ = wasm::host()["gpu"];
  DeviceInfo info_;
  Capabilities capabilities_{
      static_cast<AdapterKind>(gpu_["kind"].as<int>()), info_.precision,
      [this](const std::string& name) {
        return static_cast<int64_t>(gpu_["limits"][wasm::text_to_js(name)].as<double>());
      }};
};

}  // namespace

DeviceInfo probe() {
  const val gpu = wasm::host()["gpu"];
  if (gpu.isUndefined()) return {"webgpu", "init() has not opened it"};
  return {"webgpu", wasm::text_from_js(gpu["description"]), true, true};
}

std::shared_ptr<Backend> open(const DeviceOptions& options, bool) {
  if (const DeviceInfo info = probe(); !info.available) throw InputError(info.description);
  return std::make_shared<HostedBackend>(options);
}

}  // namespace fg::webgpu
