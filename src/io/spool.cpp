#include "io/spool.h"

#include <algorithm>
#include <filesystem>
#include <format>
#include <random>

#include "fusegrad/error.h"

namespace fg {

void Spool::append(std::string_view bytes) {
  constexpr size_t most_in_memory = 32 << 20;
  if (tail_.size() + bytes.size() <= most_in_memory) return static_cast<void>(tail_ += bytes);

  std::error_code unknown;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(unknown);
  if (!file_.is_open()) {
    const std::filesystem::path own =
        folder / std::format("fusegrad-{:08x}", std::random_device()());
    if (create_directory(own, unknown)) {
      permissions(own, std::filesystem::perms::owner_all, unknown);
      file_.rdbuf()->pubsetbuf(nullptr, 0);  // reads are small, and jump about
      file_.open(own / "spool", std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary);
      remove_all(own, unknown);
    }
  }
  if (!(file_.seekp(spilled_) << tail_ << bytes << std::flush))
    throw Error(
        std::format("cannot write a temporary file in '{}'; set TMPDIR to a folder with room",
                    folder.string()));
  spilled_ = size() + std::ssize(bytes);
  tail_.clear();
}

void Spool::read(int64_t offset, std::span<char> bytes) const {
  const int64_t from_file = std::clamp<int64_t>(spilled_ - offset, 0, std::ssize(bytes));
  if (from_file > 0) {
    const std::scoped_lock lock(reading_);
    if (!file_.seekg(offset).read(bytes.data(), from_file))
      throw Error("cannot read a temporary file back");
  }
  if (from_file < std::ssize(bytes))
    tail_.copy(&bytes[from_file], bytes.size() - from_file, offset + from_file - spilled_);
}

}  // namespace fg
