#include "fusegrad/table.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>

#include "fusegrad/error.h"
#include "io/from_chars.h"

namespace fg {
namespace {

constexpr auto lower = [](char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
};

/// One for the name as it is, and one for it in any letter case.
std::array<std::string, 2> keys_of(std::string_view name) {
  std::array keys{std::string("=").append(name), std::string("~").append(name)};
  std::ranges::transform(keys[1], keys[1].begin(), lower);
  return keys;
}

}  // namespace

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lower, lower);
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view spaces = " \t\n\r";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

std::optional<double> parse_number(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = number_from(text, value);
  const size_t length = end - text.data();
  if (error == std::errc() && length == text.size())
    return std::isfinite(value) ? std::optional(value) : std::nullopt;
  if (error == std::errc() && text[length] == ',' && text.find('.') == std::string_view::npos) {
    return parse_number(std::string(text).replace(length, 1, "."));
  }
  if (constexpr std::string_view minus = "−"; text.starts_with(minus))
    return parse_number("-" + std::string(text.substr(minus.size())));
  if (equal_ignoring_case(text, "true")) return 1;
  return equal_ignoring_case(text, "false") ? std::optional(0.0) : std::nullopt;
}

std::optional<size_t> Table::find(std::string_view name) const {
  for (size_t column = by_name_.size() / 2; column < columns_.size(); ++column) {
    for (const std::string& key : keys_of(columns_[column])) by_name_.emplace(key, column);
  }
  for (const std::string& key : keys_of(name)) {
    const auto [found, end] = by_name_.equal_range(key);
    if (found == end) continue;
    if (const auto second = std::next(found); second != end)
      refuse(second->second,
             std::format("column {} has this name too; rename one", found->second + 1));
    return found->second;
  }
  return std::nullopt;
}

std::string Table::location(size_t column) const {
  const std::string name =
      has_header_ && column < columns_.size() ? std::format(" ('{:.40}')", columns_[column]) : "";
  return std::format("{}: column {}{}", location(), column + 1, name);
}

void Table::refuse(size_t column, std::string_view problem) const {
  throw InputError(std::format("{}: {}", location(column), problem));
}

}  // namespace fg
