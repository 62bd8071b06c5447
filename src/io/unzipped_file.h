// A file that may be gzipped. In WebAssembly, the host has unzipped it already.
#pragma once

#include <filesystem>
#include <memory>
#include <span>

namespace fg {

class UnzippedFile {
 public:
  /// Throws InputError, with the path and the reason.
  explicit UnzippedFile(const std::filesystem::path& path);

  /// Returns whether there were so many.
  bool read(std::span<std::byte> bytes);
  /// Whether all has been read, and was undamaged.
  bool ends_well();

 private:
  std::shared_ptr<void> file_;
};

}  // namespace fg
