#include "io/files.h"

#include <unistd.h>

#include <cerrno>
#include <format>
#include <random>

#include "fusegrad/error.h"

namespace fg {
namespace {

std::string last_system_error() { return std::generic_category().message(errno); }

}  // namespace

std::ifstream open_to_read(const std::filesystem::path& path) {
  std::ifstream stream(path, std::ios::binary);
  if (!stream)
    throw InputError(std::format("cannot read {}: {}", path.string(), last_system_error()));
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

AtomicFile::AtomicFile(const std::filesystem::path& destination) : destination_(destination) {
  std::error_code unknown;
  const std::filesystem::file_status old = std::filesystem::status(destination, unknown);
  if (!destination.has_filename() || (exists(old) && !is_regular_file(old))) {
    throw InputError(
        std::format("cannot write '{}': give the name of an ordinary file", destination.string()));
  }
  if (exists(old)) destination_ = canonical(destination);  // a link stays a link
  draft_ =
      destination_.parent_path() / std::format(".fusegrad-{:08x}.part", std::random_device()());
  file_ = std::fopen(draft_.c_str(), "wbx");
  if (!file_) throw InputError(problem());
  if (exists(old)) permissions(draft_, old.permissions(), unknown);
}

AtomicFile::~AtomicFile() {
  static_cast<void>(std::fclose(file_));
  static_cast<void>(std::remove(draft_.c_str()));
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file_) != 1)
    throw Error(problem());
}

void AtomicFile::commit() {
  if (std::fflush(file_) != 0 || fsync(fileno(file_)) != 0 ||
      std::rename(draft_.c_str(), destination_.c_str()) != 0) {
    throw Error(problem());
  }
}

std::string AtomicFile::problem() const {
  return std::format("cannot write {}: {}", destination_.string(), last_system_error());
}

}  // namespace fg
