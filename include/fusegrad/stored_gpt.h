// A GPT as it is stored: in a model file, in a Hugging Face folder, or on the hub.
#pragma once

#include "fusegrad/gpt_network.h"
#include "fusegrad/tokenizer.h"

namespace fg {

/// Weights are read when they are needed, so a damaged one throws its InputError then.
struct StoredGpt {
  struct Weight {
    Shape shape;
    std::function<Array()> read;
  };

  GptConfig config;
  Tokenizer tokenizer;
  std::map<std::string, Weight, std::less<>> weights;

  /// Throws InputError unless the three fit each other.
  void check() const;
  /// Gives the network the weights that it has. Adapters that it lacks stay as they are.
  void load_into(const Gpt& network) const;
  /// What a model file needs beside the weights.
  Metadata metadata() const;
  NamedArrays read_all() const;
};

struct Download {
  std::string file;
  int64_t bytes, total;
};

StoredGpt open_gpt(const ModelFile& file);
/// A model file, a Hugging Face folder, or "hf:OWNER/NAME".
StoredGpt open_gpt(const std::string& name,
                   const std::function<void(const Download&)>& on_progress = {});
/// The folder of "OWNER/NAME" in Hugging Face's usual cache. What is not there yet is downloaded.
std::filesystem::path download_model(std::string_view repository,
                                     const std::function<void(const Download&)>& on_progress = {});

/// With a tokenizer that has more special tokens, and so with embeddings for those.
StoredGpt with_tokenizer(StoredGpt model, Tokenizer tokenizer);
/// With the adapters added into the weights, if it has any.
StoredGpt merge_adapter(StoredGpt model);
/// Writes the adapters alone.
void save_adapter(const StoredGpt& model, const std::filesystem::path& path, int bits = 32);
/// Throws InputError unless the adapter was trained on this very model.
StoredGpt attach_adapter(StoredGpt base, const ModelFile& adapter);

/// Writes a folder that `transformers` loads. Throws InputError, naming the obstacle, if none of
/// its architectures can express the model. `bits` is 32 or 16.
void save_huggingface(const StoredGpt& model, const std::filesystem::path& folder, int bits = 32);

}  // namespace fg
