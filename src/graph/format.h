// Text formatting for messages and generated code.
#pragma once

#include <cstdint>
#include <format>
#include <string>
#include <string_view>

#include "fusegrad/shape.h"

template <>
struct std::formatter<fg::Shape> : std::formatter<std::string_view> {
  auto format(const fg::Shape& shape, std::format_context& context) const {
    return std::formatter<std::string_view>::format(fg::to_string(shape), context);
  }
};

template <>
struct std::formatter<fg::Axes> : std::formatter<fg::Shape> {};

template <>
struct std::formatter<fg::DType> : std::formatter<std::string_view> {
  auto format(fg::DType dtype, std::format_context& context) const {
    return std::formatter<std::string_view>::format(fg::to_string(dtype), context);
  }
};

namespace fg {

/// Appends `item` to a list whose items `separator` divides.
inline void append(std::string& list, std::string_view separator, std::string_view item) {
  if (!list.empty()) list += separator;
  list += item;
}

/// Reads like "128.0 MiB".
inline std::string format_bytes(int64_t bytes) {
  const double mebibytes = static_cast<double>(bytes) / (1 << 20);
  return mebibytes < 1024 ? std::format("{:.1f} MiB", mebibytes)
                          : std::format("{:.1f} GiB", mebibytes / 1024);
}

}  // namespace fg
