// Values that a device may still be computing.
#pragma once

#include <memory>

#include "fusegrad/array.h"

namespace fg {

class Readback;
struct ResultLayout;

/// A future for the outputs of one call. It stays valid however many calls follow, and nothing is
/// fetched from the device until it is asked for.
class Result {
 public:
  Result() = default;
  Result(std::shared_ptr<Readback> data, std::shared_ptr<const ResultLayout> layout);

  /// The number of outputs, captures included.
  int size() const;
  /// The name under which an output was captured; empty for one that the function returns.
  const std::string& name(int output) const;
  /// Whether reading would return at once. Never waits.
  bool ready() const;
  /// One output. Waits unless `ready()`.
  Array array(int output = 0) const;
  /// The value of an output that has a single element. Waits unless `ready()`.
  double item(int output = 0) const;
  /// The same, for a value that was captured under this name.
  Array array(std::string_view name) const { return array(position_of(name)); }
  double item(std::string_view name) const { return item(position_of(name)); }

 private:
  int position_of(std::string_view name) const;
  std::span<const std::byte> fetch(int output) const;

  std::shared_ptr<Readback> data_;
  std::shared_ptr<const ResultLayout> layout_;
};

}  // namespace fg
