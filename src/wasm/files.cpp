// In place of zlib, DuckDB and locks. Files are those of Emscripten's file system, in the host's
// memory, which no other process sees.
#include "io/files.h"

#include <array>
#include <format>

#include "fusegrad/model_file.h"
#include "io/tables.h"
#include "io/unzipped_file.h"

namespace fg {

// Table k gives the remainder of a byte that has k more after it.
uint32_t checksum(std::span<const std::byte> bytes, uint32_t before) {
  static const auto tables = [] {
    std::array<std::array<uint32_t, 256>, 4> made{};
    for (uint32_t byte = 0; byte < 256; ++byte) {
      for (uint32_t remainder = byte; auto& table : made) {
        for (int bit = 0; bit < 8; ++bit)
          remainder = remainder >> 1U ^ (remainder & 1U) * 0xEDB88320U;
        table[byte] = remainder;
      }
    }
    return made;
  }();
  uint32_t sum = ~before;
  for (uint32_t word = 0; bytes.size() >= sizeof word; bytes = bytes.subspan(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    word ^= sum;
    sum = tables[3][word & 255U] ^ tables[2][word >> 8U & 255U] ^ tables[1][word >> 16U & 255U] ^
          tables[0][word >> 24U];
  }
  for (const std::byte byte : bytes)
    sum = sum >> 8U ^ tables[0][(sum ^ static_cast<uint32_t>(byte)) & 255U];
  return ~sum;
}

std::FILE* create_held(const std::filesystem::path& path) {
  return std::fopen(path.c_str(), "wbx");
}

FileClaim claim_file(const std::filesystem::path&) { return {}; }

void require_writable(const std::filesystem::path&, int64_t) {}

UnzippedFile::UnzippedFile(const std::filesystem::path& path)
    : file_(std::make_shared<std::ifstream>(open_to_read(path))) {}

bool UnzippedFile::read(std::span<std::byte> bytes) {
  return static_cast<std::ifstream*>(file_.get())
      ->read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))
      .good();
}

bool UnzippedFile::ends_well() { return static_cast<std::ifstream*>(file_.get())->peek() == EOF; }

std::unique_ptr<Table> open_parquet(const std::filesystem::path& path) {
  throw InputError(
      std::format("{} is Parquet, which only the command line reads; save it as CSV or JSON Lines",
                  path.string()));
}

}  // namespace fg
