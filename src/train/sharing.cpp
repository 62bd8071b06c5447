#include "sharing.h"

#include <format>

#include "fusegrad/error.h"

namespace fg {

void require_shared(std::string_view what, const std::string& value) {
  const auto digest = static_cast<int64_t>(std::hash<std::string>()(value));
  if (of_first_rank(digest) != digest)
    throw InputError(std::format(
        "this rank differs from rank 0 in {}; give all the same options and the same files", what));
}

void take_own_rows(const std::vector<Array>& batch, int64_t rows, std::vector<Array>& own) {
  own.resize(batch.size());
  for (size_t i = 0; i < batch.size(); ++i) {
    const Shape& whole = batch[i].shape();
    const bool is_split = whole.rank() > 0 && whole[0] == rows;
    const Shape shape = is_split ? whole.with(0, rows / ranks().count) : whole;
    if (own[i].shape() != shape || own[i].dtype() != batch[i].dtype())
      own[i] = Array(shape, batch[i].dtype());
    const std::span<std::byte> to = own[i].bytes();
    std::ranges::copy(batch[i].bytes().subspan(is_split ? ranks().rank * to.size() : 0, to.size()),
                      to.begin());
  }
}

}  // namespace fg
