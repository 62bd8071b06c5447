#include "output.h"

#include <format>
#include <iostream>

#include "fusegrad/ranks.h"

namespace cli {

std::string json_text(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void print_json(const Json& object) { std::cout << json_text(object) << '\n'; }

void note(std::string_view message) {
  // In one write: mpirun may put the start of a line onto the other stream.
  if (fg::ranks().rank == 0) std::cerr << printable(message) + '\n';
}

std::string printable(std::string_view text) {
  std::string result;
  for (const unsigned char byte : text) {
    if (byte >= ' ' && byte != 0x7f) {
      result += static_cast<char>(byte);
    } else {
      result += byte == '\n' ? "\\n" : std::format("\\x{:02x}", byte);
    }
  }
  return result;
}

std::string with_commas(int64_t number) {
  return number < 1000 ? std::to_string(number)
                       : std::format("{},{:03}", with_commas(number / 1000), number % 1000);
}

std::string duration_text(double seconds) {
  const auto whole = static_cast<int64_t>(seconds);
  if (whole < 60) return std::format("{:.1f} s", seconds);
  return whole < 3600 ? std::format("{} min {} s", whole / 60, whole % 60)
                      : std::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

}  // namespace cli
