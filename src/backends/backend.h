// What a device has to provide. It sees Plans, and knows no tensor op.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "compiler/plan.h"
#include "compiler/target.h"
#include "fusegrad/device.h"
#include "graph/memory.h"

namespace fg {

/// A Plan, built and bound to its arenas.
class Executable {
 public:
  virtual ~Executable() = default;

  /// Room for the plan's outputs, laid end to end.
  virtual std::shared_ptr<Readback> make_readback() = 0;
  /// Queues every kernel, then a copy of the outputs into a readback from `make_readback`.
  virtual void launch(Readback& outputs) = 0;
  /// What each launch does.
  virtual std::vector<std::string> launches() const = 0;
  /// Runs every launch, waits, and returns the seconds that each took.
  virtual std::vector<double> profile() = 0;
  /// The distinct pieces of code that were generated for it.
  virtual std::vector<std::string> sources() const = 0;
};

inline constexpr const char* out_of_memory =
    "the GPU is out of memory; use a smaller batch or a smaller model";

using Arenas = std::vector<std::shared_ptr<Memory>>;

struct MemoryPlace {
  Memory& memory;
  int64_t offset;
};

class Backend : public Allocator, public std::enable_shared_from_this<Backend> {
 public:
  virtual const DeviceInfo& info() const = 0;
  virtual const Target& target() const = 0;
  /// `plan` outlives the result.
  virtual std::unique_ptr<Executable> build(const Plan& plan, const Arenas& arenas) = 0;
  /// Queues an all-reduce. False if it has no better way than to copy through the host.
  virtual bool sum_over_ranks(MemoryPlace /*from*/, MemoryPlace /*to*/, int64_t /*size*/) {
    return false;
  }
  /// For tests: as if the GPU were lost. All that still uses it then throws DeviceLost.
  virtual void destroy() {}

  int64_t live_bytes() const { return live_bytes_; }
  int64_t peak_bytes() const { return peak_bytes_; }
  /// Temporaries are dead between launches, so the functions of one device can share their memory.
  std::multimap<int64_t, std::weak_ptr<Memory>> temporaries_by_size;
  /// Held while a function is built or launched, since those are shared.
  std::recursive_mutex in_use;

 private:
  friend class BackendMemory;
  std::atomic<int64_t> live_bytes_ = 0;
  std::atomic<int64_t> peak_bytes_ = 0;
};

/// Memory that keeps its backend alive, and is counted by it.
class BackendMemory : public Memory {
 public:
  BackendMemory(Backend& backend, int64_t size)
      : backend_(backend.shared_from_this()), bytes_(size * element_bytes) {
    backend.peak_bytes_ = std::max(backend.peak_bytes(), backend.live_bytes_ += bytes_);
  }
  ~BackendMemory() override { backend_->live_bytes_ -= bytes_; }
  BackendMemory(const BackendMemory&) = delete;
  BackendMemory& operator=(const BackendMemory&) = delete;

  Allocator& allocator() const override { return *backend_; }

 private:
  std::shared_ptr<Backend> backend_;
  int64_t bytes_;
};

/// The elements of all the plan's outputs together.
inline int64_t output_size(const Plan& plan) {
  int64_t size = 0;
  for (const BufferId output : plan.outputs) size += plan.buffers[output].size;
  return size;
}

}  // namespace fg
