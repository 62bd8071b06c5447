// Device memory as state sees it. Backends implement these. Sizes and offsets count elements.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "fusegrad/shape.h"

namespace fg {

/// Bytes on their way from a device to the host.
class Readback {
 public:
  virtual ~Readback() = default;
  /// Never waits.
  virtual bool ready() = 0;
  /// Waits unless `ready()`.
  virtual std::span<const std::byte> bytes() = 0;
};

/// Bytes that are on the host already.
class HostReadback final : public Readback {
 public:
  explicit HostReadback(int64_t size) : data(size * element_bytes) {}
  bool ready() override { return true; }
  std::span<const std::byte> bytes() override { return data; }

  std::vector<std::byte> data;
};

/// Where each output of a Result lies in its Readback.
struct ResultLayout {
  struct Output {
    Shape shape;
    DType dtype;
    int64_t offset;
    std::string name{};  // of a capture
  };
  std::vector<Output> outputs;
  /// If set, sees the bytes before any are handed out, and throws if they report a fault.
  std::function<void(std::span<const std::byte>)> verify{};
};

class Allocator;

/// One allocation. Operations take effect in the order of their calls, launches included.
class Memory {
 public:
  virtual ~Memory() = default;
  virtual Allocator& allocator() const = 0;
  virtual void write(int64_t offset, std::span<const std::byte> bytes) = 0;
  /// `source` is another allocation of the same allocator.
  virtual void copy(int64_t offset, Memory& source, int64_t source_offset, int64_t size) = 0;
  virtual std::shared_ptr<Readback> read(int64_t offset, int64_t size) = 0;
};

class Allocator {
 public:
  virtual ~Allocator() = default;
  /// Zeroed memory, which keeps its allocator alive.
  virtual std::shared_ptr<Memory> allocate(int64_t size) = 0;
};

}  // namespace fg
