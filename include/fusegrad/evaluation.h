// Measuring a model on data, batch by batch.
#pragma once

#include "fusegrad/function.h"
#include "fusegrad/job.h"

namespace fg {

/// How well a model predicts some data.
struct Evaluation {
  double loss = 0;  // the mean, in nats
  double accuracy = 0;
  int64_t examples = 0;  // for a language model, the tokens that it predicted
};

/// While tracing: the sum of the losses, the number of hits and the number of targets that count.
Tensors score_classes(const Tensor& logits, const Tensor& targets);

/// Runs `score`, which returns those three, on each batch, and gives the means.
Job<Evaluation> sum_scores(Function score, int64_t batches,
                           std::function<std::vector<Array>(int64_t batch)> make_batch);

}  // namespace fg
