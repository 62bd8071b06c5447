#include "fusegrad/stored_gpt.h"

#include <cmath>
#include <format>

namespace fg {
namespace {

/// A new row lies near the mean of the others, so that it is no likelier than they are, but far
/// enough to be told from the other new ones.
Array with_more_rows(const Array& table, int64_t rows) {
  const auto [old_rows, width] = std::array{table.shape()[0], table.shape()[1]};
  const std::span<const float> old = table.floats();
  Array grown({rows, width});
  const std::span<float> added = grown.floats().subspan(old.size());
  std::ranges::copy(old, grown.floats().begin());
  Random(0, "new tokens").fill_normal(added);
  std::vector<double> means(width);
  std::vector<double> squares(width);
  for (size_t i = 0; i < old.size(); ++i) {
    means[i % width] += old[i] / static_cast<double>(old_rows);
    squares[i % width] += old[i] * old[i] / static_cast<double>(old_rows);
  }
  for (size_t i = 0; i < added.size(); ++i) {
    const double mean = means[i % width];
    added[i] = static_cast<float>(
        mean + added[i] * std::sqrt(std::max(squares[i % width] - mean * mean, 0.0)));
  }
  return grown;
}

}  // namespace

void StoredGpt::check() const {
  const Gpt network(config);
  if (tokenizer.size() > config.vocab)
    throw InputError(std::format("its tokenizer has {} tokens, but its network {}",
                                 tokenizer.size(), config.vocab));
  auto left = weights;
  for (const auto& [name, parameter] : network.parameters()) {
    const auto found = left.extract(name);
    if (!found) throw InputError(std::format("the tensor '{}' is missing", name));
    if (found.mapped().shape == parameter.shape()) continue;
    throw InputError(std::format("the tensor '{}' is {}, but the model's is {}", name,
                                 to_string(found.mapped().shape), to_string(parameter.shape())));
  }
  if (!left.empty())
    throw InputError(
        std::format("the tensor '{}' is not a parameter of the model", left.begin()->first));
}

void StoredGpt::load_into(const Gpt& network) const {
  for (const auto& [name, parameter] : network.parameters()) {
    if (const auto found = weights.find(name); found != weights.end())
      parameter.set_lazily(found->second.read);
  }
}

Metadata StoredGpt::metadata() const {
  Metadata metadata = tokenizer.metadata();
  metadata.merge(config.metadata());
  metadata["kind"] = "gpt";
  return metadata;
}

NamedArrays StoredGpt::read_all() const {
  NamedArrays arrays;
  for (const auto& [name, weight] : weights) arrays.emplace_back(name, weight.read());
  return arrays;
}

StoredGpt open_gpt(const ModelFile& file) {
  StoredGpt model{gpt_config(file), Tokenizer(file), {}};
  const auto shared = std::make_shared<const ModelFile>(file);
  for (const auto& [name, entry] : file.entries()) {
    if (!name.starts_with(optimizer_prefix))
      model.weights[name] = {entry.shape, [shared, name] { return shared->read(name); }};
  }
  file.blame([&] { model.check(); });
  return model;
}

StoredGpt with_tokenizer(StoredGpt model, Tokenizer tokenizer) {
  const int64_t rows = tokenizer.size();
  model.tokenizer = std::move(tokenizer);
  if (rows <= model.config.vocab) return model;
  model.config.vocab = rows;
  for (auto& [name, weight] : model.weights) {
    if (name == "tokens.weight" || name == "head.weight")
      weight = {weight.shape.with(0, rows),
                [read = weight.read, rows] { return with_more_rows(read(), rows); }};
  }
  return model;
}

}  // namespace fg
