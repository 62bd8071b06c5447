// The network of a text classifier: a bag of hashed n-grams beside a small encoder of tokens.
#pragma once

#include "fusegrad/function.h"
#include "fusegrad/layers.h"
#include "fusegrad/model_file.h"

namespace fg {

/// A size of 0 is chosen to suit the training data.
struct ClassifierConfig {
  /// The most n-grams of a text, and the table that they are hashed into. `rows` is a power of two.
  int64_t ngrams = 0;
  int64_t rows = 0;
  int64_t ngram_width = 0;
  /// Leaves out the encoder, and with it all that follows but `hidden`.
  bool ngrams_only = false;
  /// The most tokens of a text, and the size of their vocabulary.
  int64_t tokens = 0;
  int64_t vocab = 0;
  int64_t embedding = 48;
  int64_t width = 64;
  int64_t layers = 1;
  int64_t heads = 4;
  int64_t feed_forward = 128;
  /// Of the head.
  int64_t hidden = 256;

  struct Size {
    const char* name;
    int64_t ClassifierConfig::* member;
    int64_t most;
    const char* meaning;
  };
  static std::span<const Size> sizes();
  /// Throws InputError if a size is out of range.
  void check(bool allows_zero = false) const;
  /// Of training on one text with so many tokens and n-grams.
  double training_flops(int64_t classes, double text_tokens, double text_ngrams) const;
};

struct NgramBranch : Module {
  NgramBranch(Module* parent, const ClassifierConfig& config);
  /// Each [batch, picks]: rows of the table, and their signs over the count of n-grams.
  Tensor operator()(const Tensor& rows, const Tensor& weights) const {
    return norm(embedding_bag(table.weight, rows, weights));
  }

  nn::Embedding table;
  nn::LayerNorm norm;
};

struct TokenBranch : Module {
  TokenBranch(Module* parent, const ClassifierConfig& config);
  /// [batch, time], and for each text how many of those are its own.
  Tensor operator()(const Tensor& ids, const Tensor& lengths) const;

  nn::Embedding pieces;
  nn::Linear projection;
  nn::Embedding positions;
  ModuleList<nn::TransformerBlock> blocks;
  nn::LayerNorm norm;
  nn::Linear key;
  Parameter query;
  nn::LayerNorm pooled_norm;
};

struct ClassifierNetwork : Module {
  ClassifierNetwork(const ClassifierConfig& given, int64_t classes);

  /// From the inputs of the two branches, in their order, to the output of each.
  Tensors branches(const Tensors& inputs) const;
  /// [batch, classes], before the temperature.
  Tensor head(const Tensors& branches) const;
  Tensor operator()(const Tensors& inputs) const { return head(branches(inputs)) / temperature; }

  ClassifierConfig config;
  NgramBranch ngrams;
  std::optional<TokenBranch> tokens;
  nn::Linear hidden, out;
  /// Fitted after training, so that the probabilities mean what they say.
  Parameter temperature;
};

}  // namespace fg
