// Variables and layers. Each layer is a whole model here; the tree that they form is JavaScript's.
#include "files.h"

namespace fg::bindings {
namespace {

val described(const Ref<Module>& module) {
  val parameters = val::array();
  for (const auto& [name, parameter] : module->parameters())
    parameters.call<void>("push", write(std::pair(name, static_cast<const Variable&>(parameter))));
  return record({{"handle", write(module)}, {"parameters", parameters}});
}

template <class Layer, class... Sizes>
val make_layer(const Sizes&... sizes) {
  return described(std::make_shared<Layer>(nullptr, "", sizes...));
}

val make_embedding(int64_t rows, int64_t width, const std::optional<Initializer>& initializer) {
  return initializer ? make_layer<nn::Embedding>(rows, width, *initializer)
                     : make_layer<nn::Embedding>(rows, width);
}

val make_rms_norm(int64_t width, std::optional<double> epsilon) {
  return epsilon ? make_layer<nn::RMSNorm>(width, *epsilon) : make_layer<nn::RMSNorm>(width);
}

val make_parameter(const Shape& shape, Initializer initializer, const ParameterOptions& options) {
  const auto owner = std::make_shared<Module>();
  const Parameter registered(owner.get(), "", shape, std::move(initializer), options);
  return described(owner);
}

template <class Layer>
Tensor forward(const Ref<Module>& layer, const Tensor& x) {
  return static_cast<const Layer&>(*layer)(Operand(x, context().site));
}

template <class Layer>
Tensor attend(const Ref<Module>& layer, const Tensor& x, const std::optional<Tensor>& mask) {
  return static_cast<const Layer&>(*layer)(Operand(x, context().site), mask.value_or(Tensor()));
}

/// A model with the parameters of all those layers, each under its name in this one.
Ref<Module> join(const std::vector<std::string>& names, const std::vector<Ref<Module>>& layers) {
  auto model = std::make_shared<Module>(uint64_t{0});
  for (size_t i = 0; i < layers.size(); ++i) {
    for (const auto& [name, parameter] : layers[i]->parameters())
      model->add(names[i] + (names[i].empty() || name.empty() ? "" : ".") + name, parameter);
  }
  return model;
}

Job<val> read_variable(Result reading) {
  const Result value = co_await std::move(reading);
  co_return write(value.array());
}

/// With a trainer, also all that it needs to go on.
Job<val> save_model(const Ref<Module>& model, const std::optional<Ref<Trainer>>& trainer,
                    const Saving& saving) {
  NamedVariables variables = model->variables();
  if (trainer) std::ranges::copy((*trainer)->state(), std::back_inserter(variables));
  return save_variables(variables, saving.metadata, saving);
}

Metadata load_model(const Ref<Module>& model, const std::optional<Ref<Trainer>>& trainer,
                    const std::filesystem::path& path) {
  const ModelFile file = open_whole(path);
  // Nothing changes unless all fits.
  if (trainer) {
    NamedVariables blanks = (*trainer)->state();
    for (auto& [name, variable] : blanks) variable = Variable(variable.shape(), variable.dtype());
    file.read_into(blanks);
  }
  load(*model, file);
  if (trainer) file.read_into((*trainer)->state());
  return file.metadata();
}

const Bindings modules{
    {"Variable", bound<[](Array value) { return Variable(std::move(value)); }>},
    {"assign", bound<[](const Ref<Variable>& variable, const Tensor& value) {
       variable->assign({value, context().site});
     }>},
    {"set",
     bound<[](const Ref<Variable>& variable, Array value) { variable->set(std::move(value)); }>},
    {"read", bound<[](const Ref<Variable>& variable) { return read_variable(variable->read()); }>},

    {"Parameter", bound<make_parameter>},
    {"Linear", bound<make_layer<nn::Linear, int64_t, int64_t, nn::LinearOptions>>},
    {"Embedding", bound<make_embedding>},
    {"LayerNorm", bound<make_layer<nn::LayerNorm, int64_t, nn::LayerNormOptions>>},
    {"RMSNorm", bound<make_rms_norm>},
    {"Conv1d", bound<make_layer<nn::Conv1d, int64_t, int64_t, int64_t, nn::ConvOptions<int64_t>>>},
    {"Conv2d", bound<make_layer<nn::Conv2d, int64_t, int64_t, Extent, nn::ConvOptions<Extent>>>},
    {"SelfAttention",
     bound<make_layer<nn::SelfAttention, int64_t, int64_t, nn::SelfAttentionOptions>>},
    {"TransformerBlock",
     bound<make_layer<nn::TransformerBlock, int64_t, int64_t, nn::TransformerBlockOptions>>},

    {"Linear.forward", bound<forward<nn::Linear>>},
    {"Embedding.forward", bound<forward<nn::Embedding>>},
    {"LayerNorm.forward", bound<forward<nn::Norm>>},
    {"RMSNorm.forward", bound<forward<nn::Norm>>},
    {"Conv1d.forward", bound<forward<nn::Conv1d>>},
    {"Conv2d.forward", bound<forward<nn::Conv2d>>},
    {"SelfAttention.forward", bound<attend<nn::SelfAttention>>},
    {"TransformerBlock.forward", bound<attend<nn::TransformerBlock>>},
    {"Dropout.forward",
     bound<[](double rate, const Tensor& x) { return nn::Dropout{rate}({x, context().site}); }>},

    {"rename",
     bound<[](const Ref<Module>& layer, std::string name) { layer->rename(std::move(name)); }>},
    {"join", bound<join>},
    {"parameterCount", bound<[](const Ref<Module>& model) { return model->parameter_count(); }>},
    {"reset", bound<[](const Ref<Module>& model, std::optional<uint64_t> seed) {
       model->reset(seed ? *seed : next_seed());
     }>},
    {"save", bound<save_model>},
    {"load", bound<load_model>},
};

}  // namespace
}  // namespace fg::bindings
