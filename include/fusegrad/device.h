// The hardware that compiled functions run on.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace fg {

class Backend;

/// How the operands and results of matmul and attention are stored. Weights, sums and losses are
/// always f32.
enum class Precision : uint8_t {
  f32,
  bf16,     ///< CUDA only, on its matrix units
  f16,      ///< WebGPU only, to save memory. A Trainer scales its loss, to keep gradients in range.
  fastest,  ///< bf16 on CUDA, and f32 elsewhere
};

struct DeviceOptions {
  /// For the CPU; 0 is one for each core.
  int threads = 0;
  /// For the CPU: false holds it to AVX2.
  bool avx512 = true;
  /// For WebGPU: keep to the limits that every adapter has, as a page in a browser gets by default.
  bool portable_limits = false;
  /// For "auto": roughly how much work is coming. A small job ends on the CPU before a GPU has
  /// opened.
  double expected_flops = 1e18;
  Precision precision = Precision::f32;
};

struct DeviceInfo {
  std::string name;         // "cpu", "webgpu" or "cuda"
  std::string description;  // the hardware or, if it is not available, the reason
  bool available = false;
  bool automatic = false;  // whether "auto" may choose it
  Precision precision = Precision::f32;
};

/// A handle: copies refer to the same device, which closes when nothing uses it any more.
/// Threads may share the CPU, and take turns. A GPU, with all that lives on it, is for one at a
/// time.
class Device {
 public:
  /// `name` is "auto", "cpu", "webgpu" or "cuda". Throws InputError if that device is absent.
  explicit Device(std::string_view name = "auto", const DeviceOptions& options = {});
  explicit Device(std::shared_ptr<Backend> backend) : backend_(std::move(backend)) {}

  const DeviceInfo& info() const;
  /// The memory that is allocated on it now.
  int64_t live_bytes() const;
  /// The most memory that has been allocated on it at one time.
  int64_t peak_bytes() const;
  const std::shared_ptr<Backend>& backend() const { return backend_; }

 private:
  std::shared_ptr<Backend> backend_;
};

/// Every kind of device, present or not.
std::vector<DeviceInfo> list_devices();

/// The device of functions that are compiled without one: "auto", opened on first use.
Device default_device();
void set_default_device(const Device& device);

}  // namespace fg
