// The options that several commands share.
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
/// Refuses to write where something is, unless `force`, and ever to write onto an input.
void require_free(const std::filesystem::path& output, bool force,
                  const std::vector<std::filesystem::path>& inputs,
                  std::string_view option = "--out");
/// If `other` is a folder, all that it holds counts, but for fusegrad's own models.
void require_distinct(const std::filesystem::path& output, const std::filesystem::path& other);
bool lies_in(const std::filesystem::path& path, const std::filesystem::path& folder);

}  // namespace cli
