// Small changes to a file, most of which keep its syntax and so reach what lies behind the parser.
#pragma once

#include <string>

#include "fusegrad/random.h"

namespace fg::fuzz {

/// `other` is a file to borrow parts from.
void mutate(std::string& bytes, const std::string& other, Random& random);

}  // namespace fg::fuzz
