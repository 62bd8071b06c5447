// Bytes that are written once and then read in any order. Up to 32 MiB stay in memory; more go to a
// file without a name, in the system's temporary folder.
#pragma once

#include <fstream>
#include <mutex>
#include <span>
#include <string>

namespace fg {

class Spool {
 public:
  int64_t size() const { return spilled_ + std::ssize(tail_); }
  void append(std::string_view bytes);
  void read(int64_t offset, std::span<char> bytes) const;

 private:
  mutable std::fstream file_;
  mutable std::mutex reading_;  // of the file, which has one position
  int64_t spilled_ = 0;
  std::string tail_;
};

}  // namespace fg
