// Shuffling and splitting lists of examples.
#pragma once

#include "fusegrad/random.h"

namespace fg {

/// Not std::shuffle, whose order differs between standard libraries.
void shuffle(std::vector<int64_t>& items, Random random);

/// Training examples and validation examples. One in `period` of each class, or of each stretch of
/// values, is held out; but never the first of a class, and of fewer than 20 examples none, so that
/// validation sees the training data.
std::pair<std::vector<int64_t>, std::vector<int64_t>> hold_out(std::span<const float> targets,
                                                               bool are_classes, size_t period);

}  // namespace fg
