// JSON from files that nobody vouches for.
#pragma once

#include <nlohmann/json.hpp>

namespace fg {

using Json = nlohmann::json;

/// Throws InputError, with the reason but no file name, if it is not JSON or is nested over 32
/// deep.
Json parse_json(std::string_view text);

}  // namespace fg
