// What the reader and the writer of model files agree on. A file is a 64-bit length, a JSON header
// of that length, and the tensors' bytes end to end. Everything is little-endian.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "fusegrad/model_file.h"

namespace fg::safetensors {

static_assert(std::endian::native == std::endian::little);

inline constexpr int64_t format_version = 2;
inline constexpr uint64_t longest_header = 100'000'000;  // the format's own limit
inline constexpr const char* metadata_key = "__metadata__";
inline constexpr const char* version_key = "format_version";
/// One number for each tensor, in the order of their names, divided by spaces.
inline constexpr const char* checksums_key = "checksums";

/// A JSON object: for each tensor that is stored as blocks of bytes, its bits and then its shape.
inline constexpr const char* packed_key = "packed";

/// Gives the metadata of an earlier version what later ones have added.
inline void upgrade(Metadata& metadata) {
  const auto has = [&](const char* key, const char* value) {
    return metadata.contains(key) && metadata.at(key) == value;
  };
  if (!has(version_key, "1") || !has("kind", "gpt")) return;
  metadata.insert({{"config.positions", "learned"},
                   {"config.rotary_base", "10000"},
                   {"config.norm", "layer"},
                   {"config.epsilon", "1e-05"},
                   {"config.activation", "gelu"},
                   {"config.hidden", "0"},
                   {"config.key_heads", "0"},
                   {"config.head_size", "0"},
                   {"config.qk_norm", "false"},
                   {"config.output_projection", "true"},
                   {"config.tied_head", "true"},
                   {"config.bias", "false"},
                   {"config.lora_rank", "0"},
                   {"config.lora_scale", "2"},
                   {"recipe.optimizer", "adamw"},
                   {"recipe.window", "0"},
                   {"recipe.only", "[]"},
                   {"tokenizer.added", "[]"},
                   {"tokenizer.system", ""}});
}

inline bool is_finite(const Array& array) {
  if (array.dtype() != DType::f32) return true;
  // With no early exit, the compiler uses vectors. Only an exponent of all ones carries into the
  // sign.
  uint32_t carries = 0;
  for (const float x : array.floats())
    carries |= (std::bit_cast<uint32_t>(x) & 0x7f800000U) + 0x00800000U;
  return carries >> 31U == 0;
}

}  // namespace fg::safetensors
