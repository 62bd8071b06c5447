// Long work as an object that one advances step by step, so that nothing has to wait for a device.
// A native program calls `get()`. An event loop calls `advance()` whenever `ready()`.
#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

#include "fusegrad/result.h"

namespace fg {

/// The part of a Job that does not depend on its value.
class JobState {
 public:
  bool done() const { return self_.done(); }
  bool ready() const { return inner_ && !inner_->done() ? inner_->ready() : awaited_.ready(); }

  void advance() {
    if (inner_ && !inner_->done()) return inner_->advance();
    inner_ = nullptr;
    if (!done()) self_.resume();
  }

  std::suspend_always initial_suspend() const noexcept { return {}; }
  std::suspend_always final_suspend() const noexcept { return {}; }
  void unhandled_exception() { error_ = std::current_exception(); }

  /// `co_await result` pauses, and gives the result back.
  auto await_transform(Result result) {
    struct Pause : std::suspend_always {
      Result& result;
      Result await_resume() const { return std::exchange(result, {}); }
    };
    return Pause{{}, awaited_ = std::move(result)};
  }

  /// `co_await job` runs it as a part of this one, and gives its value.
  template <class Inner>
  auto await_transform(Inner job) {
    struct Pause : std::suspend_always {
      Inner job;
      auto await_resume() { return job.get(); }
    };
    inner_ = &job.state();
    return Pause{{}, std::move(job)};
  }

 protected:
  std::coroutine_handle<> self_;
  std::exception_ptr error_;

 private:
  Result awaited_;
  JobState* inner_ = nullptr;
};

/// A coroutine. What its arguments refer to must outlive it; destroying it cancels it.
template <class Value>
class [[nodiscard]] Job {
 public:
  class promise_type : public JobState {
   public:
    Job get_return_object() {
      self_ = std::coroutine_handle<promise_type>::from_promise(*this);
      return Job(this);
    }
    void return_value(Value value) { value_ = std::move(value); }

   private:
    friend Job;
    std::optional<Value> value_;
  };

  bool done() const { return promise_->done(); }
  /// Whether `advance` would not have to wait for a device.
  bool ready() const { return promise_->ready(); }
  /// Does a little more of the work.
  void advance() { promise_->advance(); }

  /// Finishes the work, and returns its value or throws its error.
  Value get() {
    while (!done()) advance();
    if (promise_->error_) std::rethrow_exception(promise_->error_);
    return std::move(promise_->value_).value();
  }

 private:
  friend JobState;
  struct Destroy {
    void operator()(promise_type* promise) const { promise->self_.destroy(); }
  };

  explicit Job(promise_type* promise) : promise_(promise) {}
  JobState& state() { return *promise_; }

  std::unique_ptr<promise_type, Destroy> promise_;
};

}  // namespace fg
