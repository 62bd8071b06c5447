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
  /// Names the dataset's classes, and renumbers them in the order of their names. Throws likewise.
  void finish(Dataset& dataset) const;

 private:
  bool is_fixed_;
  std::map<std::string, int, std::less<>> numbers_;
};

}  // namespace fg
