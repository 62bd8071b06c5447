#include "io/json.h"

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
      throw InputError("it is nested too deeply");
  }
  try {
    return Json::parse(text);
  } catch (const Json::exception& fault) {
    const std::string_view reason = fault.what();
    throw InputError(std::format("it is not JSON ({:.160})", reason.substr(reason.find("] ") + 2)));
  }
}

}  // namespace fg
