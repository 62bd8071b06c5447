// Sums over the ranks that go straight from card to card, in the order of the card's stream.
#pragma once

#include "backends/cuda/card.h"

namespace fg::cuda {

class Nccl {
 public:
  /// Waits for all ranks. It is usable for all of them or for none: not if one lacks the library,
  /// or two share a card.
  explicit Nccl(const Card& card);

  bool is_usable() const { return group_ != nullptr; }
  void sum(Address from, Address to, int64_t size) const;

 private:
  const Card& card_;
  Owned group_{nullptr, nullptr};
};

}  // namespace fg::cuda
