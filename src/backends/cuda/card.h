// An open card: its context, its stream, and the kernels that are loaded on it.
#pragma once

#include <map>
#include <span>

#include "backends/cuda/driver.h"
#include "backends/cuda/nvrtc.h"
#include "fusegrad/device.h"

namespace fg::cuda {

/// The first card that CUDA_VISIBLE_DEVICES leaves; the ranks on a host take those in turn. Asking
/// is much quicker than opening it.
struct CardInfo {
  /// Throws InputError, with the reason, if there is none that can be used.
  CardInfo();

  std::string name;
  int number, architecture, compute_units, shared_bytes;
};

struct LoadedKernel {
  Owned module;
  Handle function;
};

class Card {
 public:
  Card(CardInfo about, bool is_rough);
  ~Card();
  Card(const Card&) = delete;
  Card& operator=(const Card&) = delete;

  const CardInfo& about() const { return about_; }
  /// The driver, with this card as the thread's own. Throws DeviceLost after `destroy`.
  const Driver& use() const;
  /// All work goes through it, in order.
  Handle stream() const { return stream_.get(); }
  Owned make_stream() const;
  Owned make_event(bool is_timed = false) const;
  /// Waits for all work, so that what that uses can be freed. Never throws.
  void settle() const noexcept;
  void free(Address memory) const noexcept;
  void destroy() { is_destroyed_ = true; }

  /// One for each source, whose entry is `run`. A kernel stays loaded for as long as it is held.
  std::vector<std::shared_ptr<const LoadedKernel>> load(const std::vector<std::string>& sources);
  void launch(const KernelNode& node) const;

 private:
  const Driver& api_ = driver();
  CardInfo about_;
  CodeOptions options_;
  Handle context_ = nullptr;
  Owned stream_{nullptr, nullptr};
  std::map<std::string, std::weak_ptr<const LoadedKernel>> known_;
  bool is_destroyed_ = false;
};

}  // namespace fg::cuda
