#include "fusegrad/device.h"

#include <mutex>
#include <optional>

#include "backends/cpu/cpu_backend.h"
#include "backends/cuda/cuda_backend.h"
#include "backends/webgpu/webgpu_backend.h"
#include "fusegrad/error.h"
#include "graph/format.h"

namespace fg {
namespace {

/// What a laptop's cores get through in the second that a GPU takes to open and build its kernels.
constexpr double flops_worth_a_gpu = 2e11;

std::shared_ptr<Backend> open_best(const DeviceOptions& options) {
  if (options.expected_flops < flops_worth_a_gpu) return cpu::open(options);
  for (const bool tries_cuda : {true, false}) {
    try {
      return tries_cuda ? cuda::open(options) : webgpu::open(options, true);
    } catch (const Error&) {
      continue;  // absent, busy or full
    }
  }
  return cpu::open(options);
}

std::shared_ptr<Backend> open_named(std::string_view name, const DeviceOptions& options) {
  const bool is_automatic = name == "auto";
  const bool is_mixed = options.precision == Precision::bf16 || options.precision == Precision::f16;
  if (is_mixed) {
    const auto [dtype, only] = options.precision == Precision::bf16 ? std::pair("bf16", "cuda")
                                                                    : std::pair("f16", "webgpu");
    if (!is_automatic && name != only)
      throw InputError(
          std::format("the device {} does not compute in {}, as only {} does; use --dtype auto",
                      name, dtype, only));
    name = only;
  }
  if (name == "auto") return open_best(options);
  if (name == "cpu") return cpu::open(options);
  if (name != "webgpu" && name != "cuda") {
    throw InputError(
        std::format("there is no device '{}'; choose auto, cpu, webgpu or cuda", name));
  }
  try {
    return name == "cuda" ? cuda::open(options) : webgpu::open(options, is_automatic);
  } catch (const InputError& absence) {
    throw InputError(std::format(
        "the device {} is not available: {}; {}", name, absence.what(),
        is_mixed ? "no other has this precision, so use --dtype auto" : "choose auto or cpu"));
  }
}

/// Never destroyed: by the time that statics are, a GPU's driver may have been unloaded.
struct DefaultDevice {
  std::mutex guard;
  std::optional<Device> device;

  static DefaultDevice& get() {
    static auto* const instance = new DefaultDevice;
    return *instance;
  }
};

}  // namespace

Device::Device(std::string_view name, const DeviceOptions& options)
    : backend_(open_named(name, options)) {}

const DeviceInfo& Device::info() const { return backend_->info(); }

int64_t Device::live_bytes() const { return backend_->live_bytes(); }

int64_t Device::peak_bytes() const { return backend_->peak_bytes(); }

std::vector<DeviceInfo> list_devices() {
  return {Device("cpu").info(), webgpu::probe(), cuda::probe()};
}

Device default_device() {
  DefaultDevice& chosen = DefaultDevice::get();
  const std::scoped_lock lock(chosen.guard);
  if (!chosen.device) chosen.device.emplace();
  return *chosen.device;
}

void set_default_device(const Device& device) {
  DefaultDevice& chosen = DefaultDevice::get();
  const std::scoped_lock lock(chosen.guard);
  chosen.device = device;
}

}  // namespace fg
