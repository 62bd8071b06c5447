#include "options.h"

#include <format>

#include "output.h"

namespace cli {

void ComputeOptions::add_to(CLI::App& command) {
  CLI::App& group = *command.add_option_group("Computing");
  group.add_option("--device", device, "Where to compute; `fusegrad devices` lists them")
      ->check(CLI::IsMember({"auto", "cpu", "webgpu", "cuda"}))
      ->capture_default_str();
  group
      .add_option("--dtype", dtype,
                  "Of activations: auto is bf16 on CUDA, else f32; f16 is for WebGPU")
      ->check(CLI::IsMember({"auto", "f32", "f16", "bf16"}))
      ->capture_default_str();
  group
      .add_option("--threads", device_options.threads, "For the CPU; by default one for each core")
      ->check(between(1, 1024));
  group.add_flag("!--no-avx512", device_options.avx512, "Hold the CPU to AVX2");
  group.add_flag("--portable-limits", device_options.portable_limits,
                 "Keep to the limits that every WebGPU device has");
  group.add_option("--seed", seed, "The same seed gives the same result");
  add_json_flag(command, json);
}

fg::Device ComputeOptions::open_device(double expected_flops) const {
  fg::DeviceOptions options = device_options;
  options.expected_flops = expected_flops;
  options.precision = dtype == "auto"   ? fg::Precision::fastest
                      : dtype == "bf16" ? fg::Precision::bf16
                      : dtype == "f16"  ? fg::Precision::f16
                                        : fg::Precision::f32;
  return fg::Device(device, options);
}

void add_json_flag(CLI::App& command, bool& json) {
  command.add_flag("--json", json, "Print the result as one JSON object");
}

CLI::Validator between(double least, double most) {
  const auto check = [=](const std::string& text) {
    double value = 0;
    const bool fits = CLI::detail::lexical_cast(text, value) && value >= least && value <= most;
    return fits ? "" : std::format("expected a number from {} to {}, not '{}'", least, most, text);
  };
  return {check, ""};
}

std::string describe(const fg::Device& device) {
  return std::format("{} ({})", device.info().name, device.info().description);
}

namespace {

bool is_own_model(const std::filesystem::path& path) try {
  return !fg::ModelFile(path).kind().empty();
} catch (const fg::InputError&) {
  return false;
}

}  // namespace

bool lies_in(const std::filesystem::path& path, const std::filesystem::path& folder) {
  std::error_code absent;
  if (path.empty() || !is_directory(folder, absent)) return false;
  const std::filesystem::path way = relative(absolute(path), folder, absent);
  return !way.empty() && *way.begin() != "..";
}

void require_distinct(const std::filesystem::path& output, const std::filesystem::path& other) {
  std::error_code absent;
  if (output.empty()) return;
  if (output == other || equivalent(output, other, absent) ||
      (is_regular_file(output, absent) && lies_in(output, other) && !is_own_model(output)))
    throw fg::InputError(std::format("writing {} would destroy {}; choose another name",
                                     output.string(), other.string()));
}

void require_free(const std::filesystem::path& output, bool force,
                  const std::vector<std::filesystem::path>& inputs, std::string_view option) {
  for (const std::filesystem::path& input : inputs) require_distinct(output, input);
  std::error_code absent;
  if (force || !exists(output, absent) ||
      (is_directory(output) && std::filesystem::is_empty(output)))
    return;
  throw fg::InputError(std::format("{} exists; replace it with --force, or choose another {}",
                                   output.string(), option));
}

}  // namespace cli
