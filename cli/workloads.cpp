#include "workloads.h"

#include <CLI/CLI.hpp>
#include <format>

namespace cli {
namespace {

fg::Array random_classes(const fg::Shape& shape, int64_t classes, fg::Random& random) {
  fg::Array ids(shape, fg::DType::i32);
  for (int32_t& id : ids.ints()) id = static_cast<int32_t>(random.below(classes));
  return ids;
}

fg::Body classification_loss(const fg::Network& model) {
  return [&model](const fg::Tensor& inputs, const fg::Tensor& targets) {
    return fg::cross_entropy(model(inputs), targets);
  };
}

Workload gpt_workload(fg::GptConfig config, int64_t batch, int64_t vocab) {
  config.vocab = vocab;
  config.dropout = 0;
  const auto model = std::make_shared<fg::Gpt>(config);
  if (batch < 1 || batch * config.context > 1 << 26)
    throw fg::InputError(std::format("cannot time a batch of {}", batch));
  const auto make_batch = [shape = fg::Shape{batch, config.context}, vocab](fg::Random& random) {
    return std::vector{random_classes(shape, vocab, random), random_classes(shape, vocab, random)};
  };
  const auto loss = [&gpt = *model](const fg::Tensor& ids, const fg::Tensor& targets) {
    const fg::Gpt::Score score = gpt.score(ids, targets);
    return score.loss / score.targets;
  };
  return {model, loss, make_batch, config.training_flops() * static_cast<double>(batch)};
}

Workload preset_workload(std::string_view name, int64_t vocab) {
  const fg::GptPreset preset = fg::gpt_preset(name, fg::GptRecipe::classic);
  return gpt_workload(preset.config, preset.run.batch, vocab);
}

/// On a batch of 128 images of 28 x 28, in ten classes.
Workload image_workload(const fg::NetworkConfig& config) {
  constexpr int64_t batch = 128;
  const auto model = std::make_shared<fg::Network>(nullptr, "", config);
  const auto make_batch = [](fg::Random& random) {
    return std::vector{fg::init::uniform(0, 1)({batch, 784}, random),
                       random_classes({batch}, 10, random)};
  };
  return {model, classification_loss(*model), make_batch, batch * model->training_flops};
}

fg::NetworkConfig cnn_for_small_images() {
  const fg::Schema schema{.shape = {28, 28}, .classes = std::vector<std::string>(10)};
  return fg::default_cnn({schema, {}, {}});
}

}  // namespace

Workload make_workload(const std::string& name) {
  if (name == "mlp") return image_workload({.input = {784}, .hidden = {256}, .outputs = 10});
  if (name == "cnn") return image_workload(cnn_for_small_images());
  if (name == "gpt-tiny") return preset_workload("tiny", 65);
  if (name == "gpt-small") return preset_workload("small", 65);
  if (name == "gpt2") return preset_workload("gpt2", 50304);
  const std::vector<std::string> words = CLI::detail::split(name.substr(name.find(':') + 1), ',');
  std::array<int32_t, 6> sizes{};
  bool fits = name.starts_with("gpt:") && words.size() == sizes.size();
  for (size_t i = 0; fits && i < sizes.size(); ++i)
    fits = CLI::detail::lexical_cast(words[i], sizes.at(i));
  if (fits)
    return gpt_workload(
        {.layers = sizes[0], .heads = sizes[1], .width = sizes[2], .context = sizes[3]}, sizes[4],
        sizes[5]);
  throw fg::InputError(
      std::format("there is no workload '{}'; choose mlp, cnn, gpt-tiny, gpt-small, gpt2 or "
                  "gpt:LAYERS,HEADS,WIDTH,CONTEXT,BATCH,VOCAB",
                  name));
}

}  // namespace cli
