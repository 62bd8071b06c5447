#include "huggingface/families.h"

#include <format>

namespace fg::huggingface {
namespace {

/// These all have RMSNorm and rotary positions.
struct Family {
  std::string_view type, architecture;
  bool gated, qk_norm;
};

constexpr std::array<Family, 6> llama_like = {{
    {"llama", "LlamaForCausalLM", true, false},
    {"qwen3", "Qwen3ForCausalLM", true, true},
    {"arcee", "ArceeForCausalLM", false, false},
    {"apertus", "ApertusForCausalLM", false, true},
    {"mistral", "MistralForCausalLM", true, false},
    {"qwen2", "Qwen2ForCausalLM", true, false},
}};

constexpr std::array<std::pair<std::string_view, Activation>, 6> activations = {{
    {"gelu", Activation::gelu},
    {"gelu_new", Activation::gelu_tanh},
    {"relu", Activation::relu},
    {"relu2", Activation::relu_squared},
    {"silu", Activation::swiglu},
    {"gelu_pytorch_tanh", Activation::gelu_tanh},
}};

void require_readable(bool holds, std::string_view what) {
  if (!holds) throw InputError(std::format("fusegrad cannot run a model with {:.100}", what));
}

/// Null counts as absent.
template <class Value>
Value setting(const Json& json, const char* key, Value otherwise) {
  if (!json.contains(key) || json.at(key).is_null()) return otherwise;
  if constexpr (std::same_as<Value, int64_t>) return whole_number(json.at(key));
  return json.at(key).get<Value>();
}

Activation activation_named(const std::string& name, bool gated) {
  const auto* found =
      std::ranges::find_if(activations, [&](const auto& entry) { return entry.first == name; });
  require_readable(found != activations.end() && gated == (found->second == Activation::swiglu),
                   "the activation " + name);
  return found->second;
}

GptConfig read_gpt2(const Json& json) {
  require_readable(setting(json, "scale_attn_weights", true), "scale_attn_weights off");
  for (const char* key : {"scale_attn_by_inverse_layer_idx", "add_cross_attention"})
    require_readable(!setting(json, key, false), key);
  return {.layers = setting<int64_t>(json, "n_layer", 12),
          .heads = setting<int64_t>(json, "n_head", 12),
          .width = setting<int64_t>(json, "n_embd", 768),
          .context = setting<int64_t>(json, "n_positions", 1024),
          .vocab = setting<int64_t>(json, "vocab_size", 50257),
          .epsilon = setting(json, "layer_norm_epsilon", 1e-5),
          .activation = activation_named(
              setting<std::string>(json, "activation_function", "gelu_new"), false),
          .hidden = setting<int64_t>(json, "n_inner", 0),
          .tied_head = setting(json, "tie_word_embeddings", true),
          .bias = true};
}

GptConfig read_llama_like(const Json& json, const Family& family) {
  const Json rope = setting(json, "rope_scaling", setting(json, "rope_parameters", Json::object()));
  const auto scaling = setting(rope, "rope_type", setting<std::string>(rope, "type", "default"));
  require_readable(scaling == "default", "rotary positions of the type " + scaling);
  require_readable(
      setting(rope, "partial_rotary_factor", setting(json, "partial_rotary_factor", 1.0)) == 1,
      "partial_rotary_factor");
  int64_t context = whole_number(json.at("max_position_embeddings"));
  // Within one window, a sliding window changes nothing.
  if (setting(json, "use_sliding_window", family.type == "mistral"))
    context = std::min(context, setting(json, "sliding_window", context));
  return {.layers = whole_number(json.at("num_hidden_layers")),
          .heads = whole_number(json.at("num_attention_heads")),
          .width = whole_number(json.at("hidden_size")),
          .context = context,
          .vocab = whole_number(json.at("vocab_size")),
          .positions = Positions::rotary,
          .rotary_base = setting(rope, "rope_theta", setting(json, "rope_theta", 10000.0)),
          .norm = nn::NormKind::rms,
          .epsilon = setting(json, "rms_norm_eps", 1e-6),
          .activation =
              activation_named(setting<std::string>(json, "hidden_act", "silu"), family.gated),
          .hidden = whole_number(json.at("intermediate_size")),
          .key_heads = setting<int64_t>(json, "num_key_value_heads", 0),
          .head_size = setting<int64_t>(json, "head_dim", 0),
          .qk_norm = family.qk_norm,
          .tied_head = setting(json, "tie_word_embeddings", false),
          .bias = family.type == "qwen2" || setting(json, "attention_bias", false) ||
                  setting(json, "mlp_bias", false)};
}

void require_writable(bool holds, std::string_view what) {
  if (!holds)
    throw InputError(std::format(
        "transformers has no architecture with {}; export it with --format fusegrad", what));
}

std::string name_in(std::string_view ours,
                    std::span<const std::pair<std::string_view, std::string_view>> names) {
  return std::string(
      std::ranges::find_if(names, [&](const auto& entry) { return entry.first == ours; })->second);
}

}  // namespace

GptConfig read_config(const Json& json) try {
  const std::string type = json.at("model_type");
  require_readable(!json.contains("quantization_config"), "quantised weights");
  if (type == "gpt2") return read_gpt2(json);
  const auto* family = std::ranges::find(llama_like, type, &Family::type);
  require_readable(
      family != llama_like.end(),
      std::format("the type '{:.30}'; it reads gpt2, llama, mistral, qwen2, qwen3, arcee, apertus",
                  type));
  return read_llama_like(json, *family);
} catch (const Json::exception& fault) {
  throw InputError(
      std::format("it is not a language model's configuration ({:.120})", fault.what()));
}

Json write_config(const GptConfig& config) {
  const GptConfig whole = config.resolved();
  const bool gated = config.activation == Activation::swiglu;
  const std::string_view activation = std::ranges::find_if(activations, [&](const auto& entry) {
                                        return entry.second == config.activation;
                                      })->first;
  Json json{{"vocab_size", config.vocab},
            {"tie_word_embeddings", config.tied_head},
            {"dtype", "float32"}};
  require_writable(config.output_projection, "attention that has no output projection");

  if (config.positions == Positions::learned) {
    require_writable(config.norm == nn::NormKind::layer, "learned positions and RMSNorm");
    require_writable(!gated, "learned positions and SwiGLU");
    require_writable(!config.qk_norm, "learned positions and normalised queries and keys");
    require_writable(whole.key_heads == config.heads, "learned positions and fewer key heads");
    require_writable(whole.head_size * config.heads == config.width,
                     "learned positions and heads that do not add up to the width");
    json.update({{"model_type", "gpt2"},
                 {"architectures", {"GPT2LMHeadModel"}},
                 {"n_layer", config.layers},
                 {"n_head", config.heads},
                 {"n_embd", config.width},
                 {"n_positions", config.context},
                 {"n_inner", whole.hidden},
                 {"layer_norm_epsilon", config.epsilon},
                 {"activation_function", activation},
                 {"attn_pdrop", config.dropout},
                 {"embd_pdrop", config.dropout},
                 {"resid_pdrop", config.dropout}});
    return json;
  }

  require_writable(config.norm == nn::NormKind::rms, "rotary positions and LayerNorm");
  require_writable(!config.bias || !config.qk_norm, "biases and normalised queries and keys");
  const Family& family = *std::ranges::find_if(llama_like, [&](const Family& each) {
    return each.gated == gated && each.qk_norm == config.qk_norm;
  });
  json.update(
      {{"model_type", family.type},
       {"architectures", {family.architecture}},
       {"num_hidden_layers", config.layers},
       {"num_attention_heads", config.heads},
       {"num_key_value_heads", whole.key_heads},
       {"head_dim", whole.head_size},
       {"hidden_size", config.width},
       {"intermediate_size", whole.hidden},
       {"max_position_embeddings", config.context},
       {"rms_norm_eps", config.epsilon},
       {"hidden_act", activation},
       {"attention_bias", config.bias},
       {"mlp_bias", config.bias},
       {"rope_theta", config.rotary_base},
       {"rope_parameters", {{"rope_type", "default"}, {"rope_theta", config.rotary_base}}}});
  return json;
}

std::vector<Mapping> map_weights(const GptConfig& config, std::string_view model_type) {
  using Names = std::vector<std::pair<std::string_view, std::string_view>>;
  const bool is_gpt2 = model_type == "gpt2";
  const bool is_apertus = model_type == "apertus";
  const Names names =
      is_gpt2 ? Names{{"tokens", "transformer.wte"},
                      {"positions", "transformer.wpe"},
                      {"norm", "transformer.ln_f"},
                      {"head", "lm_head"},
                      {"blocks", "transformer.h"},
                      {"norm1", "ln_1"},
                      {"norm2", "ln_2"},
                      {"attention.qkv", "attn.c_attn"},
                      {"attention.out", "attn.c_proj"},
                      {"up", "mlp.c_fc"},
                      {"down", "mlp.c_proj"}}
              : Names{{"tokens", "model.embed_tokens"},
                      {"norm", "model.norm"},
                      {"head", "lm_head"},
                      {"blocks", "model.layers"},
                      {"norm1", is_apertus ? "attention_layernorm" : "input_layernorm"},
                      {"norm2", is_apertus ? "feedforward_layernorm" : "post_attention_layernorm"},
                      {"attention.qkv", "self_attn"},
                      {"attention.out", "self_attn.o_proj"},
                      {"attention.q_norm", "self_attn.q_norm"},
                      {"attention.k_norm", "self_attn.k_norm"},
                      {"gate", "mlp.gate_proj"},
                      {"up", "mlp.up_proj"},
                      {"down", "mlp.down_proj"}};

  // The widest form of the network, so that there is also a place for GPT-2's biases.
  GptConfig whole = config.resolved();
  whole.bias = config.bias || is_gpt2;
  const Gpt network(whole);
  std::vector<Mapping> mappings;
  for (const auto& [name, parameter] : network.parameters()) {
    const Shape shape = parameter.shape();
    const std::string leaf = name.substr(name.rfind('.'));
    const std::string layer = name.substr(0, name.rfind('.'));
    const bool is_in_block = layer.starts_with("blocks.");
    const size_t number_end = layer.find('.', 7);
    const std::string theirs = is_in_block
                                   ? name_in("blocks", names) + layer.substr(6, number_end - 5) +
                                         name_in(layer.substr(number_end + 1), names)
                                   : name_in(layer, names);
    Mapping& mapping = mappings.emplace_back(Mapping{
        name, shape, {{theirs + leaf, shape}}, is_gpt2 && is_in_block && shape.rank() == 2});
    if (is_gpt2 || !layer.ends_with(".qkv")) continue;
    const Shape keys = shape.with(0, whole.key_heads * whole.head_size);
    mapping.parts = {
        {std::format("{}.q_proj{}", theirs, leaf), shape.with(0, whole.heads * whole.head_size)},
        {std::format("{}.k_proj{}", theirs, leaf), keys},
        {std::format("{}.v_proj{}", theirs, leaf), keys}};
  }
  return mappings;
}

Array transposed(const Array& matrix) {
  constexpr int64_t band = 16;  // a cache line
  const auto [rows, cols] = std::array{matrix.shape()[0], matrix.shape()[1]};
  Array result({cols, rows});
  const std::span<const float> from = matrix.floats();
  const std::span<float> to = result.floats();
  for (int64_t first = 0; first < rows; first += band) {
    for (int64_t col = 0; col < cols; ++col) {
      for (int64_t row = first; row < std::min(first + band, rows); ++row)
        to[col * rows + row] = from[row * cols + col];
    }
  }
  return result;
}

}  // namespace fg::huggingface
