#include "io/files.h"

#include <unistd.h>

#include <cerrno>
#include <format>
#include <random>

#include "fusegrad/error.h"

namespace fg {

std::ifstream open_to_read(const std::filesystem::path& path) {
  std::ifstream stream(path, std::ios::binary);
  if (!stream)
    throw InputError(
        std::format("cannot read {}: {}", path.string(), std::generic_category().message(errno)));
  if (std::filesystem::is_directory(path))
    throw InputError(std::format("cannot read {}: it is a folder", path.string()));
  return stream;
}

std::string magic_of(const std::filesystem::path& path) {
  std::string start(4, ' ');
  std::error_code absent;
  if (is_regular_file(path, absent)) open_to_read(path).read(start.data(), std::ssize(start));
  return start;
}

std::filesystem::path destination_of(const std::filesystem::path& path) {
  std::error_code fault;
  const std::filesystem::file_status old = std::filesystem::status(path, fault);
  if (!status_known(old)) throw InputError(cannot_write(path, fault.value()));
  if (!path.has_filename() || (exists(old) && !is_regular_file(old))) {
    throw InputError(
        std::format("cannot write '{}': give the name of an ordinary file", path.string()));
  }
  return is_symlink(path) ? destination_of(path.parent_path() / read_symlink(path)) : path;
}

std::string cannot_write(const std::filesystem::path& path, int error_number) {
  return std::format("cannot write {}: {}", path.string(),
                     std::generic_category().message(error_number));
}

void discard_held(std::FILE* file, const std::filesystem::path& path) {
  static_cast<void>(std::remove(path.c_str()));  // first, since once it is closed the name is free
  static_cast<void>(std::fclose(file));
}

AtomicFile::AtomicFile(const std::filesystem::path& destination)
    : destination_(destination_of(destination)),
      draft_(destination_.parent_path() /
             std::format("{}{:08x}.part", held_prefix, std::random_device()())),
      file_(create_held(draft_)) {
  if (!file_) throw InputError(cannot_write(destination_, errno));
  std::error_code unknown;
  if (const std::filesystem::file_status old = status(destination_, unknown); exists(old))
    permissions(draft_, old.permissions(), unknown);
}

AtomicFile::~AtomicFile() { discard_held(file_, draft_); }

void AtomicFile::write(std::span<const std::byte> bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file_) != 1)
    throw Error(cannot_write(destination_, errno));
}

void AtomicFile::commit() {
  if (std::fflush(file_) != 0 || fsync(descriptor()) != 0 ||
      std::rename(draft_.c_str(), destination_.c_str()) != 0) {
    throw Error(cannot_write(destination_, errno));
  }
}

}  // namespace fg
