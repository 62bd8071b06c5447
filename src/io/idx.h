// IDX, the format of MNIST: two zero bytes, a type, a rank, the sizes and the elements, all
// big-endian.
#pragma once

#include <filesystem>
#include <vector>

#include "fusegrad/shape.h"

namespace fg {

struct IdxContents {
  Shape shape;
  std::vector<float> values;
};

IdxContents read_idx_contents(const std::filesystem::path& path);

}  // namespace fg
