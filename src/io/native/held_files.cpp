// Drafts and claims are files that their process holds a lock on. The system drops the lock however
// the process ends, so one that is not locked has been abandoned, and anybody may remove it.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <format>
#include <thread>

#include "fusegrad/model_file.h"
#include "io/files.h"

namespace fg {
namespace {

/// Before its lock was got, a file may have lost its name to another.
bool has_name(int descriptor, const std::filesystem::path& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(descriptor, &opened) == 0 && lstat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

void remove_abandoned(const std::filesystem::path& folder) {
  std::error_code unlisted;
  for (const std::filesystem::path& path :
       std::filesystem::directory_iterator(folder / ".", unlisted)) {
    if (!path.filename().string().starts_with(held_prefix) ||
        (path.extension() != ".part" && path.extension() != ".lock"))
      continue;
    const int descriptor = open(path.c_str(), O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0) continue;
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 && has_name(descriptor, path))
      unlink(path.c_str());
    close(descriptor);
  }
}

}  // namespace

std::FILE* create_held(const std::filesystem::path& path) {
  remove_abandoned(path.parent_path());
  while (std::FILE* file = std::fopen(path.c_str(), "wbxe")) {
    // On a file system without locks, nothing is ever taken for abandoned.
    flock(fileno(file), LOCK_EX);
    if (has_name(fileno(file), path)) return file;
    static_cast<void>(std::fclose(file));
  }
  return nullptr;
}

FileClaim claim_file(const std::filesystem::path& path) {
  using namespace std::chrono_literals;
  require_writable(path);
  const std::filesystem::path destination = destination_of(path);
  const std::string name = destination.filename();
  const std::filesystem::path mark =
      destination.parent_path() /
      std::format("{}{:08x}.lock", held_prefix, checksum(std::as_bytes(std::span(name))));
  // A process that has just been killed takes a moment to let go.
  for (auto patience = 1000ms; patience > 0ms; patience -= 50ms) {
    if (std::FILE* file = create_held(mark)) {
      return {file, [mark = absolute(mark)](std::FILE* held) { discard_held(held, mark); }};
    }
    if (errno != EEXIST) throw InputError(cannot_write(path, errno));
    std::this_thread::sleep_for(50ms);
  }
  throw InputError(
      std::format("another run is writing {}; let it end, or choose another --out. If there is "
                  "none, remove {}",
                  path.string(), mark.string()));
}

void require_writable(const std::filesystem::path& path, int64_t bytes) {
  const AtomicFile trial(path);
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT)
    throw InputError(cannot_write(path, errno));
  if (const int fault = bytes > 0 ? posix_fallocate(trial.descriptor(), 0, bytes) : 0) {
    throw Error(std::format("{}; it takes at least {:.3g} MB, so make room or choose another --out",
                            cannot_write(path, fault), static_cast<double>(bytes) / 1e6));
  }
}

}  // namespace fg
