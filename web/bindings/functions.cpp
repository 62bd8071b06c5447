// Compiled functions, optimisers and training steps.
#include "bind.h"

namespace fg::bindings {
namespace {

using Code = std::function<Tensors(const Tensors&)>;

template <class Rule>
Ref<Optimizer> make_optimizer(const Rule& rule) {
  return std::make_shared<Optimizer>(rule);
}

Ref<Optimizer> make_own_optimizer(double lr, Batching batching, const val& update) {
  auto optimizer = std::make_shared<Optimizer>(SGD{.lr = lr});
  optimizer->batching = batching;
  optimizer->update = [call = Callback(update)](const Step& step) {
    return as<Tensor>(call({record({{"weight", write(step.weight)},
                                    {"grad", write(step.grad)},
                                    {"lr", write(step.lr)},
                                    {"count", write(step.count)},
                                    {"decays", write(step.decays)}}),
                            write(step.slot)}));
  };
  return optimizer;
}

Ref<Trainer> make_trainer(const Ref<Module>& model, const Ref<Optimizer>& optimizer,
                          const Code& loss, TrainingOptions options,
                          const std::vector<std::string>& patterns,
                          const std::vector<Ref<Optimizer>>& optimizers) {
  for (size_t group = 0; group < patterns.size(); ++group)
    options.groups.push_back({patterns[group], *optimizers[group]});
  return std::make_shared<Trainer>(*model, *optimizer, loss, std::move(options));
}

void set_learning_rate(const Ref<Trainer>& trainer, double lr,
                       const std::optional<std::string>& group) {
  group ? trainer->set_learning_rate(lr, *group) : trainer->set_learning_rate(lr);
}

/// A function or a trainer, with the arrays of its last call, which the next one can use again.
struct Caller {
  std::function<Result(const Inputs&)> call;
  Function function;
  std::vector<Array> inputs{};
};

template <class Callable>
Ref<Caller> caller_of(const Callable& callable, const Function& function) {
  return std::make_shared<Caller>(
      [callable](const Inputs& inputs) { return callable.call(inputs); }, function);
}

Ref<Result> call(const Ref<Caller>& caller, const val& values) {
  std::vector<Array> inputs = std::move(caller->inputs);
  inputs.resize(values["length"].as<size_t>());
  const bool is_on_cpu = caller->function.device().info().name == "cpu";
  context().subject = "an input";
  for (size_t i = 0; i < inputs.size(); ++i)
    is_on_cpu ? read(values[i], inputs[i]) : read_for_gpu(values[i], inputs[i]);
  auto result = std::make_shared<Result>(caller->call(inputs));
  caller->inputs = std::move(inputs);
  return result;
}

Ref<Caller> make_function(const Code& code, CompileOptions options) {
  const Function function(code, std::move(options));
  return caller_of(function, function);
}

/// Each output, with its name if it is a capture.
std::vector<std::pair<std::string, val>> outputs_of(const Ref<Result>& result) {
  std::vector<std::pair<std::string, val>> outputs(result->size());
  for (int output = 0; output < result->size(); ++output)
    outputs[output] = {result->name(output), write(result->array(output))};
  return outputs;
}

const Bindings functions{
    {"compile", bound<make_function>},
    {"call", bound<call>},
    {"listing", bound<[](const Ref<Caller>& caller, const std::vector<Array>& inputs) {
       return caller->function.listing(inputs);
     }>},
    {"device",
     bound<[](const Ref<Caller>& caller) { return caller->function.device().info().name; }>},
    {"outputs", bound<outputs_of>},

    {"sgd", bound<make_optimizer<SGD>>},
    {"adam", bound<make_optimizer<Adam>>},
    {"adamW", bound<make_optimizer<AdamW>>},
    {"muon", bound<make_optimizer<Muon>>},
    {"optimizer", bound<make_own_optimizer>},
    {"slot", bound<[](const Ref<decltype(Step::slot)>& slot, const std::string& name) {
       return (*slot)(name);
     }>},

    {"compileTraining", bound<make_trainer>},
    {"stepOf",
     bound<[](const Ref<Trainer>& trainer) { return caller_of(*trainer, trainer->function()); }>},
    {"setLearningRate", bound<set_learning_rate>},
    {"resetOptimizer", bound<[](const Ref<Trainer>& trainer) { trainer->reset_optimizer(); }>},
};

}  // namespace
}  // namespace fg::bindings
