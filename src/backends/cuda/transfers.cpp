#include "backends/cuda/transfers.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "backends/host.h"
#include "graph/integers.h"

namespace fg::cuda {
namespace {

constexpr size_t slot_bytes = 1 << 20;
constexpr size_t slot_count = 8;
constexpr size_t most_moves = 32;
/// Less than this, the kernel reads straight from the host.
constexpr size_t worth_overlapping = 1 << 16;

Address address_of(const Owned& pinned) { return reinterpret_cast<Address>(pinned.get()); }

Owned make_pinned(const Card& card, size_t bytes) {
  return make(card.use().allocate_pinned, driver().free_pinned, std::max<size_t>(bytes, 1));
}

/// One core takes longer to copy a batch of images than the card takes to train on it.
class Copying final : public cpu::ThreadPool::Job {
 public:
  Copying(std::byte* to, std::span<const std::byte> bytes) : to_(to), bytes_(bytes) {}

  int64_t tasks() const override { return ceil_div(std::ssize(bytes_), piece); }
  void run(int64_t task, int) const override {
    const std::span rest = bytes_.subspan(task * piece);
    std::memcpy(to_ + task * piece, rest.data(), std::min<size_t>(rest.size(), piece));
  }

 private:
  static constexpr int64_t piece = 100 << 10;

  std::byte* to_;
  std::span<const std::byte> bytes_;
};

}  // namespace

std::string Transfers::source() {
  return "constexpr int most_moves = " + std::to_string(most_moves) + R"(;
struct Move { unsigned *to, *from; unsigned long long words; };
struct Moves { Move each[most_moves]; };
extern "C" __global__ void run(const __grid_constant__ Moves moves) {
  const Move move = moves.each[blockIdx.y];
  for (unsigned long long i = blockIdx.x * 256 + threadIdx.x; i < move.words; i += gridDim.x * 256)
    move.to[i] = move.from[i];
})";
}

Transfers::Transfers(std::shared_ptr<Card> card)
    : card_(std::move(card)),
      mover_(card_->load({source()})[0]),
      side_stream_(card_->make_stream()) {}

Transfers::~Transfers() {
  for (const Slot& slot : slots_) card_->free(slot.device);
}

void Transfers::write(Address to, std::span<const std::byte> bytes) {
  const Driver& api = card_->use();
  const auto overlaps = [&](const Move& move) {
    return to < move.to + move.words * element_bytes && move.to < to + bytes.size();
  };
  if (used_ + bytes.size() > slot_bytes || pending_.size() == most_moves ||
      std::ranges::any_of(pending_, overlaps))
    flush();
  if (bytes.empty()) return;
  // The driver has taken its own copy by the time that it returns.
  if (bytes.size() > slot_bytes)
    return api.copy(to, reinterpret_cast<Address>(bytes.data()), bytes.size(), card_->stream());

  if (next_slot_ == slots_.size()) {
    Slot added{make_pinned(*card_, slot_bytes), card_->make_event(), card_->make_event()};
    api.allocate(&added.device, slot_bytes);
    slots_.push_back(std::move(added));
  }
  const Slot& slot = slots_[next_slot_];
  // This also keeps a caller who never reads from queueing work without end.
  if (pending_.empty()) api.await_event(slot.done.get());
  const Copying copying(static_cast<std::byte*>(slot.host.get()) + used_, bytes);
  if (copying.tasks() > 1 && !copiers_) copiers_.emplace(std::clamp<int>(usable_cores() / 2, 1, 4));
  copiers_ ? copiers_->run(copying) : copying.run(0, 0);
  pending_.push_back({to, used_, bytes.size() / element_bytes});
  used_ += bytes.size();
}

void Transfers::flush() {
  if (pending_.empty()) return;
  const Driver& api = card_->use();
  const Slot& slot = slots_[std::exchange(next_slot_, (next_slot_ + 1) % slot_count)];
  const size_t bytes = std::exchange(used_, 0);
  std::vector<Move> moves = std::exchange(pending_, {});
  if (bytes >= worth_overlapping) {
    api.copy(slot.device, address_of(slot.host), bytes, side_stream_.get());
    api.record_event(slot.arrived.get(), side_stream_.get());
    api.stream_after_event(card_->stream(), slot.arrived.get(), 0);
  }
  for (Move& each : moves)
    each.from += bytes >= worth_overlapping ? slot.device : address_of(slot.host);
  move(moves);
  api.record_event(slot.done.get(), card_->stream());
}

void Transfers::free(Address start, Address end) noexcept {
  for (Move& each : pending_) {
    if (each.to >= start && each.to < end) each.words = 0;
  }
  card_->free(start);
}

void Transfers::move(std::span<const Move> moves) {
  for (size_t first = 0; first < moves.size(); first += most_moves) {
    const std::span some = moves.subspan(first, std::min(most_moves, moves.size() - first));
    std::array<Move, most_moves> table{};
    std::ranges::copy(some, table.begin());
    const auto longest = static_cast<int64_t>(std::ranges::max(some, {}, &Move::words).words);
    void* argument = &table;
    card_->launch({mover_->function,
                   {static_cast<unsigned>(std::clamp<int64_t>(ceil_div(longest, 256), 1, 1024)),
                    static_cast<unsigned>(some.size()), 1},
                   {256, 1, 1},
                   0,
                   &argument});
  }
}

CardReadback::CardReadback(std::shared_ptr<Transfers> transfers, int64_t size)
    : transfers_(std::move(transfers)),
      bytes_(size * element_bytes),
      host_(make_pinned(transfers_->card(), bytes_)),
      filled_(transfers_->card().make_event()) {}

void CardReadback::fill(std::vector<Move> sources) {
  for (Address to = address_of(host_); Move& source : sources)
    source.to = std::exchange(to, to + source.words * element_bytes);
  transfers_->move(sources);
  transfers_->card().use().record_event(filled_.get(), transfers_->card().stream());
}

bool CardReadback::ready() {
  constexpr int not_ready = 600;
  return transfers_->card().use().query_event.unchecked(filled_.get()) != not_ready;
}

std::span<const std::byte> CardReadback::bytes() {
  transfers_->card().use().await_event(filled_.get());
  return {static_cast<const std::byte*>(host_.get()), bytes_};
}

}  // namespace fg::cuda
