// The process's clock and its signals.
#pragma once

#include <chrono>
#include <exception>

namespace cli {

using Clock = std::chrono::steady_clock;

/// The time that lies so many seconds after the process started.
Clock::time_point after_start(double seconds);
double seconds_since(Clock::time_point time);
inline double seconds_since_start() { return seconds_since(after_start(0)); }

inline constexpr int interrupted_status = 130;
/// Thrown once the work that Ctrl-C interrupted has been saved.
struct Interrupted : std::exception {};

/// Ctrl-C ends the process, with `interrupted_status`.
void handle_signals();
/// From now on, the first Ctrl-C or request to terminate, or the loss of the terminal, only sets
/// `was_interrupted`.
void defer_interrupt();
bool was_interrupted();

/// Gives whether this is the first rank. The others print nothing but their errors.
bool join_ranks();

/// While it lives, writing to a pipe that nobody reads does not end the process.
class OutliveReaders {
 public:
  OutliveReaders();
  ~OutliveReaders();
  OutliveReaders(const OutliveReaders&) = delete;
  OutliveReaders& operator=(const OutliveReaders&) = delete;

 private:
  void (*before_)(int);
};

}  // namespace cli
