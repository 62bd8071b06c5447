// Files of named tensors, in the safetensors format.
#pragma once

#include <filesystem>
#include <map>
#include <memory>

#include "fusegrad/job.h"
#include "fusegrad/module.h"

namespace fg {

using Metadata = std::map<std::string, std::string, std::less<>>;
using NamedArrays = std::vector<std::pair<std::string, Array>>;

/// Tensors with this prefix belong to a training run and not to the model.
inline constexpr std::string_view optimizer_prefix = "optimizer.";

/// An open file, whose header has been checked. Tensors are read when they are asked for.
/// Every fault is an InputError that names the file and, if there is one, the tensor.
class ModelFile {
 public:
  struct Entry {
    std::string dtype;  // as the format spells it: "F32", "BF16"
    Shape shape;
    int64_t offset, bytes;
  };

  explicit ModelFile(const std::filesystem::path& path);

  const std::map<std::string, Entry, std::less<>>& entries() const { return entries_; }
  /// F64, F32, F16 and BF16 become f32; I32 stays. Floats must be finite.
  Array read(std::string_view name) const;
  /// Throws if the tensor's bytes are not those that were saved.
  void verify(std::string_view name) const;
  /// Gives each variable the tensor `prefix` + its name. If one does not fit, none changes.
  void read_into(const NamedVariables& variables, std::string_view prefix = "") const;

  const Metadata& metadata() const { return metadata_; }
  // These throw if the key is missing, or its value is not of the kind.
  const std::string& text(std::string_view key) const;
  int64_t integer(std::string_view key) const;
  double number(std::string_view key) const;
  std::vector<std::string> list(std::string_view key) const;
  /// The kind of ready-made model that it holds, such as "gpt". Throws if it holds only weights.
  const std::string& kind() const;

  /// Throws an InputError about this file.
  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  void read_header();
  void read_bytes(std::string_view name, std::span<std::byte> bytes) const;
  const Entry& entry(std::string_view name) const;

  std::filesystem::path path_;
  std::shared_ptr<std::istream> stream_;
  std::map<std::string, Entry, std::less<>> entries_;
  std::map<std::string, uint32_t, std::less<>> checksums_;
  Metadata metadata_;
};

/// Replaces the file atomically: it is never seen half written. Throws Diverged, and writes
/// nothing, if a float is not finite.
void write_model_file(const std::filesystem::path& path, const NamedArrays& tensors,
                      Metadata metadata = {});
/// Throws InputError unless a file could be written there.
void require_writable(const std::filesystem::path& path);

/// A value for metadata, which `ModelFile::list` reads.
std::string to_metadata(const std::vector<std::string>& list);

/// CRC-32.
uint32_t checksum(std::span<const std::byte> bytes);

/// The values that the variables have now.
Job<NamedArrays> snapshot(const NamedVariables& variables);

/// Writes the model's parameters under their dotted names.
void save(const Module& model, const std::filesystem::path& path, Metadata metadata = {});
/// Strict: the file must hold each parameter, in its shape, and no other weights.
void load(const Module& model, const ModelFile& file);
inline void load(const Module& model, const std::filesystem::path& path) {
  load(model, ModelFile(path));
}

}  // namespace fg
