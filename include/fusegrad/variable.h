// State that lives on a device between calls: weights, optimiser moments, counters.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "fusegrad/array.h"
#include "fusegrad/result.h"
#include "fusegrad/tensor.h"

namespace fg {

struct VariableSlot;

/// A handle: copies refer to the same data. The data moves to a device when a compiled function
/// first uses it, and every function on that device then sees the live value.
class Variable {
 public:
  /// Zeros. The name appears in messages and printed graphs.
  explicit Variable(const Shape& shape, DType dtype = DType::f32, std::string name = "state");
  explicit Variable(Array value, std::string name = "state");

  const std::string& name() const;
  const Shape& shape() const;
  DType dtype() const;

  /// While tracing: the current value.
  operator Tensor() const;
  /// While tracing: gives it a new value, which later reads and later calls see.
  void assign(const Operand& value) const;

  /// Replaces the value, from the host.
  void set(Array value) const;
  /// The same, but `make` runs only if and when the value is needed.
  void set_lazily(std::function<Array()> make) const;
  /// The value after all calls made so far.
  Result read() const;

  /// The elements from `offset` on, under another shape. It shares this variable's data.
  Variable part(int64_t offset, const Shape& shape, std::string name) const;
  /// Lays variables of one type end to end in memory, keeping their values.
  static void pack(std::span<const Variable> variables);
  /// The variables as one vector, if they lie end to end.
  static std::optional<Variable> joined(std::span<const Variable> variables, std::string name);

 private:
  friend struct Trace;
  friend class Module;
  void rename(std::string name) const;
  explicit Variable(std::shared_ptr<VariableSlot> slot) : slot_(std::move(slot)) {}

  std::shared_ptr<VariableSlot> slot_;
};

/// Variables under the names that they have in a file.
using NamedVariables = std::vector<std::pair<std::string, Variable>>;

}  // namespace fg
