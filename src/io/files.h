// Opening and replacing files, with errors that a user can act on.
#pragma once

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <span>

namespace fg {

/// Throws InputError, with the path and the reason.
std::ifstream open_to_read(const std::filesystem::path& path);

/// Its first four bytes. Spaces for a pipe, which can be read only once.
std::string magic_of(const std::filesystem::path& path);

/// Written beside its destination and then renamed onto it, so that a crash or a full disk leaves
/// the old file as it was. Without `commit`, nothing remains of it.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& destination);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::span<const std::byte> bytes);
  void commit();

 private:
  std::string problem() const;

  std::filesystem::path destination_, draft_;
  std::FILE* file_ = nullptr;
};

}  // namespace fg
