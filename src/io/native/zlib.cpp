// What zlib is used for.
#include <zlib.h>

#include "fusegrad/model_file.h"
#include "io/files.h"
#include "io/unzipped_file.h"

namespace fg {

uint32_t checksum(std::span<const std::byte> bytes, uint32_t before) {
  if (bytes.empty()) return before;  // zlib takes a null pointer for a fresh start
  return crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

// zlib reads plain files as they are.
UnzippedFile::UnzippedFile(const std::filesystem::path& path)
    : file_(gzopen(path.c_str(), "rb"), gzclose) {
  if (!file_) open_to_read(path);  // which says why
}

bool UnzippedFile::read(std::span<std::byte> bytes) {
  return gzfread(bytes.data(), 1, bytes.size(), static_cast<gzFile>(file_.get())) == bytes.size();
}

// Only at the end does zlib compare its checksum.
bool UnzippedFile::ends_well() {
  auto* const file = static_cast<gzFile>(file_.get());
  int error = Z_OK;
  const bool has_more = gzgetc(file) >= 0;
  gzerror(file, &error);
  return !has_more && error == Z_OK;
}

}  // namespace fg
