#include "process.h"

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "fusegrad/ranks.h"

namespace cli {
namespace {

const Clock::time_point process_start = Clock::now();
std::atomic<bool> defers = false;
std::atomic<bool> interrupted = false;

extern "C" void on_interrupt(int) {
  if (!defers || interrupted.exchange(true)) std::_Exit(interrupted_status);
}

extern "C" void on_hangup(int) { interrupted = true; }

}  // namespace

Clock::time_point after_start(double seconds) {
  return process_start +
         std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

double seconds_since(Clock::time_point time) {
  return std::chrono::duration<double>(Clock::now() - time).count();
}

void handle_signals() {
  static_cast<void>(std::signal(SIGINT, on_interrupt));
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));  // so that the write fails, and is reported
}

void defer_interrupt() {
  defers = true;
  static_cast<void>(std::signal(SIGTERM, on_interrupt));
  // A closing terminal may send it twice. Under nohup it stays ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) static_cast<void>(std::signal(SIGHUP, on_hangup));
}

OutliveReaders::OutliveReaders() : before_(std::signal(SIGPIPE, SIG_IGN)) {}

OutliveReaders::~OutliveReaders() { static_cast<void>(std::signal(SIGPIPE, before_)); }

bool join_ranks() {
  if (fg::join_ranks().rank == 0) return true;
  std::cout.rdbuf((new std::ofstream("/dev/null"))->rdbuf());  // for as long as the process lives
  return false;
}

bool was_interrupted() { return interrupted; }

}  // namespace cli
