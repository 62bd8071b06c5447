// LoRA adapters: saved alone, attached and merged.
#include <format>

#include "fusegrad/stored_gpt.h"

namespace fg {
namespace {

bool is_adapter_weight(std::string_view name) {
  return name.ends_with(".lora_a") || name.ends_with(".lora_b");
}

/// Of weights that training an adapter leaves alone, and that any other training changes.
std::string base_fingerprint(const StoredGpt& model) {
  uint32_t sum = 0;
  for (const auto& [name, weight] : model.weights) {
    if (name.ends_with(".qkv.weight")) sum = checksum(weight.read().bytes(), sum);
  }
  return std::format("{:08x}", sum);
}

Array plus_product(Array weight, const Array& b, const Array& a, double scale) {
  const auto [rank, inputs] = std::array{a.shape()[0], a.shape()[1]};
  std::vector<float> change(inputs);
  for (int64_t row = 0; row < b.shape()[0]; ++row) {
    std::ranges::fill(change, 0);
    for (int64_t term = 0; term < rank; ++term) {
      const auto factor = static_cast<float>(scale * b.floats()[row * rank + term]);
      const std::span<const float> values = a.floats().subspan(term * inputs, inputs);
      std::ranges::transform(change, values, change.begin(),
                             [&](float sum, float x) { return sum + factor * x; });
    }
    const std::span<float> values = weight.floats().subspan(row * inputs, inputs);
    std::ranges::transform(values, change, values.begin(), std::plus());
  }
  return weight;
}

}  // namespace

StoredGpt merge_adapter(StoredGpt model) {
  for (auto& [name, weight] : model.weights) {
    const std::string layer = name.substr(0, name.rfind('.'));
    if (!name.ends_with(".weight") || !model.weights.contains(layer + ".lora_a")) continue;
    weight.read = [base = weight.read, a = model.weights.at(layer + ".lora_a").read,
                   b = model.weights.at(layer + ".lora_b").read, scale = model.config.lora_scale] {
      return plus_product(base(), b(), a(), scale);
    };
  }
  std::erase_if(model.weights, [](const auto& entry) { return is_adapter_weight(entry.first); });
  model.config.lora_rank = 0;
  return model;
}

void save_adapter(const StoredGpt& model, const std::filesystem::path& path, int bits) {
  if (model.config.lora_rank == 0)
    throw InputError("the model has no adapter; train one with --lora");
  NamedArrays arrays;
  for (const auto& [name, weight] : model.weights) {
    if (is_adapter_weight(name)) arrays.emplace_back(name, weight.read());
  }
  Metadata metadata = model.config.metadata();
  const TextSource::Kind data = model.tokenizer.has_chat_roles() ? TextSource::Kind::conversations
                                : model.tokenizer.end_of_text()  ? TextSource::Kind::texts
                                                                 : TextSource::Kind::plain;
  metadata.insert({{"kind", "adapter"},
                   {"base", base_fingerprint(model)},
                   {"special_tokens", std::to_string(static_cast<int>(data))}});
  write_model_file(path, arrays, std::move(metadata), bits);
}

StoredGpt attach_adapter(StoredGpt base, const ModelFile& adapter) {
  if (adapter.kind() != "adapter")
    adapter.refuse("it is not an adapter; `fusegrad export --adapter-only` writes those");
  base = merge_adapter(std::move(base));
  if (adapter.text("base") != base_fingerprint(base))
    adapter.refuse("it was trained on another model");
  const auto data =
      static_cast<TextSource::Kind>(std::clamp<int64_t>(adapter.integer("special_tokens"), 0, 2));
  StoredGpt model = with_tokenizer(base, base.tokenizer.fit_for(data));
  model.config.lora_rank = adapter.integer("config.lora_rank");
  model.config.lora_scale = adapter.number("config.lora_scale");
  for (const auto& [name, entry] : adapter.entries())
    model.weights[name] = {entry.shape, [array = adapter.read(name)] { return array; }};
  adapter.blame([&] { model.check(); });
  return model;
}

}  // namespace fg
