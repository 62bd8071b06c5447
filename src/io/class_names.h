// Gives the labels of a dataset their numbers.
#pragma once

#include <map>

#include "fusegrad/dataset.h"

namespace fg {

class ClassNames {
 public:
  /// With a schema, its classes are the only ones.
  explicit ClassNames(const std::optional<Schema>& schema);

  /// Throws an InputError, to which the caller adds the place.
  float number_of(std::string_view label);
  /// Names the dataset's classes by their usual spellings, and renumbers them in the order of their
  /// names. Throws likewise.
  void finish(Dataset& dataset) const;

 private:
  struct Spelling {
    int number;
    int64_t uses;
  };

  bool is_fixed_;
  std::map<std::string, int> numbers_;  // by what the spellings of a class share
  std::map<std::string, Spelling, std::less<>> spellings_;
};

}  // namespace fg
