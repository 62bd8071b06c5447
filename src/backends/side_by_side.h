// Building kernels on all cores.
#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <future>
#include <numeric>
#include <vector>

#include "backends/host.h"

namespace fg {

/// Calls `work` for each number below `count`, the largest by `size` first. Throws what one throws.
inline void side_by_side(size_t count, const std::function<size_t(size_t)>& size,
                         const std::function<void(size_t)>& work) {
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), size);
  std::atomic<size_t> next = 0;
  const auto take_turns = [&] {
    for (size_t i = next++; i < count; i = next++) work(order[i]);
  };
  const size_t threads = count > 1 ? std::min<size_t>(count, usable_cores()) : 1;
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < threads)
    helpers.push_back(std::async(std::launch::async, take_turns));
  take_turns();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace fg
