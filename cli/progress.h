// Training's progress: a live bar on a terminal, and plain lines elsewhere.
#pragma once

#include <indicators/progress_bar.hpp>

#include "fusegrad/training.h"
#include "process.h"

namespace cli {

class ProgressDisplay {
 public:
  ProgressDisplay();
  ~ProgressDisplay() { clear(); }
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;

  void show(const fg::Progress& progress);
  /// Takes the bar away, so that something else can be printed.
  void clear();

 private:
  bool is_terminal_;
  bool has_bar_ = false;
  indicators::ProgressBar bar_;
  Clock::time_point shown_ = Clock::now();
};

}  // namespace cli
