#include "checkpoint.h"

#include <algorithm>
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

/// Long values are shown from a little before the place where they part.
std::string difference(std::string_view key, std::string_view old, std::string_view now) {
  constexpr size_t shown = 60;
  size_t start = std::ranges::mismatch(old, now).in1 - old.begin();
  start = start < shown * 2 / 3 ? 0 : start - shown / 3;
  while (start > 0 && (old[start] & 0xC0) == 0x80) --start;  // to the start of a character
  return std::format("{0} = {1}{2:.{4}}, not {1}{3:.{4}}; ", key, start > 0 ? "…" : "",
                     old.substr(start), now.substr(start), shown);
}

}  // namespace

Hyperparameters stored_hyperparameters(const ModelFile& file) {
  if (!file.metadata().contains("training.step")) file.refuse("it holds no training run to resume");
  return {file.integer("training.steps"), file.integer("training.batch"),
          file.number("training.lr"), file.integer("training.seed")};
}

void require_same(const ModelFile& file, const Metadata& description) {
  std::string differences;
  for (const auto& [key, value] : description) {
    if (key == "kind" && file.kind() != value) {
      differences = difference(key, file.kind(), value);
      break;  // nothing else can be compared
    }
    const auto stored = file.metadata().find(key);
    const std::string_view old =
        stored == file.metadata().end() ? "nothing" : std::string_view(stored->second);
    // The data comes first, since other data also makes for another tokenizer and other sizes.
    if (old != value)
      differences.insert(key == "data" ? 0 : differences.size(), difference(key, old, value));
  }
  if (differences.empty()) return;
  file.refuse(
      std::format("it was trained with {}resume with the same data and options, or start afresh "
                  "with another --out",
                  differences));
}

void restore(const ModelFile& file, const NamedVariables& trained, const NamedVariables& fixed,
             const NamedVariables& optimizer, RunState& state) {
  for (const auto& [key, number] : stored_counts) {
    state.*number = file.integer(key);
    if (state.*number < 0) file.refuse(std::format("'{}' is negative", key));
  }
  state.best_loss = file.number("training.best_loss");
  state.curve = stored_curve(file);
  file.read_into(trained, state.has_worsened() ? latest_prefix : "");
  file.read_into(fixed);
  // Only a run in f16 has a loss scale, and one may go on from a run in f32.
  NamedVariables stored = optimizer;
  std::erase_if(stored, [&](const auto& entry) {
    return entry.first == "optimizer.loss_scale" && !file.entries().contains(entry.first);
  });
  file.read_into(stored);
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
  store_curve(state.curve, description);
  NamedArrays tensors;
  add_prefixed(tensors, state.has_worsened() ? latest_prefix : "", std::move(weights));
  if (state.best_step != state.step)
    add_prefixed(tensors, state.has_worsened() ? "" : best_prefix, state.best_weights);
  add_prefixed(tensors, "", std::move(rest));
  write_model_file(path, tensors, std::move(description));
}

}  // namespace fg
