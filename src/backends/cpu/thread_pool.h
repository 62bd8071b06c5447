// Persistent threads for kernels that last microseconds.
#pragma once

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

namespace fg::cpu {

/// Each thread starts with the same share of every job, so the rows that it wrote in one kernel are
/// in its cache for the next; when it has finished it takes from the others. A job ends when its
/// tasks have, so a thread that the system has put aside holds nobody up.
class ThreadPool {
 public:
  class Job {
   public:
    virtual ~Job() = default;
    virtual int64_t tasks() const = 0;
    virtual void run(int64_t task, int thread) const = 0;
  };

  /// The caller of `run` is thread 0.
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int size() const { return static_cast<int>(shares_.size()); }
  void run(const Job& job);

 private:
  static constexpr size_t cache_line = 128;

  /// The next task in the low half, and the end of the share in the high half.
  struct alignas(cache_line) Share {
    std::atomic<uint64_t> range = 0;
  };

  void work(int thread);
  void serve(int thread);
  void stop();

  std::vector<Share> shares_;
  alignas(cache_line) std::atomic<int64_t> unfinished_ = 0;
  alignas(cache_line) std::atomic<uint32_t> jobs_started_ = 0;
  std::atomic<bool> stopping_ = false;
  const Job* job_ = nullptr;  // read only by a thread that holds one of its tasks
  std::vector<std::thread> workers_;
};

/// While it lives, this thread takes denormal floats for zero. They can be a hundred times slower.
class FlushDenormals {
 public:
  FlushDenormals();
  ~FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  [[maybe_unused]] unsigned saved_ = 0;
};

}  // namespace fg::cpu
