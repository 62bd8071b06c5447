// The algebra that makes views free. A layout maps coordinates to addresses. Each of its axes is a
// list of modes, so that a reshape of a permuted tensor is still a layout: an axis with the modes
// (4, 10) and (3, 1) counts to 12 in mixed radix and visits 0 1 2, 10 11 12, 20 21 22, 30 31 32.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace fg {

struct Mode {
  int64_t size;
  int64_t stride;
  auto operator<=>(const Mode&) const = default;
};

/// The slowest mode first. No mode has size 1, and none could be merged with its neighbour.
using Axis = std::vector<Mode>;

struct Layout {
  int64_t offset = 0;
  std::vector<Axis> axes;
  auto operator<=>(const Layout&) const = default;
};

int64_t size_of(const Axis& axis);
/// The fastest mode; (1, 0) for an axis of size 1.
inline Mode innermost(const Axis& axis) { return axis.empty() ? Mode{1, 0} : axis.back(); }
/// What `axis` adds to the address at `position`.
inline int64_t offset_at(const Axis& axis, int64_t position) {
  if (axis.empty()) return 0;
  int64_t offset = 0;
  for (size_t i = axis.size() - 1; i > 0; --i) {
    offset += position % axis[i].size * axis[i].stride;
    position /= axis[i].size;
  }
  return offset + position * axis[0].stride;
}
/// Whether the address changes along `axis`.
bool varies(const Axis& axis);

Layout row_major(const Shape& shape);
/// The same addresses in the same order, as one axis.
Layout flattened(const Layout& layout);
/// The lowest address and one past the highest.
std::pair<int64_t, int64_t> extent(const Layout& layout);

/// Looks up `outer`, flattened, at the positions that `inner` gives. The result has the axes of
/// `inner`. Nothing if that is no layout, as when six elements are cut into groups of four.
std::optional<Layout> compose(const Layout& outer, const Layout& inner);

/// Whether each `width` neighbours along `axis`, from a multiple of that on, are an aligned vector.
bool vectorizes(const Layout& layout, int axis, int64_t width = 4);

/// For each element of a view node, its row-major position in the node's input.
Layout view_layout(const Graph& graph, const Node& view);
/// [results, terms of each] of a Reduce node, as row-major positions in its input.
Layout reduction_layout(const Graph& graph, const Node& reduce);

std::string to_string(const Layout& layout);

}  // namespace fg
