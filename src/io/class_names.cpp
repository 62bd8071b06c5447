#include "io/class_names.h"

#include <cmath>
#include <format>

#include "fusegrad/error.h"

namespace fg {
namespace {

/// "1.0" and "1" are one class, and so are "TRUE" and "true".
std::string plain_name(std::string_view label) {
  const std::optional<double> number = parse_number(label);
  if (!number || std::abs(*number) > 1e15) return std::string(label);
  if (std::isalpha(static_cast<unsigned char>(label[0])) != 0)
    return *number != 0 ? "true" : "false";
  return std::format("{:.15g}", *number + 0.0);
}

}  // namespace

ClassNames::ClassNames(const std::optional<Schema>& schema) : is_fixed_(schema.has_value()) {
  if (!schema) return;
  for (int number = 0; const std::string& name : schema->classes) numbers_[name] = number++;
}

float ClassNames::number_of(std::string_view label) {
  const std::string name = plain_name(label);
  auto found = numbers_.find(name);
  if (found == numbers_.end() && is_fixed_) {
    found = std::ranges::find_if(
        numbers_, [&](const auto& known) { return equal_ignoring_case(known.first, name); });
    if (found == numbers_.end())
      throw InputError(std::format("the model knows no class '{:.40}'", label));
  } else if (found == numbers_.end()) {
    if (std::ssize(numbers_) == most_classes)
      throw InputError(std::format(
          "there are more than {} classes; to fit a number, use --regression", most_classes));
    found = numbers_.emplace(name, numbers_.size()).first;
  }
  return static_cast<float>(found->second);
}

void ClassNames::finish(Dataset& dataset) const {
  if (is_fixed_) return;
  std::vector<std::tuple<double, std::string, int>> sorted;
  bool has_fraction = false;
  for (const auto& [name, number] : numbers_) {
    const double value = parse_number(name).value_or(INFINITY);
    has_fraction = has_fraction || value != std::floor(value);
    sorted.emplace_back(value, name, number);
  }
  if (sorted.size() < 2)
    throw InputError("all examples have the same label, so there is nothing to learn");
  if (sorted.size() > 20 && (has_fraction || 2 * sorted.size() > dataset.targets.size())) {
    throw InputError(
        std::format("{} examples have {} different labels; to fit a number, use --regression, or "
                    "name another column with --label",
                    dataset.targets.size(), sorted.size()));
  }
  std::ranges::sort(sorted);
  std::vector<float> renumbered(sorted.size());
  for (const auto& [value, name, number] : sorted) {
    renumbered[number] = static_cast<float>(dataset.schema.classes.size());
    dataset.schema.classes.push_back(name);
  }
  for (float& target : dataset.targets) target = renumbered[static_cast<size_t>(target)];
}

}  // namespace fg
