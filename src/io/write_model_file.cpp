#include <nlohmann/json.hpp>

#include "fusegrad/error.h"
#include "fusegrad/model_file.h"
#include "graph/format.h"
#include "graph/integers.h"
#include "io/files.h"
#include "io/packing.h"
#include "io/safetensors.h"

namespace fg {
namespace {

/// A tensor as the file has it.
struct StoredTensor {
  StoredTensor(const Array& array, int wanted_bits) : array(array) {
    // Gains, biases and scalings are few, and matter much.
    if (wanted_bits == 32 || array.dtype() != DType::f32 || array.shape().rank() < 2) return;
    if (wanted_bits == 16 &&
        std::ranges::any_of(array.floats(), [](float x) { return std::abs(x) > largest_half; }))
      return;
    bits = wanted_bits;
    packed = pack_floats(array.floats(), bits);
  }

  std::span<const std::byte> bytes() const { return bits == 32 ? array.bytes() : packed; }

  const Array& array;
  int bits = 32;
  std::vector<std::byte> packed;
};

std::string make_header(const NamedArrays& tensors, const std::vector<StoredTensor>& stored,
                        Metadata metadata) {
  nlohmann::json header;
  nlohmann::json packed;
  std::map<std::string_view, uint32_t> checksums;
  size_t offset = 0;
  for (auto next = stored.begin(); const auto& [name, array] : tensors) {
    const auto [bits, bytes] = std::pair(next->bits, next->bytes());
    ++next;
    if (name == safetensors::metadata_key || !checksums.emplace(name, checksum(bytes)).second)
      throw InputError(
          std::format("cannot save a tensor under the name '{}', which is taken", name));
    std::vector shape(array.shape().begin(), array.shape().end());
    if (bits <= 8) {
      shape.insert(shape.begin(), bits);
      packed[name] = std::exchange(shape, {std::ssize(bytes)});
    }
    header[name] = {
        {"dtype",
         bits <= 8 ? "U8" : std::format("{}{}", array.dtype() == DType::f32 ? 'F' : 'I', bits)},
        {"shape", shape},
        {"data_offsets", {offset, offset + bytes.size()}}};
    offset += bytes.size();
  }
  metadata.erase(safetensors::packed_key);
  if (!packed.is_null()) metadata[safetensors::packed_key] = packed.dump();
  std::string listed;
  for (const auto& [name, sum] : checksums) append(listed, " ", std::to_string(sum));
  metadata[safetensors::checksums_key] = listed;
  metadata[safetensors::version_key] = std::to_string(safetensors::format_version);
  header[safetensors::metadata_key] = metadata;
  try {
    std::string text = header.dump();
    text.resize(round_up(std::ssize(text), 8), ' ');
    return text;
  } catch (const nlohmann::json::type_error&) {
    throw InputError("the names and the metadata of a model file must be UTF-8");
  }
}

Job<NamedArrays> collect(std::vector<std::pair<std::string, Result>> reads) {
  NamedArrays arrays;
  for (auto& [name, read] : reads) {
    const Result done = co_await std::move(read);
    arrays.emplace_back(name, done.array());
  }
  co_return arrays;
}

}  // namespace

void write_model_file(const std::filesystem::path& path, const NamedArrays& tensors,
                      Metadata metadata, int bits) {
  if (bits != 32 && bits != 16 && bits != 8 && bits != 4)
    throw InputError(std::format("weights can have 32, 16, 8 or 4 bits, not {}", bits));
  std::vector<StoredTensor> stored;
  stored.reserve(tensors.size());
  for (const auto& [name, array] : tensors) {
    if (!safetensors::is_finite(array))
      throw Diverged(std::format("'{}' holds NaN or infinity, so nothing was saved", name));
    stored.emplace_back(array, bits);
  }
  const std::string header = make_header(tensors, stored, std::move(metadata));
  if (header.size() > safetensors::longest_header)
    throw LimitError("the metadata of a model file can take at most 100 MB");
  const uint64_t length = header.size();
  AtomicFile file(path);
  file.write(std::as_bytes(std::span(&length, 1)));
  file.write(std::as_bytes(std::span(header)));
  for (const StoredTensor& tensor : stored) file.write(tensor.bytes());
  file.commit();
}

std::string to_metadata(const std::vector<std::string>& list) {
  return nlohmann::json(list).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void export_model_file(const ModelFile& file, const std::filesystem::path& path, int bits) {
  NamedArrays weights;
  for (const auto& [name, entry] : file.entries()) {
    if (!name.starts_with(optimizer_prefix)) weights.emplace_back(name, file.read(name));
  }
  Metadata metadata = file.metadata();
  std::erase_if(metadata, [](const auto& entry) { return entry.first.starts_with("training."); });
  write_model_file(path, weights, std::move(metadata), bits);
}

void write_text(const std::filesystem::path& path, std::string_view text) {
  AtomicFile file(path);
  file.write(std::as_bytes(std::span(text)));
  file.commit();
}

Job<NamedArrays> snapshot(const NamedVariables& variables) {
  std::vector<std::pair<std::string, Result>> reads;
  reads.reserve(variables.size());
  for (const auto& [name, variable] : variables) reads.emplace_back(name, variable.read());
  return collect(std::move(reads));
}

void save(const Module& model, const std::filesystem::path& path, Metadata metadata) {
  write_model_file(path, snapshot(model.variables()).get(), std::move(metadata));
}

}  // namespace fg
