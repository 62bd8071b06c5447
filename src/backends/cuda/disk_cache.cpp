#include "backends/cuda/disk_cache.h"

#include <filesystem>
#include <format>
#include <fstream>
#include <random>
#include <sstream>

namespace fg::cuda {
namespace {

std::filesystem::path cache_folder() {
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache && *cache == '/')
    return std::filesystem::path(cache) / "fusegrad/kernels";
  const char* const home = std::getenv("HOME");
  return home && *home == '/' ? std::filesystem::path(home) / ".cache/fusegrad/kernels" : "";
}

std::string digest(std::string_view bytes) {
  return std::format("{:016x}", std::hash<std::string_view>()(bytes));
}

}  // namespace

// A file starts with a digest of its key and its value together.
std::string cached_on_disk(const std::string& key, const std::function<std::string()>& build) {
  const std::filesystem::path folder = cache_folder();
  if (folder.empty()) return build();
  const std::filesystem::path file = folder / digest(key);
  std::ostringstream contents;
  contents << std::ifstream(file, std::ios::binary).rdbuf();
  const std::string_view stored = contents.view();
  std::string value(stored.substr(std::min<size_t>(16, stored.size())));
  if (stored.starts_with(digest(key + value))) return value;

  value = build();
  std::error_code unwritable;
  create_directories(folder, unwritable);
  const std::filesystem::path draft = folder / std::format("{:08x}.part", std::random_device()());
  if (std::ofstream(draft, std::ios::binary) << digest(key + value) << value << std::flush)
    rename(draft, file, unwritable);
  remove(draft, unwritable);
  return value;
}

}  // namespace fg::cuda
