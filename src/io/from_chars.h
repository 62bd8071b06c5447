// std::from_chars, which Emscripten's C++ library has only for integers.
#pragma once

#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <string>

namespace fg {

template <class Number>
std::from_chars_result number_from(std::string_view text, Number& value) {
  if constexpr (requires { std::from_chars(nullptr, nullptr, value); }) {
    return std::from_chars(text.data(), text.data() + text.size(), value);
  } else {
    // strtod would also take leading spaces, a plus and hexadecimal.
    const std::string plain(
        text.substr(0, text.starts_with('+') ? 0 : text.find_first_of("xX \t\n\v\f\r")));
    char* end = nullptr;
    errno = 0;
    value = std::strtod(plain.c_str(), &end);
    return {text.data() + (end - plain.c_str()),
            end == plain.c_str() ? std::errc::invalid_argument : std::errc(errno)};
  }
}

}  // namespace fg
