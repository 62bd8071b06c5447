// Results go to standard output, and everything else to standard error.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace cli {

using Json = nlohmann::ordered_json;

std::string json_text(const Json& value);
void print_json(const Json& object);
void note(std::string_view message);

/// With control characters spelt out, so that text from a file cannot steer the terminal.
std::string printable(std::string_view text);
/// "804,096"
std::string with_commas(int64_t number);
/// "4.2 s", "3 min 20 s"
std::string duration_text(double seconds);

}  // namespace cli
