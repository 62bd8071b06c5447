// Convolution, pooling and upsampling. Callers see PyTorch's [batch, channels, height, width], but
// the work is done with the channels last, where they are contiguous. The compiler moves the
// permutes past elementwise ops, so those between two layers cancel.
#include <limits>

#include "graph/primitives.h"

namespace fg {
namespace {

Tensor channels_last(std::string_view op, const Tensor& x) {
  if (x.rank() != 4) fail(op, "expected [batch, channels, height, width], but got {}", x.shape());
  return permute(x, {0, 2, 3, 1});
}

Tensor channels_first(const Tensor& x) { return permute(x, {0, 3, 1, 2}); }

Tensor padded(const Tensor& x, const Extent& border, double value = 0) {
  return pad(pad(x, 2, border.width, border.width, value), 1, border.height, border.height, value);
}

/// [batch, height, width, c] gives [batch, rows, window height, columns, window width, c].
Tensor patches(const Tensor& x, const Extent& window, const Extent& stride) {
  return windows(windows(x, 2, window.width, stride.width), 1, window.height, stride.height);
}

void check_window(std::string_view op, const Tensor& x, const Extent& window, const Extent& stride,
                  const Extent& padding) {
  if (std::min({window.height, window.width, stride.height, stride.width}) < 1 ||
      std::min(padding.height, padding.width) < 0) {
    fail(op, "the window and the stride must be positive, and the padding cannot be negative");
  }
  if (window.height > x.size(2) + 2 * padding.height ||
      window.width > x.size(3) + 2 * padding.width) {
    fail(op, "a window of {} x {} does not fit into {}", window.height, window.width, x.shape());
  }
}

/// Filters are [height, width, groups, inputs, outputs], the last two counted within a group.
Extent window_of(const Tensor& filters) { return {filters.size(0), filters.size(1)}; }

/// With one channel in each group, matrices would have a single column.
bool is_depthwise(const Tensor& filters) { return filters.size(3) == 1 && filters.size(4) == 1; }

/// Patches as [groups, pixels, terms].
Tensor patch_matrices(const Tensor& patches, int64_t groups) {
  const Shape s = patches.shape();
  const Tensor grouped = reshape(patches, s.with(5, groups).join({s[5] / groups}));
  return reshape(permute(grouped, {5, 0, 1, 3, 2, 4, 6}),
                 {groups, s[0] * s[1] * s[3], s[2] * s[4] * s[5] / groups});
}

Tensor correlate(const Tensor& x, const Tensor& filters, const Extent& stride,
                 const Extent& padding);

/// For a stride of 1, the gradient of `x` is itself a correlation. The chain rule alone would store
/// a gradient for every element of every patch, and then add those up.
std::vector<Tensor> correlation_gradients(const Extent& padding, const std::vector<Tensor>& inputs,
                                          const Tensor& g) {
  const Tensor& filters = inputs[1];
  const Shape f = filters.shape();
  const Tensor all = patches(padded(inputs[0], padding), window_of(filters), 1);
  const Tensor to_x = correlate(g, swap_axes(flip(flip(filters, 0), 1), 3, 4), 1,
                                {f[0] - 1 - padding.height, f[1] - 1 - padding.width});
  if (is_depthwise(filters))
    return {to_x, reshape(sum(all * unsqueeze(unsqueeze(g, 3), 2), {0, 1, 3}), f)};
  const Tensor rows = swap_axes(reshape(g, {g.shape().range(0, 3).elements(), f[2], f[4]}), 0, 1);
  const Tensor to_filters = matmul(swap_axes(patch_matrices(all, f[2]), 1, 2), rows);
  return {to_x, permute(reshape(to_filters, {f[2], f[0], f[1], f[3], f[4]}), {1, 2, 0, 3, 4})};
}

/// One elementwise term for each place in the window.
Tensor depthwise_sum(const Tensor& patches, const Tensor& filters, const Shape& result) {
  Tensor total = Operand(0.0);
  for (int64_t i = 0; i < filters.size(0); ++i) {
    for (int64_t j = 0; j < filters.size(1); ++j) {
      const Tensor shifted = reshape(slice(slice(patches, 2, i, i + 1), 4, j, j + 1), result);
      total = total + shifted * flatten(slice(slice(filters, 0, i, i + 1), 1, j, j + 1));
    }
  }
  return total;
}

Tensor correlate(const Tensor& x, const Tensor& filters, const Extent& stride,
                 const Extent& padding) {
  const Shape f = filters.shape();
  const Tensor all = patches(padded(x, padding), window_of(filters), stride);
  const Shape result{x.size(0), all.size(1), all.size(3), f[2] * f[4]};
  const Tensor columns =
      reshape(permute(filters, {2, 0, 1, 3, 4}), {f[2], f[0] * f[1] * f[3], f[4]});
  Tensor y = is_depthwise(filters)
                 ? depthwise_sum(all, filters, result)
                 : reshape(swap_axes(matmul(patch_matrices(all, f[2]), columns), 0, 1), result);
  if (stride.height > 1 || stride.width > 1 || padding.height >= f[0] || padding.width >= f[1])
    return y;
  return with_gradient(y, {x, filters}, std::bind_front(correlation_gradients, padding));
}

Tensor convolve(std::string_view op, const Tensor& x, const Tensor& weight,
                const Conv2dOptions& options) {
  const Tensor pixels = channels_last(op, x);
  for (const Tensor& operand : {x, weight})
    require_dtype(op, "the input and the weight", operand, DType::f32);
  const int64_t groups = options.groups;
  if (weight.rank() != 4 || groups < 1 || weight.size(0) % groups != 0 ||
      weight.size(1) * groups != x.size(1)) {
    fail(op, "the input {} in {} group(s) needs a weight [outputs, {} / groups, ...], not {}",
         x.shape(), groups, x.size(1), weight.shape());
  }
  check_window(op, x, {weight.size(2), weight.size(3)}, options.stride, options.padding);
  const Tensor grouped =
      reshape(weight, Shape{groups, weight.size(0) / groups}.join(weight.shape().range(1, 4)));
  return channels_first(
      correlate(pixels, permute(grouped, {3, 4, 0, 2, 1}), options.stride, options.padding));
}

Tensor pooling_patches(std::string_view op, const Tensor& x, const Extent& window,
                       const PoolOptions& options, double border) {
  const Tensor pixels = cast(channels_last(op, x), DType::f32);
  const Extent stride = options.stride.value_or(window);
  check_window(op, x, window, stride, options.padding);
  if (2 * options.padding.height > window.height || 2 * options.padding.width > window.width)
    fail(op, "the padding can be at most half the window");
  return patches(padded(pixels, options.padding, border), window, stride);
}

}  // namespace

Tensor conv2d(const Operand& x, const Operand& weight, const Conv2dOptions& options) {
  return convolve("conv2d", x, weight, options);
}

Tensor conv1d(const Operand& x, const Operand& weight, const Conv1dOptions& options) {
  if (x.rank() != 3 || weight.rank() != 3) {
    fail("conv1d",
         "expected [batch, channels, length] and [outputs, channels, window], but got {} and {}",
         x.shape(), weight.shape());
  }
  // Through the same two permutes as images, so that they cancel in the same way.
  const Tensor image = channels_first(unsqueeze(swap_axes(x, 1, 2), 1));
  const Tensor y = convolve("conv1d", image, unsqueeze(weight, 2),
                            {{1, options.stride}, {0, options.padding}, options.groups});
  return swap_axes(squeeze(channels_last("conv1d", y), 1), 1, 2);
}

// Picked by position, so that a tie sends the whole gradient to the first, as in PyTorch.
Tensor max_pool2d(const Operand& x, const Extent& window, const PoolOptions& options) {
  const Tensor all =
      pooling_patches("max_pool2d", x, window, options, -std::numeric_limits<double>::infinity());
  const Axes within{2, 4};
  const auto positions = [window] { return iota({window.height, 1, window.width, 1}); };
  const auto gradients = [positions](const std::vector<Tensor>& inputs, const Tensor& g) {
    return std::vector{where(positions() == inputs[1], g, 0)};
  };
  const Tensor largest = max(all, within, true);
  const Tensor first =
      min(where(all == largest, positions(), window.height * window.width), within, true);
  return channels_first(squeeze(squeeze(with_gradient(largest, {all, first}, gradients), 4), 2));
}

Tensor avg_pool2d(const Operand& x, const Extent& window, const PoolOptions& options) {
  return channels_first(mean(pooling_patches("avg_pool2d", x, window, options, 0), {2, 4}));
}

Tensor upsample_nearest(const Operand& x, const Extent& factor) {
  const Tensor pixels = channels_last("upsample_nearest", x);
  if (factor.height < 1 || factor.width < 1)
    fail("upsample_nearest", "the factors must be positive");
  const Shape s = pixels.shape();
  const Tensor repeated = broadcast_to(reshape(pixels, {s[0], s[1], 1, s[2], 1, s[3]}),
                                       {s[0], s[1], factor.height, s[2], factor.width, s[3]});
  return channels_first(reshape(repeated, {s[0], s[1] * factor.height, s[2] * factor.width, s[3]}));
}

}  // namespace fg
