// A traced function, compiled for one set of input shapes and ready to be run again and again.
#pragma once

#include "backends/backend.h"
#include "runtime/range_guard.h"

namespace fg {

class Replay {
 public:
  /// `trace` has its outputs; `names` has one entry for each, empty unless it is a capture.
  Replay(Trace& trace, const std::vector<std::string>& names, std::shared_ptr<Backend> backend,
         bool fused);

  bool takes(const Inputs& inputs) const;
  /// Whether a variable that it addresses may have moved since.
  bool is_stale() const;

  Result run(const Inputs& inputs);
  std::vector<KernelTime> profile(const Inputs& inputs);
  Listing listing() const;

 private:
  void allocate_arenas();
  void upload(const Inputs& inputs);
  std::shared_ptr<Readback> free_readback();

  std::shared_ptr<Backend> backend_;
  RangeGuard guard_;
  Graph graph_;
  std::vector<std::pair<std::shared_ptr<Storage>, int>> blocks_;  // with their generations
  Plan plan_;
  Arenas arenas_;
  std::unique_ptr<Executable> executable_;
  std::shared_ptr<ResultLayout> layout_ = std::make_shared<ResultLayout>();
  std::vector<std::shared_ptr<Readback>> readbacks_;
};

}  // namespace fg
