#include "compiler/layout.h"

#include <ranges>

#include "graph/format.h"
#include "graph/integers.h"

namespace fg {
namespace {

/// Adds a faster mode, keeping the axis in normal form.
void push(Axis& axis, Mode mode) {
  if (mode.size == 1) return;
  if (!axis.empty() && axis.back().stride == mode.size * mode.stride) {
    axis.back() = {axis.back().size * mode.size, mode.stride};
  } else {
    axis.push_back(mode);
  }
}

/// A position in the outer layout is a mixed-radix number with one digit for each of its modes.
/// Composition is a layout exactly when each inner mode moves one digit and no digit carries.
struct Digit {
  Mode mode;
  int64_t place;    // the position's step for one step of this digit
  int64_t lowest;   // the values that the digit takes, over all inner coordinates
  int64_t highest;  //
};

bool compose_mode(std::vector<Digit>& digits, Mode mode, Axis& result) {
  if (mode.stride == 0) {
    push(result, mode);
    return true;
  }
  const auto digit = std::ranges::find_if(
      digits, [&](const Digit& d) { return d.place <= std::abs(mode.stride); });
  if (mode.stride % digit->place != 0) return false;
  const int64_t step = mode.stride / digit->place;
  if (digit != digits.begin() && (mode.size - 1) * std::abs(step) >= digit->mode.size) {
    // It runs through this digit several times, and so moves the slower digits too.
    const int64_t run = digit->mode.size / std::abs(step);
    if (digit->mode.size % step != 0 || mode.size % run != 0) return false;
    if (!compose_mode(digits, {mode.size / run, mode.stride * run}, result)) return false;
    mode.size = run;
  }
  (step < 0 ? digit->lowest : digit->highest) += (mode.size - 1) * step;
  push(result, {mode.size, step * digit->mode.stride});
  return true;
}

}  // namespace

int64_t size_of(const Axis& axis) {
  int64_t size = 1;
  for (const Mode& mode : axis) size *= mode.size;
  return size;
}

bool varies(const Axis& axis) {
  return std::ranges::any_of(axis, [](const Mode& mode) { return mode.stride != 0; });
}

Layout row_major(const Shape& shape) {
  Layout layout{0, std::vector<Axis>(shape.rank())};
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    push(layout.axes[axis], {shape[axis], stride});
    stride *= shape[axis];
  }
  return layout;
}

Layout flattened(const Layout& layout) {
  Axis all;
  for (const Mode& mode : std::views::join(layout.axes)) push(all, mode);
  return {layout.offset, {all}};
}

std::pair<int64_t, int64_t> extent(const Layout& layout) {
  int64_t lowest = layout.offset;
  int64_t highest = layout.offset;
  for (const Mode& mode : std::views::join(layout.axes)) {
    (mode.stride < 0 ? lowest : highest) += (mode.size - 1) * mode.stride;
  }
  return {lowest, highest + 1};
}

std::optional<Layout> compose(const Layout& outer, const Layout& inner) {
  Axis modes = flattened(outer).axes[0];
  if (modes.empty()) modes.push_back({1, 0});
  Layout result{outer.offset + offset_at(modes, inner.offset), {}};

  std::vector<Digit> digits;
  int64_t place = size_of(modes);
  for (const Mode& mode : modes) {
    place /= mode.size;
    const int64_t start = inner.offset / place % mode.size;
    digits.push_back({mode, place, start, start});
  }
  for (const Axis& axis : inner.axes) {
    Axis& composed = result.axes.emplace_back();
    for (const Mode& mode : axis) {
      if (!compose_mode(digits, mode, composed)) return std::nullopt;
    }
  }
  const auto carries = [](const Digit& d) { return d.lowest < 0 || d.highest >= d.mode.size; };
  if (std::ranges::any_of(digits, carries)) return std::nullopt;
  return result;
}

bool vectorizes(const Layout& layout, int axis, int64_t width) {
  const Mode fastest = innermost(layout.axes[axis]);
  if (fastest.stride != 1 || fastest.size % width != 0 || layout.offset % width != 0) return false;
  return std::ranges::all_of(std::views::join(layout.axes), [&](const Mode& mode) {
    return &mode == &layout.axes[axis].back() || mode.stride % width == 0;
  });
}

Layout view_layout(const Graph& graph, const Node& view) {
  if (view.op == Op::Reshape) return row_major(view.shape);
  const Layout source = row_major(graph[view.inputs[0]].shape);
  Layout result{0, std::vector<Axis>(view.shape.rank())};
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    if (view.op == Op::Windows) {
      const int64_t stride = innermost(source.axes[axis > view.axis ? axis - 1 : axis]).stride;
      push(result.axes[axis], {view.shape[axis], axis == view.axis ? stride * view.step : stride});
      continue;
    }
    // A broadcast axis has size 1 in the source, and so stride 0.
    int64_t stride = innermost(source.axes[view.op == Op::Permute ? view.axes[axis] : axis]).stride;
    if (view.op == Op::Slice && axis == view.axis) {
      result.offset = view.index * stride;
      stride *= view.step;
    }
    push(result.axes[axis], {view.shape[axis], stride});
  }
  return result;
}

Layout reduction_layout(const Graph& graph, const Node& reduce) {
  const Layout source = row_major(graph[reduce.inputs[0]].shape);
  Layout result{0, std::vector<Axis>(2)};
  for (int axis = 0; axis < count(source.axes); ++axis) {
    push(result.axes[reduce.axes.contains(axis) ? 1 : 0], innermost(source.axes[axis]));
  }
  return result;
}

std::string to_string(const Layout& layout) {
  std::string axes;
  for (const Axis& axis : layout.axes) {
    std::string modes;
    for (const Mode& mode : axis) append(modes, " ", std::format("{}:{}", mode.size, mode.stride));
    append(axes, ", ", modes.empty() ? "1" : modes);
  }
  return std::format("+{} ({})", layout.offset, axes);
}

}  // namespace fg
