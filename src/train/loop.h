// The steps of one run, and all that happens between them.
#pragma once

#include <deque>
#include <variant>

#include "checkpoint.h"
#include "watched_step.h"

namespace fg {

using Clock = std::chrono::steady_clock;

inline constexpr int64_t most_steps = 1'000'000'000;

inline double seconds_between(Clock::time_point from, Clock::time_point to) {
  return std::chrono::duration<double>(to - from).count();
}

class Loop {
 public:
  Loop(const RunOptions& options, const Hyperparameters& run, TrainingTask& task, Device device);

  Job<Report> run(const std::optional<ModelFile>& earlier);

 private:
  /// A step whose result has not been looked at yet.
  struct Pending {
    int64_t step;
    Result result;
  };
  struct Moment {
    int64_t step;
    Clock::time_point time;
  };
  using Work = Job<std::monostate>;

  Job<double> time_a_step();
  void plan_for_deadline(double seconds_per_step);
  void keep_to_deadline(double seconds_per_step);
  void follow_first_rank();
  int64_t affordable_steps(double seconds_per_step) const;

  int64_t last_step() const;
  int64_t last_examples() const;
  Work take_steps();
  /// Looks at all pending results, or at as many as keep the device busy.
  Work report(bool drain, std::optional<Evaluation> validation = {});
  Work check();
  /// All that a checkpoint holds beside the trained weights.
  NamedVariables untrained() const;
  void require_room() const;
  Work save();
  void note(const std::string& message) const;

  const RunOptions& options_;
  TrainingTask& task_;
  Device device_;
  RunState state_;
  WatchedStep step_;
  std::deque<Pending> pending_;
  std::optional<Moment> first_report_;  // compiling is over by then
  int64_t saved_step_ = 0;
  bool is_plan_final_ = false;
  bool was_interrupted_ = false;
};

}  // namespace fg
