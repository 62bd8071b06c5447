// Lets values be written straight to where they are wanted: into their part of a concat, into an
// output, or in the order that a later permute and reshape would copy them to. This is what folds
// concat and pad into the writer, and what lays all gradients flat at no cost.
#pragma once

#include "compiler/plan.h"

namespace fg {

/// Views are followed by recursion, so a longer chain of them is cut by a copy.
inline constexpr int deepest_views = 32;

/// A part of a concat, or an output, that could not be placed and has to be copied.
struct Copy {
  NodeId source;
  Access destination;
};

/// An Access here has one axis: the node's elements in row-major order.
struct Placements {
  std::vector<std::optional<Access>> places;     // for each node
  std::vector<std::vector<Copy>> concat_copies;  // for each node
  std::vector<Copy> output_copies;
  std::vector<Update> updates;  // those that could not be placed
};

/// Adds the buffers for inputs, state, outputs and concats to `plan`. State block i is buffer i.
Placements place(const Graph& graph, Plan& plan);

Access new_buffer(Plan& plan, Buffer::Role role, int64_t size, std::string name);
/// A new temporary buffer that holds the node in row-major order.
Access new_temporary(const Graph& graph, NodeId id, Plan& plan);

/// Where the graph's state number `state` lies, for a value of `size` elements.
Access state_access(const Graph& graph, int64_t state, int64_t size);

/// `access` under the axes of `shape`, if each is a single mode and the last is contiguous.
std::optional<Access> as_plain_tensor(const Access& access, const Shape& shape);

}  // namespace fg
