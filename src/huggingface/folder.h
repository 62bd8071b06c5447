// The files of a Hugging Face model.
#pragma once

#include <filesystem>
#include <set>

#include "io/json.h"

namespace fg::huggingface {

inline constexpr const char* config_file = "config.json";
inline constexpr const char* tokenizer_file = "tokenizer.json";
inline constexpr const char* tokenizer_config_file = "tokenizer_config.json";
inline constexpr const char* template_file = "chat_template.jinja";
inline constexpr const char* weights_file = "model.safetensors";
inline constexpr const char* index_file = "model.safetensors.index.json";

/// Its errors name the file.
Json read_json(const std::filesystem::path& path);
/// Whether it is safe as one part of a path or an address.
bool is_plain_name(std::string_view name);
/// The files that an index lists, each a plain name.
std::set<std::string> shard_names(const std::filesystem::path& index);

}  // namespace fg::huggingface
