// One stable sort for every type and key. Each use of std::sort is 4 KB more of WebAssembly.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

namespace fg {

inline std::vector<size_t> sorted_indices(size_t count,
                                          const std::function<bool(size_t, size_t)>& is_before) {
  std::vector<size_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  std::ranges::stable_sort(indices, std::cref(is_before));
  return indices;
}

template <class Item, class Key = std::identity>
void sort_by(std::vector<Item>& items, Key key = {}) {
  const auto is_before = [&](size_t a, size_t b) { return key(items[a]) < key(items[b]); };
  std::vector<Item> sorted;
  sorted.reserve(items.size());
  for (const size_t index : sorted_indices(items.size(), is_before))
    sorted.push_back(std::move(items[index]));
  items = std::move(sorted);
}

}  // namespace fg
