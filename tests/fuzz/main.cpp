// Changes good inputs a little at a time, and keeps each that takes the readers somewhere new.
#include <sys/time.h>

#include <format>
#include <fstream>
#include <iostream>
#include <random>

#include "coverage.h"
#include "fusegrad/fusegrad.h"
#include "mutate.h"
#include "readers.h"

// No input is larger than some kilobytes, so none has a reason to take much memory.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" const char* __asan_default_options() {
  return "max_allocation_size_mb=256:hard_rss_limit_mb=2048:handle_abort=1:detect_odr_violation=0";
}

namespace fg::fuzz {
namespace {

/// Returns whether the input was accepted. A hang ends the process, as any other fault does.
bool is_accepted(const Reader& reader, const std::filesystem::path& folder) try {
  const itimerval cpu_time{.it_interval = {}, .it_value = {.tv_sec = 30, .tv_usec = 0}};
  setitimer(ITIMER_VIRTUAL, &cpu_time, nullptr);
  reader.use(folder);
  return true;
} catch (const InputError&) {
  return false;
} catch (const Diverged&) {
  return false;
}

void fill(const std::filesystem::path& folder, const Files& files) {
  remove_all(folder);
  create_directories(folder);
  for (const auto& [name, bytes] : files) std::ofstream(folder / name, std::ios::binary) << bytes;
}

void explore(const Reader& reader, int64_t runs, uint64_t seed,
             const std::filesystem::path& folder) {
  fill(folder, {});
  std::vector<Files> kept = reader.examples(folder);
  for (const Files& example : kept) {
    fill(folder, example);
    reader.use(folder);
    found_new_branches();
  }
  const int64_t first_branches = branches_seen();

  Random random(seed);
  const auto any_of = [&](auto& items) -> auto& {
    return *std::next(items.begin(), random.below(std::ssize(items)));
  };
  std::vector<Files> sound = kept;  // a second change to a refused input is seldom even looked at
  int64_t accepted = 0;
  for (int64_t run = 0; run < runs; ++run) {
    Files files = any_of(random.below(4) == 0 ? kept : sound);
    do {
      const std::string& other = any_of(any_of(kept)).second;
      mutate(any_of(files).second, other, random);
    } while (random.below(3) == 0);
    fill(folder, files);
    const bool is_sound = is_accepted(reader, folder);
    accepted += is_sound ? 1 : 0;
    if (!found_new_branches()) continue;
    kept.push_back(files);
    if (is_sound) sound.push_back(files);
  }
  remove_all(folder);
  std::cout << std::format("{} inputs, {} accepted, {} kept; from {} to {} branches\n", runs,
                           accepted, kept.size(), first_branches, branches_seen());
}

}  // namespace
}  // namespace fg::fuzz

int main(int argc, char** argv) {
  using namespace fg::fuzz;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() < 2 || arguments.size() > 3 || !readers().contains(arguments[0])) {
    std::cerr << "usage: fuzz model|huggingface|tokenizer|table|idx (RUNS SEED | FOLDER)\n";
    return 2;
  }
  fg::set_default_device(fg::Device("cpu", {.threads = 1}));
  const Reader& reader = readers().at(arguments[0]);
  if (arguments.size() == 2) {
    std::cout << (is_accepted(reader, arguments[1]) ? "accepted\n" : "refused\n");
    return 0;
  }
  const std::filesystem::path folder = std::filesystem::temp_directory_path() /
                                       std::format("fusegrad-fuzz-{:08x}", std::random_device()());
  std::cerr << std::format("A fault leaves its input for `fuzz {} {}`\n", arguments[0],
                           folder.string());
  explore(reader, std::stoll(arguments[1]), std::stoull(arguments[2]), folder);
}
