#include "backends/cpu/cpu_backend.h"

#include <chrono>
#include <cstring>
#include <new>

#include "backends/cpu/kernel_group.h"
#include "backends/host.h"
#include "fusegrad/error.h"
#include "graph/format.h"
#include "graph/integers.h"
#include "ranks/mpi.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace fg::cpu {
namespace {

#ifdef __linux__
constexpr bool has_huge_pages = true;
#else
constexpr bool has_huge_pages = false;
#endif

class CpuMemory final : public BackendMemory {
 public:
  CpuMemory(Backend& backend, int64_t size) : BackendMemory(backend, size) {
    // Huge pages spare the address translation that strided reads would otherwise wait for.
    constexpr int64_t huge_page = 2 << 20;
    const int64_t alignment =
        has_huge_pages && size * element_bytes >= huge_page / 4 ? huge_page : 128;
    // Arrays that all start on a page would compete for the same sets of each cache.
    static std::atomic<int64_t> allocations = 0;
    const int64_t stagger = alignment == huge_page ? allocations++ % 16 * 1104 : 0;
    const int64_t bytes = round_up((stagger + size + 1) * element_bytes, alignment);
    alignment_ = std::align_val_t{static_cast<size_t>(alignment)};
    start_ = bytes > PTRDIFF_MAX ? nullptr : operator new(bytes, alignment_, std::nothrow);
    if (!start_)
      throw LimitError(std::format("cannot allocate {} on the cpu", format_bytes(bytes)));
#ifdef __linux__
    if (alignment == huge_page) madvise(start_, bytes, MADV_HUGEPAGE);
#endif
    data_ = static_cast<float*>(start_) + stagger;
    std::fill_n(data_, size, 0.0F);
  }
  ~CpuMemory() override { operator delete(start_, alignment_); }

  float* data() const { return data_; }

  void write(int64_t offset, std::span<const std::byte> bytes) override {
    std::ranges::copy(bytes, reinterpret_cast<std::byte*>(data_ + offset));
  }

  void copy(int64_t offset, Memory& source, int64_t source_offset, int64_t size) override {
    std::copy_n(static_cast<CpuMemory&>(source).data_ + source_offset, size, data_ + offset);
  }

  std::shared_ptr<Readback> read(int64_t offset, int64_t size) override {
    auto result = std::make_shared<HostReadback>(size);
    std::ranges::copy(std::as_bytes(std::span(data_ + offset, size)), result->data.begin());
    return result;
  }

 private:
  void* start_;
  float* data_;
  std::align_val_t alignment_;
};

class CpuExecutable final : public Executable {
 public:
  CpuExecutable(Backend& backend, const Simd& simd, ThreadPool& pool, const Plan& plan,
                const Arenas& arenas)
      : pool_(pool), plan_(plan), context_{simd, pool.size(), {}} {
    for (const Buffer& buffer : plan.buffers) {
      context_.buffers.push_back(
          buffer.arena < 0 ? nullptr
                           : static_cast<CpuMemory&>(*arenas[buffer.arena]).data() + buffer.offset);
    }
    int64_t scratch = 0;
    for (const Plan::Group& group : plan.groups) {
      scratch = std::max(
          scratch,
          round_up(groups_.emplace_back(plan.kernels_of(group), context_).scratch_size(), 1024));
    }
    scratch_ = std::make_unique<CpuMemory>(backend, scratch * pool.size());
    for (int thread = 0; thread < pool.size(); ++thread)
      context_.scratch.push_back(scratch_->data() + thread * scratch);
  }

  std::shared_ptr<Readback> make_readback() override {
    return std::make_shared<HostReadback>(output_size(plan_));
  }

  void launch(Readback& outputs) override {
    const FlushDenormals flush;
    for (const KernelGroup& group : groups_) pool_.run(group);
    std::byte* next = static_cast<HostReadback&>(outputs).data.data();
    for (const BufferId output : plan_.outputs) {
      next =
          std::ranges::copy(
              std::as_bytes(std::span(context_.buffers[output], plan_.buffers[output].size)), next)
              .out;
    }
  }

  std::vector<std::string> launches() const override {
    std::vector<std::string> names(groups_.size());
    std::ranges::transform(groups_, names.begin(), &KernelGroup::name);
    return names;
  }

  std::vector<double> profile() override {
    using Clock = std::chrono::steady_clock;
    const FlushDenormals flush;
    std::vector<double> seconds;
    seconds.reserve(groups_.size());
    for (const KernelGroup& group : groups_) {
      const Clock::time_point start = Clock::now();
      pool_.run(group);
      seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
    }
    return seconds;
  }

  std::vector<std::string> sources() const override { return {}; }

 private:
  ThreadPool& pool_;
  const Plan& plan_;
  Context context_;
  std::vector<KernelGroup> groups_;
  std::unique_ptr<CpuMemory> scratch_;  // which keeps the backend, and so the pool, alive
};

class CpuBackend final : public Backend {
 public:
  CpuBackend(int threads, const Simd& simd)
      : simd_(simd),
        pool_(threads),
        info_{"cpu", std::format("{} thread{}, {}", threads, threads == 1 ? "" : "s", simd.name),
              true, true} {}

  const DeviceInfo& info() const override { return info_; }
  const Target& target() const override { return target_; }

  std::shared_ptr<Memory> allocate(int64_t size) override {
    return std::make_shared<CpuMemory>(*this, size);
  }

  std::unique_ptr<Executable> build(const Plan& plan, const Arenas& arenas) override {
    return std::make_unique<CpuExecutable>(*this, simd_, pool_, plan, arenas);
  }

  bool sum_over_ranks(MemoryPlace from, MemoryPlace to, int64_t size) override {
    const auto span_at = [&](MemoryPlace place) {
      return std::span(static_cast<CpuMemory&>(place.memory).data() + place.offset, size);
    };
    sum_through_mpi(span_at(from), span_at(to));
    return true;
  }

 private:
  const Simd& simd_;
  ThreadPool pool_;
  DeviceInfo info_;
  Target target_{.name = "the cpu",
                 .total_bytes = usable_memory(),
                 .contiguous_sums = {.longest = 16384, .chunk = 2048},
                 .strided_sums = {.longest = 128, .chunk = 16},
                 .matmul_tiles = 16,
                 .matmul_chunk = 2048,
                 .has_serial_kernels = true};
};

}  // namespace

std::shared_ptr<Backend> open(const DeviceOptions& options) {
  constexpr int most_threads = 1024;
  if (options.threads < 0 || options.threads > most_threads) {
    throw InputError(std::format("the number of threads must be from 1 to {}, not {}", most_threads,
                                 options.threads));
  }

  return std::make_shared<CpuBackend>(options.threads > 0 ? options.threads : usable_cores(),
                                      best_simd(options.avx512));
}

}  // namespace fg::cpu
