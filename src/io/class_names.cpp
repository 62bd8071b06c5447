#include "io/class_names.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "fusegrad/error.h"
#include "graph/sorting.h"
#include "io/utf8.h"

namespace fg {
namespace {

/// What all spellings of one class share: "1.0" and "1", or "Café" and "café" in either Unicode
/// form. Single letters keep their case, since 'A' and 'a' are two classes of handwriting. Nor are
/// the codes "02" and "2" the same, or "1.10" and "1.1".
std::string key_of(const std::string& label) {
  const std::optional<double> number = parse_number(label);
  const auto is_digit = [&](size_t at) { return label[at] >= '0' && label[at] <= '9'; };
  if (number && std::abs(*number) < 1e15 && *number == std::floor(*number) &&
      !(label[0] == '0' && is_digit(1)))
    return std::to_string(static_cast<int64_t>(*number));
  size_t letters = 0;
  if (for_each_code_point(label, [&](int32_t) { ++letters; }) < label.size()) return label;
  return map_unicode(label, letters == 1 ? UnicodeForm::composed : UnicodeForm::plain);
}

}  // namespace

ClassNames::ClassNames(const std::vector<std::string>& known, bool is_fixed)
    : known_(known), is_fixed_(is_fixed) {
  // A model made in code may have classes that would be one here; those keep their own spellings.
  for (int number = 0; const std::string& name : known) {
    if (!numbers_.emplace(key_of(name), number).second)
      numbers_[std::format("\n{}", number)] = number;
    spellings_[name] = {number++, 0};
  }
}

int32_t ClassNames::number_of(std::string_view label) {
  auto spelling = spellings_.find(label);
  if (spelling == spellings_.end()) {
    const auto [known, is_new] = numbers_.try_emplace(key_of(std::string(label)), numbers_.size());
    if (is_new && is_fixed_)
      throw InputError(std::format("the model knows no class '{:.40}'", label));
    if (std::ssize(numbers_) > most_classes)
      throw InputError(std::format(
          "there are more than {} classes; is this the right column, or a number to fit?",
          most_classes));
    spelling = spellings_.emplace(label, Spelling{known->second, 0}).first;
  }
  ++spelling->second.uses;
  return spelling->second.number;
}

ClassNames::Sorted ClassNames::sorted() const {
  std::vector<std::pair<int64_t, std::string>> most_used(numbers_.size());
  for (const auto& [text, spelling] : spellings_)
    most_used[spelling.number] = std::max(most_used[spelling.number], {spelling.uses, text});
  std::vector<std::tuple<int64_t, double, std::string, int>> order;
  order.reserve(numbers_.size());
  for (const auto& [key, number] : numbers_)
    order.emplace_back(std::min<int64_t>(number, std::ssize(known_)),
                       parse_number(key).value_or(INFINITY), key, number);
  sort_by(order);

  Sorted sorted{{}, std::vector<int32_t>(order.size())};
  for (const auto& [place, value, key, number] : order) {
    sorted.positions[number] = static_cast<int32_t>(sorted.names.size());
    sorted.names.push_back(number < std::ssize(known_) ? known_[number] : most_used[number].second);
  }
  return sorted;
}

void ClassNames::finish(Dataset& dataset) const {
  if (is_fixed_) return;
  const auto [names, positions] = sorted();
  const bool has_fraction = std::ranges::any_of(names, [](const std::string& name) {
    const double value = parse_number(name).value_or(0);
    return value != std::floor(value);
  });
  if (names.size() < 2)
    throw InputError("all examples have the same label, so there is nothing to learn");
  if (names.size() > 20 && (has_fraction || 2 * names.size() > dataset.targets.size())) {
    throw InputError(
        std::format("{} examples have {} different labels; to fit a number, use --regression, or "
                    "name another column with --label",
                    dataset.targets.size(), names.size()));
  }
  dataset.schema.classes = names;
  for (float& target : dataset.targets)
    target = static_cast<float>(positions[static_cast<size_t>(target)]);
}

}  // namespace fg
