// The progress of training or of a download: a live bar on a terminal, and plain lines elsewhere.
#pragma once

#include <indicators/progress_bar.hpp>

#include "fusegrad/stored_gpt.h"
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
  void show(const fg::Download& download);
  /// Takes the bar away, so that something else can be printed.
  void clear();

 private:
  /// A line that `stays` is always shown, and is not drawn over.
  void show(const std::function<std::string()>& line, int64_t done, int64_t all, bool stays);

  bool is_terminal_;
  bool has_bar_ = false;
  indicators::ProgressBar bar_;
  Clock::time_point shown_ = Clock::now();
};

}  // namespace cli
