// IDX, the format of MNIST: two zero bytes, a type, a rank, the sizes and the elements, all
// big-endian.
#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "fusegrad/shape.h"

namespace fg {

struct IdxContents {
  Shape shape;
  std::vector<float> values;
};

/// `check` sees the shape first, so that a file which will not do is not unzipped.
IdxContents read_idx_contents(const std::filesystem::path& path,
                              const std::function<void(const Shape&)>& check);

}  // namespace fg
