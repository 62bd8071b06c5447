#include "checkpoint.h"

#include <format>

namespace fg {
namespace {

constexpr std::string_view latest_prefix = "optimizer.latest.";
constexpr std::string_view best_prefix = "optimizer.best.";

constexpr std::array<std::pair<const char*, int64_t RunState::*>, 5> stored_counts = {{
    {"training.step", &RunState::step},
    {"training.check_every", &RunState::check_every},
    {"training.check_examples", &RunState::check_examples},
    {"training.last_check", &RunState::last_check},
    {"training.best_step", &RunState::best_step},
}};

void add_prefixed(NamedArrays& tensors, std::string_view prefix, NamedArrays more) {
  for (auto& [name, array] : more)
    tensors.emplace_back(std::string(prefix) + name, std::move(array));
}

}  // namespace

Hyperparameters stored_hyperparameters(const ModelFile& file) {
  if (!file.metadata().contains("training.step")) file.refuse("it holds no training run to resume");
  return {file.integer("training.steps"), file.integer("training.batch"),
          file.number("training.lr"), file.integer("training.seed")};
}

void require_same_task(const ModelFile& file, const TrainingTask& task) {
  constexpr std::string_view advice =
      "resume with the same data and options, or start afresh with another --out";
  const Metadata description = task.description();
  // The data comes first, since other data also makes for another tokenizer and other sizes.
  for (const std::string_view topic : {"kind", "data", ""}) {
    for (const auto& [key, value] : description) {
      if (!key.starts_with(topic) || file.text(key) == value) continue;
      file.refuse(std::format("it was trained with {} = {:.80}, not {:.80}; {}", key,
                              file.text(key), value, advice));
    }
  }
}

void restore(const ModelFile& file, const NamedVariables& trained, const NamedVariables& fixed,
             const NamedVariables& optimizer, RunState& state) {
  for (const auto& [key, number] : stored_counts) {
    state.*number = file.integer(key);
    if (state.*number < 0) file.refuse(std::format("'{}' is negative", key));
  }
  state.best_loss = file.number("training.best_loss");
  file.read_into(trained, state.has_worsened() ? latest_prefix : "");
  file.read_into(fixed);
  file.read_into(optimizer);
  if (state.best_step == 0) return;
  const bool lies_apart = !state.has_worsened() && state.best_step != state.step;
  for (const auto& [name, parameter] : trained) {
    state.best_weights.emplace_back(name,
                                    file.read(std::string(lies_apart ? best_prefix : "") + name));
  }
}

void write_checkpoint(const std::filesystem::path& path, Metadata description,
                      const RunState& state, NamedArrays weights, NamedArrays rest) {
  for (const auto& [key, number] : stored_counts) description[key] = std::to_string(state.*number);
  description.insert({{"training.steps", std::to_string(state.run.steps)},
                      {"training.batch", std::to_string(state.run.batch)},
                      {"training.lr", std::format("{}", state.run.lr)},
                      {"training.seed", std::to_string(state.run.seed)},
                      {"training.best_loss", std::format("{}", state.best_loss)}});
  NamedArrays tensors;
  add_prefixed(tensors, state.has_worsened() ? latest_prefix : "", std::move(weights));
  if (state.best_step != state.step)
    add_prefixed(tensors, state.has_worsened() ? "" : best_prefix, state.best_weights);
  add_prefixed(tensors, "", std::move(rest));
  write_model_file(path, tensors, std::move(description));
}

}  // namespace fg
