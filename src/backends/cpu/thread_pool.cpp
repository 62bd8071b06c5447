#include "backends/cpu/thread_pool.h"

#include <hwy/cache_control.h>

#include <chrono>
#include <system_error>

#include "fusegrad/error.h"

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace fg::cpu {
namespace {

/// Spins, then yields, until `done` or until `patience` has passed. Returns `done()`.
bool spin_until(const auto& done, std::chrono::microseconds patience) {
  for (int spin = 0; spin < 2000; ++spin) {
    if (done()) return true;
    hwy::Pause();
  }
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!done() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  return done();
}

}  // namespace

ThreadPool::ThreadPool(int threads) : shares_(threads) {
  try {
    for (int thread = 1; thread < threads; ++thread)
      workers_.emplace_back([this, thread] { serve(thread); });
  } catch (const std::system_error& error) {
    stop();
    throw DeviceError("cannot start " + std::to_string(threads) + " threads: " + error.what());
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  stopping_ = true;
  ++jobs_started_;
  jobs_started_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::run(const Job& job) {
  const int64_t tasks = job.tasks();
  if (tasks == 1 || size() == 1) {
    for (int64_t task = 0; task < tasks; ++task) job.run(task, 0);
    return;
  }
  job_ = &job;
  unfinished_.store(tasks, std::memory_order_relaxed);
  const auto start_of = [&](int64_t thread) -> uint64_t {
    return (tasks * thread + size() - 1) / size();
  };
  for (int thread = size() - 1; thread >= 0; --thread) {
    shares_[thread].range.store(start_of(thread) | start_of(thread + 1) << 32,
                                std::memory_order_release);
  }
  ++jobs_started_;
  jobs_started_.notify_all();
  work(0);
  const auto finished = [&] { return unfinished_.load(std::memory_order_acquire) == 0; };
  while (!spin_until(finished, std::chrono::seconds(1))) {
  }
}

void ThreadPool::work(int thread) {
  int64_t done = 0;
  for (int turn = 0; turn < size(); ++turn) {
    std::atomic<uint64_t>& range = shares_[(thread + turn) % size()].range;
    uint64_t seen = range.load(std::memory_order_relaxed);
    while (static_cast<uint32_t>(seen) < seen >> 32) {
      // The owner takes from the front and others from the back, which leaves it its own rows.
      const uint64_t rest = turn == 0 ? seen + 1 : seen - (uint64_t{1} << 32);
      if (!range.compare_exchange_weak(seen, rest, std::memory_order_acquire)) continue;
      job_->run(static_cast<uint32_t>(turn == 0 ? seen : rest >> 32), thread);
      ++done;
      seen = rest;
    }
  }
  if (done > 0) unfinished_.fetch_sub(done, std::memory_order_release);
}

void ThreadPool::serve(int thread) {
  const FlushDenormals flush;
  uint32_t served = 0;
  while (true) {
    const auto has_news = [&] { return jobs_started_.load() != served; };
    if (!spin_until(has_news, std::chrono::milliseconds(1))) jobs_started_.wait(served);
    served = jobs_started_.load();
    if (stopping_) return;
    work(thread);
  }
}

#ifdef __SSE2__
FlushDenormals::FlushDenormals() : saved_(_mm_getcsr()) {
  constexpr unsigned flush_results = 1U << 15;
  constexpr unsigned flush_operands = 1U << 6;
  _mm_setcsr(saved_ | flush_results | flush_operands);
}
FlushDenormals::~FlushDenormals() { _mm_setcsr(saved_); }
#else
FlushDenormals::FlushDenormals() = default;
FlushDenormals::~FlushDenormals() = default;
#endif

}  // namespace fg::cpu
