#include <cstring>
#include <sstream>

#include "fusegrad/error.h"
#include "fusegrad/model_file.h"
#include "graph/format.h"
#include "io/files.h"
#include "io/from_chars.h"
#include "io/json.h"
#include "io/packing.h"
#include "io/safetensors.h"

namespace fg {
namespace {

/// Zero for a type that the format does not have.
int64_t width_of(std::string_view dtype) {
  if (dtype == "BOOL" || dtype.starts_with("F8_") || dtype.ends_with("8")) return 1;
  return dtype.ends_with("16") ? 2 : dtype.ends_with("32") ? 4 : dtype.ends_with("64") ? 8 : 0;
}

template <class Stored>
void convert(std::span<const std::byte> bytes, std::span<float> floats, const auto& to_float) {
  for (size_t i = 0; i < floats.size(); ++i) {
    Stored stored;
    std::memcpy(&stored, &bytes[i * sizeof stored], sizeof stored);
    floats[i] = to_float(stored);
  }
}

/// `data` is the range of the file that the tensors lie in.
ModelFile::Entry parse_entry(const Json& json, int64_t data_start, int64_t data_size) {
  ModelFile::Entry entry{.dtype = json.at("dtype"), .shape = {}, .offset = 0, .bytes = 0};
  for (const int64_t size : whole_numbers(json.at("shape"))) entry.shape.push_back(size);
  const int64_t first = whole_number(json.at("data_offsets").at(0));
  const int64_t end = whole_number(json.at("data_offsets").at(1));
  if (width_of(entry.dtype) == 0 || entry.dtype.starts_with('Q'))
    throw InputError(std::format("its type {:.40} is unknown", entry.dtype));
  if (first < 0 || end < first || end - first != entry.shape.elements() * width_of(entry.dtype)) {
    throw InputError(
        std::format("its shape {} does not fit its bytes, {} to {}", entry.shape, first, end));
  }
  if (end > data_size)
    throw InputError(std::format("it ends {} bytes past the end of the file", end - data_size));
  entry.offset = data_start + first;
  entry.bytes = end - first;
  return entry;
}

/// `form` is the number of bits, and then the shape.
void take_as_packed(ModelFile::Entry& entry, const std::vector<int64_t>& form) {
  const int bits = !form.empty() && form[0] == 4 ? 4 : 8;
  entry.dtype = std::format("Q{}", bits);
  entry.shape = {};
  for (size_t axis = 1; axis < form.size(); ++axis) entry.shape.push_back(form[axis]);
  if (form.empty() || form[0] != bits || entry.bytes != packed_bytes(entry.shape.elements(), bits))
    throw InputError(std::format("the shape {} does not fit {} bytes", entry.shape, entry.bytes));
}

/// Tensors that shared their bytes would let a small file fill any memory.
void require_own_bytes(const ModelFile& file) {
  std::map<int64_t, int64_t> ends;  // by their starts
  for (const auto& [name, entry] : file.entries()) {
    if (entry.bytes == 0) continue;
    const auto after = ends.lower_bound(entry.offset + entry.bytes);
    if (after != ends.begin() && std::prev(after)->second > entry.offset)
      file.refuse(std::format(
          "the tensor '{}' is damaged: it overlaps another; copy or train the file again", name));
    ends[entry.offset] = entry.offset + entry.bytes;
  }
}

template <class Number>
Number number_under(const ModelFile& file, std::string_view key) {
  const std::string& text = file.text(key);
  Number value{};
  const auto [end, error] = number_from(text, value);
  if (error != std::errc() || end != text.data() + text.size())
    file.refuse(std::format("'{}' is not a valid number", key));
  return value;
}

}  // namespace

ModelFile::ModelFile(const std::filesystem::path& path)
    : path_(path), stream_(std::make_shared<std::ifstream>(open_to_read(path))) {
  read_header();
}

ModelFile::ModelFile(std::string bytes, const std::string& name)
    : path_(name), stream_(std::make_shared<std::istringstream>(std::move(bytes))) {
  read_header();
}

void ModelFile::refuse(std::string_view problem) const {
  const std::string place = path_.string() + ": ";
  throw InputError((problem.starts_with(place) ? "" : place) + std::string(problem));
}

void ModelFile::read_header() {
  const int64_t file_size = stream_->seekg(0, std::ios::end).tellg();
  uint64_t length = 0;
  stream_->seekg(0).read(reinterpret_cast<char*>(&length), sizeof length);
  if (!*stream_ || length > safetensors::longest_header || stream_->peek() != '{') {
    refuse("it is not a model file; `fusegrad train` and fg::save write those, as safetensors");
  }
  const auto data_start = static_cast<int64_t>(sizeof length + length);
  if (data_start > file_size) refuse("it is cut short, inside its header; copy or train it again");
  std::string header(length, ' ');
  stream_->read(header.data(), std::ssize(header));

  std::string part = "its header";
  bool is_as_written = false;
  try {
    const Json json = parse_json(header);
    for (const auto& [name, value] : json.items()) {
      part =
          name == safetensors::metadata_key ? "its metadata" : std::format("the tensor '{}'", name);
      if (name == safetensors::metadata_key) {
        value.get_to(metadata_);
      } else {
        entries_[name] = parse_entry(value, data_start, file_size - data_start);
      }
    }
    part = "its list of packed tensors";
    if (const auto packed = metadata_.extract(safetensors::packed_key)) {
      const Json forms = parse_json(packed.mapped());
      for (const auto& [name, form] : forms.items()) {
        if (!entries_.contains(name)) throw InputError(std::format("there is no '{:.60}'", name));
        take_as_packed(entries_[name], whole_numbers(form));
      }
    }
    // Another tool orders the header in another way, and may have changed weights on purpose.
    is_as_written = header.starts_with(json.dump());
  } catch (const Json::exception&) {
    refuse(std::format("{} is damaged; copy or train the file again", part));
  } catch (const InputError& fault) {
    refuse(std::format("{} is damaged: {}; copy or train the file again", part, fault.what()));
  }
  require_own_bytes(*this);

  if (const auto listed = metadata_.extract(safetensors::checksums_key); listed && is_as_written) {
    std::istringstream checksums(listed.mapped());
    for (const auto& [name, place] : entries_) checksums >> checksums_[name];
  }
  safetensors::upgrade(metadata_);
}

const ModelFile::Entry& ModelFile::entry(std::string_view name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) refuse(std::format("the tensor '{}' is missing", name));
  return found->second;
}

