// Data on its way to the card and back. Each call of the driver costs microseconds on both sides,
// so a step's inputs go in with one small kernel, and its outputs come back with another.
#pragma once

#include <optional>

#include "backends/cpu/thread_pool.h"
#include "backends/cuda/card.h"
#include "graph/memory.h"

namespace fg::cuda {

struct Move {
  Address to, from;
  uint64_t words;
};

class Transfers {
 public:
  explicit Transfers(std::shared_ptr<Card> card);
  ~Transfers();
  Transfers(const Transfers&) = delete;
  Transfers& operator=(const Transfers&) = delete;

  Card& card() const { return *card_; }
  /// Takes a copy of the bytes, which may wait for `flush`.
  void write(Address to, std::span<const std::byte> bytes);
  /// Puts the writes into the card's stream. All other work there comes after a call of this.
  void flush();
  /// Frees memory on the card, with the writes to it that are pending.
  void free(Address start, Address end) noexcept;
  /// None of them overlaps another. Pinned memory has addresses too.
  void move(std::span<const Move> moves);

  static std::string source();

 private:
  /// Pinned memory, and as much on the card. A large batch goes from one to the other on a stream
  /// of its own, during the step before.
  struct Slot {
    Owned host, done, arrived;
    Address device = 0;
  };

  std::shared_ptr<Card> card_;
  std::shared_ptr<const LoadedKernel> mover_;
  Owned side_stream_;
  std::optional<cpu::ThreadPool> copiers_;
  std::vector<Slot> slots_;
  size_t next_slot_ = 0;
  size_t used_ = 0;
  std::vector<Move> pending_;  // `from` counts bytes in the slot
};

/// Pinned memory that can be filled again and again.
class CardReadback final : public Readback {
 public:
  CardReadback(std::shared_ptr<Transfers> transfers, int64_t size);
  ~CardReadback() override { transfers_->card().settle(); }
  CardReadback(const CardReadback&) = delete;
  CardReadback& operator=(const CardReadback&) = delete;

  /// With these, end to end.
  void fill(std::vector<Move> sources);
  bool ready() override;
  std::span<const std::byte> bytes() override;

 private:
  std::shared_ptr<Transfers> transfers_;
  size_t bytes_;
  Owned host_, filled_;
};

}  // namespace fg::cuda
