// libc++ prints a float to a given precision from 100 KB of tables. The linker puts these two in
// place of its functions (see cmake/wasm.cmake), and printf is there anyway.
#include <charconv>
#include <cstdint>
#include <cstdio>
#include <string>

namespace {

std::to_chars_result print(char* first, char* last, const char* format, double value,
                           uint32_t precision) {
  const int digits = static_cast<int>(precision);
  std::string text(std::snprintf(nullptr, 0, format, digits, value), ' ');
  if (std::ssize(text) > last - first) return {last, std::errc::value_too_large};
  std::snprintf(text.data(), text.size() + 1, format, digits, value);
  return {first + text.copy(first, text.size()), {}};
}

}  // namespace

std::to_chars_result print_fixed(char* first, char* last, double value, uint32_t precision) asm(
    "__wrap__ZNSt3__220__d2fixed_buffered_nEPcS0_dj");
std::to_chars_result print_scientific(
    char* first, char* last, double value,
    uint32_t precision) asm("__wrap__ZNSt3__218__d2exp_buffered_nEPcS0_dj");

std::to_chars_result print_fixed(char* first, char* last, double value, uint32_t precision) {
  return print(first, last, "%.*f", value, precision);
}

std::to_chars_result print_scientific(char* first, char* last, double value, uint32_t precision) {
  return print(first, last, "%.*e", value, precision);
}
