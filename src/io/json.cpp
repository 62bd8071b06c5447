#include "io/json.h"

#include <cmath>
#include <format>

#include "fusegrad/error.h"

namespace fg {

Json parse_json(std::string_view text) {
  // Copying and printing a value recurse. The parser's own hook for this takes quadratic time.
  constexpr int deepest = 32;
  int depth = 0;
  bool is_in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '\\') ++at;
    if (letter == '"') is_in_string = !is_in_string;
    if (is_in_string) continue;
    if (letter == ']' || letter == '}') --depth;
    if ((letter == '[' || letter == '{') && ++depth > deepest)
      throw InputError(std::format("it is nested too deeply, past {} levels", deepest));
  }
  try {
    return Json::parse(text);
  } catch (const Json::exception& fault) {
    const std::string_view reason = fault.what();
    throw InputError(std::format("it is not JSON ({:.160})", reason.substr(reason.find("] ") + 2)));
  }
}

int64_t whole_number(const Json& value) {
  const double number = value.is_number() ? value.get<double>() : 0.5;
  if (number == std::floor(number) && std::abs(number) < 0x1p63) return value.get<int64_t>();
  throw InputError(std::format("{:.40} is not a whole number that fits", value.dump()));
}

std::vector<int64_t> whole_numbers(const Json& list) {
  std::vector<int64_t> numbers;
  for (const Json& value : list.get_ref<const Json::array_t&>())
    numbers.push_back(whole_number(value));
  return numbers;
}

}  // namespace fg
