// Keeps the promises of a trace's RangeChecks. Kernels clamp every index, so a bad one is harmless
// to memory; this is what turns it into an error that names it.
#pragma once

#include "fusegrad/function.h"
#include "graph/trace.h"

namespace fg {

class RangeGuard {
 public:
  /// Indices that are an input, or an input plus a constant, are checked on the host. For any
  /// others, this adds code to the trace, and one last output: the first fault of any call so far
  /// with these shapes.
  explicit RangeGuard(Trace& trace);

  /// Throws before a call with a bad index has changed anything.
  void check_inputs(const Inputs& inputs) const;

  bool has_output() const { return !on_device_.empty(); }
  /// Throws the fault, if any, that the last output reports.
  void check_outputs(std::span<const std::byte> outputs) const;

 private:
  struct InputCheck {
    int64_t position;
    int64_t added;  // to the input, before it is used
    RangeCheck check;
  };

  std::vector<InputCheck> on_host_;
  std::vector<RangeCheck> on_device_;
  // The number of the check, from 1, and the index. It stays, since not every result is read.
  Variable fault_{Shape{2}, DType::i32, "fault"};
};

}  // namespace fg
