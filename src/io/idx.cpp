#include "io/idx.h"

#include <bit>
#include <cmath>

#include "fusegrad/dataset.h"
#include "fusegrad/error.h"
#include "graph/format.h"
#include "io/unzipped_file.h"

namespace fg {
namespace {

class IdxReader {
 public:
  explicit IdxReader(const std::filesystem::path& path) : path_(path), file_(path) {}

  [[noreturn]] void refuse(std::string_view problem) const {
    throw InputError(std::format("{}: {}", path_.string(), problem));
  }

  /// Block by block, so that memory grows with what the file holds and not with what it claims.
  std::vector<std::string> read_blocks(int64_t bytes) {
    std::vector<std::string> blocks;
    for (; bytes > 0; bytes -= std::ssize(blocks.back())) {
      std::string& block = blocks.emplace_back(std::min<int64_t>(bytes, 1 << 20), ' ');
      if (!file_.read(std::as_writable_bytes(std::span(block))))
        refuse("it is cut short or damaged; fetch it again");
    }
    return blocks;
  }

  template <class Stored, class Wanted>
  std::vector<Wanted> read(int64_t count) {
    std::vector<std::string> blocks = read_blocks(count * int64_t{sizeof(Stored)});
    std::vector<Wanted> values;
    values.reserve(count);
    for (std::string& kept : blocks) {
      const std::string block = std::move(kept);  // freed as the values grow
      const char* next = block.data();
      values.resize(values.size() + block.size() / sizeof(Stored));
      for (Wanted& value : std::span(values).last(block.size() / sizeof(Stored))) {
        std::array<char, sizeof(Stored)> bytes{};
        std::reverse_copy(next, next + sizeof bytes, bytes.begin());
        value = static_cast<Wanted>(std::bit_cast<Stored>(bytes));
        next += sizeof bytes;
      }
    }
    return values;
  }

  std::vector<float> read_elements(int type, int64_t count) {
    // clang-format off
    switch (type) {
      case 0x08: return read<uint8_t, float>(count);
      case 0x09: return read<int8_t, float>(count);
      case 0x0B: return read<int16_t, float>(count);
      case 0x0C: return read<int32_t, float>(count);
      case 0x0D: return read<float, float>(count);
      case 0x0E: return read<double, float>(count);
      default: refuse(std::format("IDX has no element type {}", type));
    }
    // clang-format on
  }

  void require_end() {
    if (!file_.ends_well()) refuse("its data does not end as its header says; fetch it again");
  }

 private:
  std::filesystem::path path_;
  UnzippedFile file_;
};

}  // namespace

IdxContents read_idx_contents(const std::filesystem::path& path,
                              const std::function<void(const Shape&)>& check) {
  IdxReader reader(path);
  const std::vector<int> magic = reader.read<uint8_t, int>(4);
  if (magic[0] != 0 || magic[1] != 0 || magic[3] < 1 || magic[3] > 4)
    reader.refuse("it is not an IDX file with 1 to 4 axes; if it is a table, unpack it first");
  Shape shape;
  double count = 1;
  for (const int64_t size : reader.read<uint32_t, int64_t>(magic[3])) {
    shape.push_back(size);
    count *= static_cast<double>(size);
  }
  if (count == 0) reader.refuse(std::format("its shape {} is empty", shape));
  if (count > most_dataset_values)
    throw LimitError(std::format("{}: its shape {} is more than the limit of {} numbers",
                                 path.string(), shape, most_dataset_values));
  check(shape);
  IdxContents contents{shape, reader.read_elements(magic[2], shape.elements())};
  reader.require_end();
  const auto bad =
      std::ranges::find_if_not(contents.values, [](float x) { return std::isfinite(x); });
  if (bad != contents.values.end())
    reader.refuse(std::format("item {} holds NaN or infinity",
                              (bad - contents.values.begin()) / (shape.elements() / shape[0]) + 1));
  return contents;
}

Array read_idx(const std::filesystem::path& path) {
  auto [shape, values] = read_idx_contents(path, [](const Shape&) {});
  return {shape, std::move(values)};
}

}  // namespace fg
