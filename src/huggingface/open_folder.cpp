// Reads a folder as `save_pretrained` writes it.
#include <format>
#include <set>

#include "huggingface/families.h"
#include "huggingface/folder.h"
#include "io/text_reader.h"

namespace fg {
namespace huggingface {

Json read_json(const std::filesystem::path& path) {
  const std::string text = read_settings(path);
  try {
    return parse_json(text);
  } catch (const InputError&) {
    rethrow_at(path.string());
  }
}

std::set<std::string> shard_names(const std::filesystem::path& index) {
  const Json json = read_json(index);
  std::set<std::string> names;
  for (const Json& entry : json.is_object() ? json.value("weight_map", Json()) : Json()) {
    const std::string name = entry.is_string() ? entry.get<std::string>() : "";
    if (!is_plain_name(name))
      throw InputError(
          std::format("{}: '{:.60}' is not the name of a file beside it", index.string(), name));
    names.insert(name);
  }
  return names;
}

bool is_plain_name(std::string_view name) {
  return !name.empty() && name.size() <= 200 && name[0] != '.' &&
         std::ranges::all_of(name, [](unsigned char letter) {
           return letter < 128 &&
                  (std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_');
         });
}

namespace {

/// The text of a string literal.
std::string unescaped(std::string_view literal) {
  std::string text;
  for (size_t at = 0; at < literal.size(); ++at) {
    const bool is_escape = literal[at] == '\\' && at + 1 < literal.size();
    const char letter = literal[at += is_escape ? 1 : 0];
    text += !is_escape ? letter : letter == 'n' ? '\n' : letter == 't' ? '\t' : letter;
  }
  return text;
}

/// A template is a program, which is not run. ChatML's needs only its default system message.
std::string default_system_message(const std::filesystem::path& folder) {
  std::string source;
  if (exists(folder / template_file)) {
    source = read_settings(folder / template_file);
  } else if (exists(folder / tokenizer_config_file)) {
    const Json json = read_json(folder / tokenizer_config_file);
    if (json.contains("chat_template") && json.at("chat_template").is_string())
      source = json.at("chat_template");
  }
  for (const std::string_view opening : {"<|im_start|>system\n", "<|im_start|>system\\n"}) {
    for (size_t at = source.find(opening); at != std::string::npos;
         at = source.find(opening, at + 1)) {
      const size_t first = at + opening.size();
      const std::string text = source.substr(first, source.find("<|im_end|>", first) - first);
      const bool is_computed = std::ranges::any_of(
          std::array{"{{", "{%", "' +", "'+", "\" +", "\"+", "' ~", "\" ~"},
          [&](const char* mark) { return text.find(mark) != std::string::npos; });
      if (!is_computed && first + text.size() < source.size()) return unescaped(text);
    }
  }
  return "";
}

using Tensors = std::map<std::string, std::shared_ptr<const ModelFile>>;

Tensors find_tensors(const std::filesystem::path& folder) {
  const bool is_sharded = !exists(folder / weights_file);
  if (is_sharded && !exists(folder / index_file))
    throw InputError(
        std::format("{} has no {}; save the model as safetensors", folder.string(), weights_file));
  Tensors tensors;
  for (const std::string& name :
       is_sharded ? shard_names(folder / index_file) : std::set<std::string>{weights_file}) {
    const auto file = std::make_shared<const ModelFile>(folder / name);
    for (const auto& [tensor, entry] : file->entries()) tensors[tensor] = file;
  }
  return tensors;
}

/// A bias that is not there is zero.
std::function<Array()> part_reader(const std::filesystem::path& folder, const Tensors& tensors,
                                   const Mapping::Part& part, bool is_transposed) {
  auto found = tensors.find(part.name);
  if (found == tensors.end())
    found = tensors.find(part.name.substr(part.name.find('.') + 1));  // saved without its head
  if (found == tensors.end() && part.name.ends_with(".bias"))
    return [shape = part.shape] { return Array(shape); };
  if (found == tensors.end())
    throw InputError(std::format("{}: the tensor '{}' is missing", folder.string(), part.name));
  const auto& [name, file] = *found;
  const Shape wanted = is_transposed ? Shape{part.shape[1], part.shape[0]} : part.shape;
  if (const Shape& shape = file->entries().at(name).shape; shape != wanted)
    file->refuse(std::format("the tensor '{}' is {}, but {} asks for {}", name, to_string(shape),
                             config_file, to_string(wanted)));
  return [=] { return is_transposed ? transposed(file->read(name)) : file->read(name); };
}

StoredGpt open_folder(const std::filesystem::path& folder) {
  if (!exists(folder / config_file))
    throw InputError(std::format("{} is a folder, but has no {} as Hugging Face's models do",
                                 folder.string(), config_file));
  const Json json = read_json(folder / config_file);
  GptConfig config;
  std::vector<Mapping> mappings;
  try {
    config = read_config(json);
    mappings = map_weights(config, json.at("model_type").get<std::string>());
  } catch (const InputError&) {
    rethrow_at((folder / config_file).string());
  }

  StoredGpt model{config, Tokenizer::open(folder / tokenizer_file), {}};
  model.tokenizer.default_system = default_system_message(folder);
  const Tensors tensors = find_tensors(folder);
  for (const Mapping& mapping : mappings) {
    std::vector<std::function<Array()>> parts;
    parts.reserve(mapping.parts.size());
    for (const Mapping::Part& part : mapping.parts)
      parts.push_back(part_reader(folder, tensors, part, mapping.is_transposed));
    const auto joined = [parts, shape = mapping.shape] {
      Array whole(shape);
      for (auto next = whole.floats().begin(); const auto& read : parts)
        next = std::ranges::copy(read().floats(), next).out;
      return whole;
    };
    model.weights[mapping.ours] = {mapping.shape, parts.size() == 1 ? parts[0] : joined};
  }
  try {
    model.check();
  } catch (const InputError&) {
    rethrow_at(folder.string());
  }
  return model;
}

}  // namespace
}  // namespace huggingface

StoredGpt open_gpt(const std::string& name,
                   const std::function<void(const Download&)>& on_progress) {
  if (name.starts_with("hf:"))
    return huggingface::open_folder(download_model(name.substr(3), on_progress));
  std::error_code absent;
  return std::filesystem::is_directory(name, absent) ? huggingface::open_folder(name)
                                                     : open_gpt(open_model_file(name));
}

}  // namespace fg
