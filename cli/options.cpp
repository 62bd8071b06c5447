#include "options.h"

#include <format>

#include "output.h"

namespace cli {

void ComputeOptions::add_to(CLI::App& command) {
  CLI::App& group = *command.add_option_group("Computing");
  group.add_option("--device", device, "Where to compute; `fusegrad devices` lists them")
      ->check(CLI::IsMember({"auto", "cpu", "webgpu", "cuda"}))
      ->capture_default_str();
  group.add_option("--dtype", dtype, "The type of the numbers")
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
  fg::Device opened(device, options);
  if (dtype != "auto" && dtype != "f32") {
    throw fg::InputError(std::format("the device {} does not compute in {}; use --dtype f32",
                                     opened.info().name, dtype));
  }
  return opened;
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

std::string read_text(const std::vector<std::filesystem::path>& paths) {
  fg::Corpus corpus = fg::read_text(paths);
  if (const size_t skipped = corpus.skipped.size(); skipped > 0) {
    note(std::format("left out {}{}: not UTF-8 text", corpus.skipped.front().string(),
                     skipped > 1 ? std::format(" and {} more", skipped - 1) : ""));
  }
  return std::move(corpus.text);
}

std::vector<int32_t> encode(const fg::Tokenizer& tokenizer, std::string_view text) {
  fg::Tokenizer::Encoded encoded = tokenizer.encode(text);
  if (!encoded.unknown.empty())
    note(std::format("left out the characters that the model never saw: {:.60}", encoded.unknown));
  return std::move(encoded.ids);
}

}  // namespace cli
