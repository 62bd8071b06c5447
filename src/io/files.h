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

/// The file that writing to `path` replaces, so that a link stays a link. Throws InputError unless
/// that is an ordinary file, or none.
std::filesystem::path destination_of(const std::filesystem::path& path);
std::string cannot_write(const std::filesystem::path& path, int error_number);

/// The start of the name of a file that is to last no longer than its process.
inline constexpr std::string_view held_prefix = ".fusegrad-";
/// Makes such a file, and removes those that killed processes have left in its folder. Null, with
/// `errno`, if it cannot or the name is taken.
std::FILE* create_held(const std::filesystem::path& path);
void discard_held(std::FILE* file, const std::filesystem::path& path);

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
  int descriptor() const { return fileno(file_); }

 private:
  std::filesystem::path destination_, draft_;
  std::FILE* file_;
};

}  // namespace fg
