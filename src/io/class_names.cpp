#include "io/class_names.h"

#include <utf8proc.h>

#include <algorithm>
#include <cmath>
#include <format>

#include "fusegrad/error.h"

namespace fg {
namespace {

/// What all spellings of one class share: "1.0" and "1", or "Café" and "café" in either Unicode
/// form. Single letters keep their case, since 'A' and 'a' are two classes of handwriting.
std::string key_of(const std::string& label) {
  const std::optional<double> number = parse_number(label);
  if (number && std::abs(*number) < 1e15 && std::isalpha(static_cast<unsigned char>(label[0])) == 0)
    return std::format("{:.15g}", *number + 0.0);
  const auto* bytes = reinterpret_cast<const uint8_t*>(label.c_str());
  int32_t first = 0;
  const bool is_one_letter = utf8proc_iterate(bytes, -1, &first) == std::ssize(label);
  const std::unique_ptr<uint8_t, void (*)(void*)> folded(
      is_one_letter ? utf8proc_NFC(bytes) : utf8proc_NFKC_Casefold(bytes), std::free);
  return folded ? reinterpret_cast<const char*>(folded.get()) : label;
}

}  // namespace

ClassNames::ClassNames(const std::optional<Schema>& schema) : is_fixed_(schema.has_value()) {
  if (!schema) return;
  for (int number = 0; const std::string& name : schema->classes) numbers_[key_of(name)] = number++;
}

float ClassNames::number_of(std::string_view label) {
  auto spelling = spellings_.find(label);
  if (spelling == spellings_.end()) {
    const auto [known, is_new] = numbers_.try_emplace(key_of(std::string(label)), numbers_.size());
    if (is_new && is_fixed_)
      throw InputError(std::format("the model knows no class '{:.40}'", label));
    if (std::ssize(numbers_) > most_classes)
      throw InputError(std::format(
          "there are more than {} classes; to fit a number, use --regression", most_classes));
    spelling = spellings_.emplace(label, Spelling{known->second, 0}).first;
  }
  ++spelling->second.uses;
  return static_cast<float>(spelling->second.number);
}

void ClassNames::finish(Dataset& dataset) const {
  if (is_fixed_) return;
  std::vector<std::tuple<double, std::string, int>> sorted;
  bool has_fraction = false;
  for (const auto& [key, number] : numbers_) {
    const double value = parse_number(key).value_or(INFINITY);
    has_fraction = has_fraction || value != std::floor(value);
    sorted.emplace_back(value, key, number);
  }
  if (sorted.size() < 2)
    throw InputError("all examples have the same label, so there is nothing to learn");
  if (sorted.size() > 20 && (has_fraction || 2 * sorted.size() > dataset.targets.size())) {
    throw InputError(
        std::format("{} examples have {} different labels; to fit a number, use --regression, or "
                    "name another column with --label",
                    dataset.targets.size(), sorted.size()));
  }
  std::vector<std::pair<int64_t, std::string>> most_used(sorted.size());
  for (const auto& [text, spelling] : spellings_)
    most_used[spelling.number] = std::max(most_used[spelling.number], {spelling.uses, text});

  std::ranges::sort(sorted);
  std::vector<float> renumbered(sorted.size());
  for (const auto& [value, key, number] : sorted) {
    renumbered[number] = static_cast<float>(dataset.schema.classes.size());
    dataset.schema.classes.push_back(most_used[number].second);
  }
  for (float& target : dataset.targets) target = renumbered[static_cast<size_t>(target)];
}

}  // namespace fg
