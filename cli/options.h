// What several commands share: their options, and the reading of text.
#pragma once

#include <CLI/CLI.hpp>

#include "fusegrad/fusegrad.h"

namespace cli {

/// For every command that computes.
struct ComputeOptions {
  void add_to(CLI::App& command);
  fg::Device open_device(double expected_flops = fg::DeviceOptions().expected_flops) const;

  std::string device = "auto";
  std::string dtype = "auto";
  fg::DeviceOptions device_options;
  std::optional<int64_t> seed;
  bool json = false;
};

void add_json_flag(CLI::App& command, bool& json);
/// Refuses a number outside [least, most], and NaN.
CLI::Validator between(double least, double most);
/// "webgpu (NVIDIA H100, Vulkan)"
std::string describe(const fg::Device& device);

/// These say what they have left out.
std::string read_text(const std::vector<std::filesystem::path>& paths);
std::vector<int32_t> encode(const fg::Tokenizer& tokenizer, std::string_view text);

}  // namespace cli
