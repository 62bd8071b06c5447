#include "mutate.h"

#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

namespace fg::fuzz {
namespace {

using Json = nlohmann::json;
using namespace std::literals;

// clang-format off
constexpr std::array odd_values = {
    "0", "1", "2", "3", "-1", "7", "255", "4096", "65536", "1048576", "2147483647", "4294967296",
    "1000000000", "9223372036854775807", "-9223372036854775808", "18446744073709551615", "0.5",
    "1e-300", "1e30", "-1e300", "true", "false", "null", "[]", "{}", "[[]]", R"("")", R"("nan")",
    R"("../x")", R"("\u0000")"};
constexpr std::array odd_pieces = {
    ","sv, ";"sv, "\t"sv, "|"sv, "\n"sv, "\r"sv, R"(")"sv, R"("")"sv, " "sv, "["sv, "]"sv, "['"sv, "{"sv,
    "}"sv, R"(\)"sv, "("sv, ")"sv, "*"sv, "+"sv, "?"sv, "."sv, "-"sv, "e"sv, "−"sv, "😀"sv, "\u0301"sv,
    "ÿ"sv, "\xFF"sv, "\xE2\x82"sv, "\xEF\xBB\xBF"sv, "\0"sv, "\0\0\0\1"sv, "\x7F\xFF\xFF\xFF"sv,
    "__label__"sv, "label"sv, "text"sv, "NA"sv, "<|im_end|>"sv, "<|endoftext|>"sv};
// clang-format on

Json parsed(std::string_view text) { return Json::parse(text, nullptr, false); }

std::string printed(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// Empty unless it is a safetensors file.
std::string_view header_of(std::string_view bytes) {
  uint64_t length = 0;
  if (bytes.size() <= sizeof length) return {};
  std::memcpy(&length, bytes.data(), sizeof length);
  return length <= bytes.size() - sizeof length ? bytes.substr(sizeof length, length) : "";
}

void list_values(Json& json, std::vector<Json*>& values) {
  values.push_back(&json);
  if (!json.is_structured()) return;
  for (Json& part : json) list_values(part, values);
}

/// Puts the tensors end to end again, after a change of their shapes.
void lay_out(Json& header, std::string& data) {
  double end = 0;
  for (Json& entry : header) {
    if (!entry.contains("shape") || !entry.contains("dtype")) continue;
    double bytes = entry["dtype"] == "U8" ? 1 : entry["dtype"] == "F16" ? 2 : 4;
    for (const Json& size : entry["shape"]) bytes *= size.is_number() ? size.get<double>() : 1;
    if (!(bytes >= 0 && end + bytes < 1 << 16)) return;
    entry["data_offsets"] = {static_cast<int>(end), static_cast<int>(end + bytes)};
    end += bytes;
  }
  data.resize(static_cast<size_t>(end), '\x3C');
}

class Mutator {
 public:
  Mutator(const std::string& other, Random& random) : other_(other), random_(random) {}

  void change_file(std::string& bytes) {
    const std::string_view header_text = header_of(bytes);
    Json header = parsed(header_text);
    if (one_in(20)) return change_bytes(bytes);
    if (!header.is_object()) return change_text(bytes);

    std::string data = bytes.substr(sizeof(uint64_t) + header_text.size());
    if (Json& metadata = header["__metadata__"]; metadata.is_object()) metadata.erase("checksums");
    if (one_in(8)) {
      change_weights(data);
    } else if (one_in(4)) {
      change_size(header);
      lay_out(header, data);
    } else {
      change_json(one_in(3) ? header : header["__metadata__"]);
      if (one_in(2)) lay_out(header, data);
    }
    const std::string text = printed(header);
    const uint64_t length = text.size();
    bytes = std::string(reinterpret_cast<const char*>(&length), sizeof length) + text + data;
  }

 private:
  size_t below(size_t bound) { return random_.below(static_cast<int64_t>(bound)); }
  bool one_in(size_t times) { return below(times) == 0; }
  decltype(auto) any_of(auto&& items) { return items[below(items.size())]; }

  void change_bytes(std::string& bytes) {
    const size_t at = below(bytes.size() + 1);
    const size_t length = 1 + below(one_in(4) ? 64 : 4);
    const std::string part = bytes.substr(at, length);
    // clang-format off
    switch (below(8)) {
      case 0: bytes.erase(at, one_in(4) ? bytes.size() : length); break;
      case 1: bytes.replace(at, 1, 1, static_cast<char>(below(one_in(2) ? 16 : 256))); break;
      case 2: for (size_t left = below(60); left > 0; --left) bytes.insert(at, part); break;
      case 3: bytes.insert(at, other_.substr(below(other_.size() + 1), 4 * length)); break;
      case 4: bytes.replace(at, length, any_of(odd_values)); break;
      case 5: { const std::string_view piece = any_of(odd_pieces); bytes.replace(at, piece.size(), piece); break; }
      default: bytes.insert(at, any_of(odd_pieces));
    }
    // clang-format on
  }

  /// The whole text may be JSON, or one line of it may.
  void change_text(std::string& text) {
    const size_t first = text.rfind('\n', below(text.size() + 1)) + 1;
    for (const auto& [at, length] :
         {std::pair<size_t, size_t>(0, text.size()), {first, text.find('\n', first) - first}}) {
      Json json = parsed(text.substr(at, length));
      if (json.is_discarded() || one_in(8)) continue;
      change_json(json);
      text.replace(at, length, printed(json));
      return;
    }
    change_bytes(text);
  }

  /// By a walk down from the top, so that a long vocabulary does not get all the attention.
  Json& some_part(Json& json) {
    if (!json.is_structured() || json.empty() || one_in(8)) return json;
    return some_part(*std::next(json.begin(), random_.below(std::ssize(json))));
  }

  void change_json(Json& root) {
    Json& value = some_part(root);
    if (value.is_string() && !one_in(4)) return change_text(value.get_ref<std::string&>());
    if (value.is_structured() && !value.empty() && !one_in(4)) {
      const auto item = std::next(value.begin(), random_.below(std::ssize(value)));
      Json copy = *item;
      if (one_in(2)) return static_cast<void>(value.erase(item));
      if (value.is_array()) return value.push_back(std::move(copy));
      std::string key = item.key();
      change_bytes(key);
      value[key] = std::move(copy);
    } else if (value.is_number() && one_in(3)) {
      value = value.get<double>() + (one_in(2) ? 1 : -1);
    } else if (Json lender = parsed(header_of(other_).empty() ? other_ : header_of(other_));
               !lender.is_discarded() && one_in(3)) {
      value = some_part(lender);
    } else {
      value = parsed(any_of(odd_values));
    }
  }

  /// Wherever it stands, so that the configuration and the shapes often still agree.
  void change_size(Json& header) {
    const size_t from = 1 + below(12);
    const size_t to = below(one_in(4) ? 70 : 9);
    std::vector<Json*> values;
    list_values(header, values);
    for (Json* value : values) {
      if (*value == from) *value = to;
      if (*value == std::to_string(from)) *value = std::to_string(to);
      if (*value == printed(Json::array({std::to_string(from)})))
        *value = printed(Json::array({std::to_string(to)}));
    }
  }

  void change_weights(std::string& data) {
    const float value = any_of(std::array{0.0F, 3e38F, -3e38F, 1e-44F, -1.0F, NAN, INFINITY});
    const size_t words = data.size() / sizeof value;
    for (size_t word = below(words + 1), end = word + 1 + below(words + 1);
         word < std::min(end, words); ++word)
      std::memcpy(&data[word * sizeof value], &value, sizeof value);
  }

  const std::string& other_;
  Random& random_;
};

}  // namespace

void mutate(std::string& bytes, const std::string& other, Random& random) {
  Mutator(other, random).change_file(bytes);
}

}  // namespace fg::fuzz
