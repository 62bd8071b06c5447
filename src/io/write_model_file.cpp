#include <zlib.h>

#include <nlohmann/json.hpp>

#include "fusegrad/error.h"
#include "fusegrad/model_file.h"
#include "graph/format.h"
#include "graph/integers.h"
#include "io/files.h"
#include "io/safetensors.h"

namespace fg {
namespace {

std::string make_header(const NamedArrays& tensors, Metadata metadata) {
  nlohmann::json header;
  std::map<std::string_view, uint32_t> checksums;
  size_t offset = 0;
  for (const auto& [name, array] : tensors) {
    if (!safetensors::is_finite(array))
      throw Diverged(std::format("'{}' holds NaN or infinity, so nothing was saved", name));
    if (name == safetensors::metadata_key ||
        !checksums.emplace(name, checksum(array.bytes())).second) {
      throw InputError(
          std::format("cannot save a tensor under the name '{}', which is taken", name));
    }
    header[name] = {{"dtype", array.dtype() == DType::f32 ? "F32" : "I32"},
                    {"shape", std::vector(array.shape().begin(), array.shape().end())},
                    {"data_offsets", {offset, offset + array.bytes().size()}}};
    offset += array.bytes().size();
  }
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
                      Metadata metadata) {
  const std::string header = make_header(tensors, std::move(metadata));
  const uint64_t length = header.size();
  AtomicFile file(path);
  file.write(std::as_bytes(std::span(&length, 1)));
  file.write(std::as_bytes(std::span(header)));
  for (const auto& [name, array] : tensors) file.write(array.bytes());
  file.commit();
}

std::string to_metadata(const std::vector<std::string>& list) {
  return nlohmann::json(list).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

uint32_t checksum(std::span<const std::byte> bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

void require_writable(const std::filesystem::path& path) { const AtomicFile trial(path); }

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
