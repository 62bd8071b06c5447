// Writes a folder that `from_pretrained` loads.
#include <format>

#include "huggingface/families.h"
#include "huggingface/folder.h"

namespace fg {
namespace huggingface {
namespace {

/// What Tokenizer::encode_chat does, in Jinja. The system message is a string literal, and so stays
/// text.
std::string chat_template(const Tokenizer& tokenizer) {
  const std::vector<int32_t> empty_reply =
      tokenizer
          .encode_chat(std::array{Message{Role::system, ""}, Message{Role::assistant, ""}}, false)
          .ids;
  const bool is_chatml = tokenizer.decode(empty_reply).find("<|im_start|>") != std::string::npos;
  const std::string opening = is_chatml ? "<|im_start|>{{ role }}\n" : "<|{{ role }}|>";
  const std::string closing = is_chatml ? "<|im_end|>{{ '\\n' }}" : "{{ eos_token }}";
  std::string text = tokenizer.start_of_text() ? "{{ bos_token }}" : "";
  if (!tokenizer.default_system.empty()) {
    text += std::format(
        "{{% if messages[0]['role'] != 'system' %}}{{{{ {} }}}}{{% endif %}}",
        Json(std::format("<|im_start|>system\n{}<|im_end|>\n", tokenizer.default_system)).dump());
  }
  return text + "{% for message in messages %}{% set role = message['role'] %}" + opening +
         "{{ message['content'] }}" + closing +
         "{% endfor %}{% if add_generation_prompt %}{% set role = 'assistant' %}" + opening +
         "{% endif %}";
}

NamedArrays renamed_weights(const StoredGpt& model, std::string_view model_type) {
  NamedArrays tensors;
  for (const Mapping& mapping : map_weights(model.config, model_type)) {
    const auto found = model.weights.find(mapping.ours);
    const Array whole = found != model.weights.end() ? found->second.read() : Array(mapping.shape);
    for (auto next = whole.floats().begin(); const auto& [name, shape] : mapping.parts) {
      Array part(shape, std::vector(next, next + shape.elements()));
      next += shape.elements();
      tensors.emplace_back(name, mapping.is_transposed ? transposed(part) : std::move(part));
    }
  }
  return tensors;
}

void save_folder(const StoredGpt& model, const std::filesystem::path& folder, int bits) {
  if (bits != 32 && bits != 16)
    throw InputError(std::format("transformers reads weights of 32 or 16 bits, not {}", bits));
  Json config = write_config(model.config);
  const Tokenizer& tokenizer = model.tokenizer;
  const std::string tokenizer_json = tokenizer.to_json();
  Json settings{{"tokenizer_class", "PreTrainedTokenizerFast"},
                {"model_max_length", model.config.context},
                {"clean_up_tokenization_spaces", false},
                {"model_input_names", {"input_ids", "attention_mask"}}};
  std::optional<int32_t> end = tokenizer.end_of_text();
  if (tokenizer.has_chat_roles()) {
    settings["chat_template"] = chat_template(tokenizer);
    const Tokenizer::EncodedChat reply =
        tokenizer.encode_chat(std::array{Message{Role::assistant, ""}}, false);
    end = reply.ids[std::ranges::find(reply.is_reply, true) - reply.is_reply.begin()];
  }
  for (const auto& [key, id] : {std::pair("bos_token", tokenizer.start_of_text()),
                                {"eos_token", end},
                                {"pad_token", std::nullopt}}) {
    config[std::format("{}_id", key)] = id ? Json(*id) : Json();
    if (id) settings[key] = tokenizer.piece(*id);
  }
  const NamedArrays tensors = renamed_weights(model, config.at("model_type").get<std::string>());

  std::error_code fault;
  create_directory(folder, fault);
  if (fault)
    throw InputError(
        std::format("cannot make the folder {}: {}", folder.string(), fault.message()));
  write_model_file(folder / weights_file, tensors, {{"format", "pt"}}, bits);
  write_text(folder / tokenizer_file, tokenizer_json);
  write_text(folder / tokenizer_config_file, settings.dump(2));
  remove(folder / template_file, fault);  // another model's, which would be preferred
  write_text(folder / config_file, config.dump(2));
}

}  // namespace
}  // namespace huggingface

void save_huggingface(const StoredGpt& model, const std::filesystem::path& folder, int bits) {
  huggingface::save_folder(merge_adapter(model), folder, bits);
}

}  // namespace fg
