#include "decoder.h"

#include <bit>

namespace fg {

int64_t padded_length(int64_t length, const Device& device) {
  if (length <= 1) return 1;
  const auto above = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(length)));
  // A GPU takes long to compile, and hardly notices the padding.
  const int64_t unit =
      device.info().name == "cpu" ? std::max<int64_t>(above / 8, 4) : std::max<int64_t>(above, 64);
  return (length + unit - 1) / unit * unit;
}

Decoder::Decoder(const Gpt& network, const Device& device, int64_t rows, int64_t capacity,
                 bool cached)
    : network_(network),
      capacity_(capacity),
      held_(rows),
      caches_(cached ? network.make_caches(rows, capacity) : std::vector<nn::KeyValueCache>()),
      forward_(
          [this](const Tensor& ids, const Tensor& start, const Tensor& last) {
            const Tensor hidden = network_.hidden(ids, caches_, caches_.empty() ? Tensor() : start);
            return network_.head(ids.size(1) == 1 ? squeeze(hidden, 1)
                                                  : embedding(squeeze(hidden, 0), last));
          },
          {.device = device}),
      single_(rows > 1 ? std::make_unique<Decoder>(network, device, 1, capacity, true) : nullptr),
      adopt_(
          [this](const Tensor& row) {
            for (size_t layer = 0; layer < caches_.size(); ++layer) {
              for (const auto part : {&nn::KeyValueCache::keys, &nn::KeyValueCache::values})
                (caches_[layer].*part)
                    .assign(
                        update_slice(caches_[layer].*part, single_->caches_[layer].*part, 0, row));
            }
          },
          {.device = device}) {}

bool Decoder::fits(int64_t rows, int64_t capacity, bool cached) const {
  return rows == std::ssize(held_) && capacity <= capacity_ && cached != caches_.empty();
}

void Decoder::forget() {
  for (std::vector<int32_t>& tokens : held_) tokens.clear();
  if (single_) single_->forget();
}

Result Decoder::feed(Window window) {
  std::vector<int32_t>& held = held_[0];
  const int64_t size = std::ssize(window);
  const int64_t known =
      std::min<int64_t>(std::ranges::mismatch(window, held).in1 - window.begin(), size - 1);
  // No token sees the padding after it, and later ones overwrite that in the cache.
  const int64_t length = std::min(padded_length(size - known, forward_.device()), capacity_);
  const int64_t start = std::min(known, capacity_ - length);
  Array ids({1, length}, DType::i32);
  std::ranges::copy(window.subspan(start), ids.ints().begin());
  held.resize(start);
  Result logits = forward_(ids, Array({1}, {static_cast<int32_t>(start)}),
                           Array({1}, {static_cast<int32_t>(size - 1 - start)}));
  if (!caches_.empty()) held.insert(held.end(), window.begin() + start, window.end());
  return logits;
}

Result Decoder::next(std::span<const Window> windows) {
  if (!single_) return feed(windows[0]);
  const int64_t rows = std::ssize(held_);
  Array ids({rows, 1}, DType::i32);
  Array starts({rows}, DType::i32);
  for (int32_t row = 0; row < rows; ++row) {
    const Window window = windows[row];
    const Window before = window.first(std::max<size_t>(window.size(), 1) - 1);
    if (!before.empty() && !std::ranges::equal(before, held_[row])) {
      single_->feed(before);
      adopt_(Array({}, {row}));
    }
    held_[row].assign(window.begin(), window.end());
    ids.ints()[row] = window.empty() ? 0 : window.back();
    starts.ints()[row] = static_cast<int32_t>(before.size());
  }
  return forward_(ids, starts, starts);
}

}  // namespace fg
