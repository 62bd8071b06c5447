// What is fuzzed: for each kind of input, some good examples and all that a user might do with one.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace fg::fuzz {

/// The files of one folder, by their names.
using Files = std::map<std::string, std::string>;

Files files_in(const std::filesystem::path& folder);

/// `use` may throw InputError or Diverged. Anything else is a fault, and so is a promise broken.
struct Reader {
  std::function<std::vector<Files>(const std::filesystem::path& scratch)> examples;
  std::function<void(const std::filesystem::path& folder)> use;
};

/// Trains a tiny MLP up to that step, going on from `file` if it is there.
void train_until(int64_t step, const std::filesystem::path& file);

std::vector<Files> model_examples(const std::filesystem::path& scratch);
std::vector<Files> huggingface_examples(const std::filesystem::path& scratch);
std::vector<Files> tokenizer_examples(const std::filesystem::path& scratch);
std::vector<Files> table_examples(const std::filesystem::path& scratch);
std::vector<Files> idx_examples(const std::filesystem::path& scratch);

/// By name: "model", "huggingface", "tokenizer", "table" and "idx".
const std::map<std::string, Reader>& readers();

}  // namespace fg::fuzz