void ModelFile::read_bytes(std::string_view name, std::span<std::byte> bytes) const {
  std::unique_lock lock(*reading_);
  const bool is_whole = stream_->seekg(entry(name).offset)
                            .read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))
                            .good();
  lock.unlock();
  const auto expected = checksums_.find(name);
  if (is_whole && (expected == checksums_.end() || expected->second == checksum(bytes))) return;
  refuse(
      std::format("the tensor '{}' is damaged: its bytes are not those that were saved; copy or "
                  "train the file again",
                  name));
}

void ModelFile::verify(std::string_view name) const {
  std::vector<std::byte> bytes(entry(name).bytes);
  read_bytes(name, bytes);
}

Array ModelFile::read(std::string_view name) const {
  const auto& [dtype, shape, offset, size] = entry(name);
  Array array(shape, dtype == "I32" ? DType::i32 : DType::f32);
  const bool converts = dtype != "F32" && dtype != "I32";
  std::vector<std::byte> stored(converts ? size : 0);
  const std::span<std::byte> bytes = converts ? std::span(stored) : array.bytes();
  read_bytes(name, bytes);

  if (dtype == "F16" || dtype == "Q8" || dtype == "Q4") {
    unpack_floats(bytes, std::stoi(dtype.substr(1)), array.floats());
  } else if (dtype == "BF16") {
    convert<uint16_t>(bytes, array.floats(), from_bfloat);
  } else if (dtype == "F64") {
    convert<double>(bytes, array.floats(), [](double x) { return static_cast<float>(x); });
  } else if (converts) {
    refuse(std::format("the tensor '{}' is {}; only F32, F16, BF16, F64 and I32 can be read", name,
                       dtype));
  }
  if (!safetensors::is_finite(array))
    refuse(std::format("the tensor '{}' holds NaN or infinity", name));
  return array;
}

void ModelFile::read_into(const NamedVariables& variables, std::string_view prefix) const {
  std::vector<Array> values;
  for (const auto& [short_name, variable] : variables) {
    const std::string name = std::string(prefix) + short_name;
    const Entry& found = entry(name);
    if (found.shape != variable.shape() ||
        (found.dtype == "I32") != (variable.dtype() == DType::i32)) {
      refuse(std::format("the tensor '{}' is {} {}, but the model's is {} {}", name, found.dtype,
                         found.shape, variable.dtype(), variable.shape()));
    }
    values.push_back(read(name));
  }
  for (size_t i = 0; i < values.size(); ++i) variables[i].second.set(std::move(values[i]));
}

const std::string& ModelFile::text(std::string_view key) const {
  const auto found = metadata_.find(key);
  if (found == metadata_.end()) refuse(std::format("its metadata has no '{}'", key));
  return found->second;
}

int64_t ModelFile::integer(std::string_view key) const { return number_under<int64_t>(*this, key); }

double ModelFile::number(std::string_view key) const { return number_under<double>(*this, key); }

std::vector<std::string> ModelFile::list(std::string_view key) const {
  const std::string& listed = text(key);
  try {
    return parse_json(listed);
  } catch (const std::exception&) {
    refuse(std::format("'{}' is not a list of names", key));
  }
}

const std::string& ModelFile::kind() const {
  if (!metadata_.contains("kind"))
    refuse(
        "it holds weights, but does not say of what model; `fusegrad train` writes files that do");
  if (const int64_t version = integer(safetensors::version_key);
      version < 1 || version > safetensors::format_version) {
    refuse(std::format(
        "it has format version {}, but this fusegrad reads up to version {}; upgrade it", version,
        safetensors::format_version));
  }
  return text("kind");
}

void load(const Module& model, const ModelFile& file) {
  const NamedVariables variables = model.variables();
  const std::map<std::string_view, Variable> by_name(variables.begin(), variables.end());
  for (const auto& [name, entry] : file.entries()) {
    if (name.starts_with(optimizer_prefix) || by_name.contains(name)) continue;
    file.refuse(std::format("the tensor '{}' is not a parameter of the model", name));
  }
  file.read_into(variables);
}

}  // namespace fg
