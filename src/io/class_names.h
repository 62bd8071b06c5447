// Gives labels their numbers.
#pragma once

#include <map>

#include "fusegrad/dataset.h"

namespace fg {

class ClassNames {
 public:
  struct Sorted {
    /// By their usual spellings: the known ones, and then the others in the order of their names.
    std::vector<std::string> names;
    /// For each number that was given out, its position among those.
    std::vector<int32_t> positions;
  };

  /// If `is_fixed`, the known classes are the only ones.
  ClassNames(const std::vector<std::string>& known, bool is_fixed);
  explicit ClassNames(const std::optional<Schema>& schema)
      : ClassNames(schema ? schema->classes : std::vector<std::string>(), schema.has_value()) {}

  /// Throws an InputError, to which the caller adds the place.
  int32_t number_of(std::string_view label);
  Sorted sorted() const;
  /// Names and renumbers the dataset's classes. Throws likewise.
  void finish(Dataset& dataset) const;

 private:
  struct Spelling {
    int number;
    int64_t uses;
  };

  std::vector<std::string> known_;
  bool is_fixed_;
  std::map<std::string, int> numbers_;  // by what the spellings of a class share
  std::map<std::string, Spelling, std::less<>> spellings_;
};

}  // namespace fg
