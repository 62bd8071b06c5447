// The data behind variables.
#pragma once

#include <string>

#include "fusegrad/array.h"
#include "graph/memory.h"

namespace fg {

/// A block of elements. Until a device needs it, it is only a list of recipes for its parts, so
/// that weights which are about to be loaded, or refused as too large, are never initialised.
class Storage {
 public:
  explicit Storage(int64_t size) : size_(size) {}

  int64_t size() const { return size_; }
  /// Null until `place_on`.
  const std::shared_ptr<Memory>& memory() const { return memory_; }
  void place_on(Allocator& allocator);

  /// `make` returns `size` elements.
  void write(int64_t offset, int64_t size, std::function<Array()> make);
  std::shared_ptr<Readback> read(int64_t offset, int64_t size) const;
  /// Takes over a range of `source`, whose generation advances.
  void move_from(int64_t offset, Storage& source, int64_t source_offset, int64_t size);

  /// Code compiled against an earlier generation may address a variable that has moved away.
  int generation() const { return generation_; }

 private:
  struct Recipe {
    int64_t offset;
    int64_t size;
    std::function<Array()> make;
  };

  int64_t size_;
  std::vector<Recipe> recipes_;  // a later one overrides an earlier one; the rest is zero
  std::shared_ptr<Memory> memory_;
  int generation_ = 0;
};

/// What all copies of one Variable share. It has either a storage or a parent.
struct VariableSlot {
  struct Position {
    std::shared_ptr<Storage> storage;
    int64_t offset;
  };

  std::string name;
  Shape shape;
  DType dtype;
  std::shared_ptr<Storage> storage{};
  std::shared_ptr<VariableSlot> parent{};
  int64_t offset = 0;

  Position position() const;
};

}  // namespace fg
