// JSON from files that nobody vouches for.
#pragma once

#include <nlohmann/json.hpp>

namespace fg {

using Json = nlohmann::json;

/// Throws InputError, with the reason but no file name, if it is not JSON or is nested over 32
/// deep.
Json parse_json(std::string_view text);
/// Throws InputError unless it is a whole number of a sane size. Json's own conversion would drop a
/// fraction, and is undefined for a large float.
int64_t whole_number(const Json& value);
std::vector<int64_t> whole_numbers(const Json& list);

}  // namespace fg
