// Files of named tensors, in the safetensors format.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>

#include "fusegrad/error.h"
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
    std::string dtype;  // as the format spells it: "F32", "BF16"; or, if it is packed, "Q8" or "Q4"
    Shape shape;
    int64_t offset, bytes;
  };

  explicit ModelFile(const std::filesystem::path& path);
  /// From its bytes. The name is for messages.
  ModelFile(std::string bytes, const std::string& name);

  const std::map<std::string, Entry, std::less<>>& entries() const { return entries_; }
  /// F64, F32, F16, BF16 and packed tensors become f32; I32 stays. Floats must be finite.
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
  /// The result of `work`, whose InputErrors get this file's name.
  template <class Work>
  auto blame(const Work& work) const {
    try {
      return work();
    } catch (const InputError& fault) {
      refuse(fault.what());
    }
  }

 private:
  void read_header();
  void read_bytes(std::string_view name, std::span<std::byte> bytes) const;
  const Entry& entry(std::string_view name) const;

  std::filesystem::path path_;
  std::shared_ptr<std::istream> stream_;
  std::shared_ptr<std::mutex> reading_ = std::make_shared<std::mutex>();  // copies share the stream
  std::map<std::string, Entry, std::less<>> entries_;
  std::map<std::string, uint32_t, std::less<>> checksums_;
  Metadata metadata_;
};

/// A path, or "builtin:emoji".
ModelFile open_model_file(const std::string& name);

/// Replaces the file atomically: it is never seen half written. Throws Diverged, and writes
/// nothing, if a float is not finite. With 16, 8 or 4 `bits`, matrices are rounded to take less
/// room.
void write_model_file(const std::filesystem::path& path, const NamedArrays& tensors,
                      Metadata metadata = {}, int bits = 32);
/// Writes a model without what `--resume` needs.
void export_model_file(const ModelFile& file, const std::filesystem::path& path, int bits = 32);
/// Replaces a file in the same way.
void write_text(const std::filesystem::path& path, std::string_view text);
/// Throws InputError unless a file could be written there, and Error if `bytes` would not fit.
void require_writable(const std::filesystem::path& path, int64_t bytes = 0);
/// Checks as much. While it is kept, another claim on that file, by any process, throws InputError.
using FileClaim = std::shared_ptr<void>;
[[nodiscard]] FileClaim claim_file(const std::filesystem::path& path);

/// A value for metadata, which `ModelFile::list` reads.
std::string to_metadata(const std::vector<std::string>& list);

/// CRC-32, going on from that of the bytes before.
uint32_t checksum(std::span<const std::byte> bytes, uint32_t before = 0);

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
