// The training loop of the ready-made models: validation, checkpoints, exact resuming, time
// budgets. To train a model of your own with it, write a TrainingTask.
#pragma once

#include <chrono>

#include "fusegrad/evaluation.h"
#include "fusegrad/model_file.h"
#include "fusegrad/trainer.h"

namespace fg {

struct Hyperparameters {
  int64_t steps;
  int64_t batch;  // of all ranks together
  double lr;
  int64_t seed = 0;
};

/// Those of the run in a file. Throws InputError if it holds none.
Hyperparameters stored_hyperparameters(const ModelFile& file);

/// At most 256 points of each loss, spread over the run.
struct LossCurve {
  struct Point {
    int64_t step;
    double loss;
  };
  std::vector<Point> training, validation;
};

/// That of the run in a file. It is empty if the file holds none.
LossCurve stored_curve(const ModelFile& file);

struct Recipe {
  Optimizer optimizer;
  TrainingOptions options;
};

/// Warms up for a tenth of the steps, but at most 100, and then falls along a cosine to `final`.
Schedule warmup_then_cosine(const Variable& steps, double final);

/// A model with its data.
class TrainingTask {
 public:
  virtual ~TrainingTask() = default;

  virtual const Module& model() const = 0;
  /// Gives the model its first weights.
  virtual void initialize(const Hyperparameters& run) const { model().reset(run.seed); }
  /// Goes into the model file. A run resumes only if this is as it was, so it should tell the data
  /// too.
  virtual Metadata description() const = 0;
  /// `batch` is the batch size, if the user has chosen one.
  virtual Hyperparameters defaults(std::optional<int64_t> batch) const = 0;
  /// Of training on one example, roughly.
  virtual double example_flops() const = 0;
  virtual int64_t validation_examples() const = 0;
  /// The last validation stops at this many examples, or at a tenth of those that were trained on.
  virtual int64_t enough_examples() const { return validation_examples(); }
  /// A rise of the validation loss by less than this share of it is chance, and not a worsening.
  virtual double validation_noise() const { return 0; }

  /// `steps` is the length of the run, an i32 scalar that a time budget may change.
  virtual Recipe recipe(double lr, const Variable& steps) const = 0;
  virtual Tensor loss(const Tensors& batch) const = 0;
  /// Whether `loss` offers the capture "accuracy".
  virtual bool offers_accuracy() const { return false; }
  /// `batch` is empty at first, and then as the last call left it. Its new contents must depend on
  /// nothing but the other arguments: that is what makes resuming exact.
  virtual void fill_batch(const Hyperparameters& run, int64_t step, std::vector<Array>& batch) = 0;
  /// On at most that many examples, the same ones each time.
  virtual Job<Evaluation> validate(const Device& device, int64_t most_examples) = 0;
};

struct Progress {
  int64_t step, steps;
  double loss;  // averaged over about twenty steps
  double lr, grad_norm;
  double seconds_per_step;  // 0 until it is known
  /// At each check, on a sample of the validation data.
  std::optional<Evaluation> validation{};
  /// Of this step's batch.
  std::optional<double> accuracy{};
};

struct RunOptions {
  /// The model file. Without one, nothing is saved.
  std::filesystem::path out{};
  /// Goes on from `out`, if it is there.
  bool resume = false;
  /// Starts afresh even if `out` is there.
  bool force = false;

  // By default, those of the run that is resumed, or else the task's. `batch` is that of one rank.
  std::optional<int64_t> steps{}, batch{}, seed{};
  std::optional<double> lr{};
  /// In place of `steps`: as many as end by then.
  std::optional<std::chrono::steady_clock::time_point> deadline{};
  /// Pauses after this step.
  std::optional<int64_t> stop_after{};
  /// In steps. By default it saves about once a minute; with several ranks, more often.
  std::optional<int64_t> save_every{};

  std::function<void(const Progress&)> on_progress{};
  std::function<void(std::string_view message)> on_note{};
  /// Asked after each step. If it says yes, the run saves and ends.
  std::function<bool()> interrupted{};
  /// In steps. By default a tenth of the run, or of the task's usual run if that is shorter.
  std::optional<int64_t> check_every{};
};

struct Report {
  int64_t step, steps;
  double train_loss;
  /// The step whose weights were kept: the last, unless validation had become worse by then.
  int64_t kept_step;
  /// Of those weights, on the validation data. Nothing if the run was interrupted.
  std::optional<Evaluation> validation;
  /// Whether there was so much of that data that only a sample was used.
  bool is_sampled = false;
};

class TrainingRun {
 public:
  /// Throws InputError if an option is out of range, or `out` cannot or must not be written. From
  /// now until `fit` has ended, any other run on that file is refused.
  explicit TrainingRun(RunOptions options);

  /// The file that it resumes, if any.
  const std::optional<ModelFile>& earlier() const { return earlier_; }
  Hyperparameters hyperparameters(const TrainingTask& task) const;
  /// For DeviceOptions::expected_flops.
  double expected_flops(const TrainingTask& task) const;

  /// Trains from first weights that depend only on the seed, and leaves the kept ones in the model.
  /// Throws Diverged, naming the step, if the loss explodes. The run and the task must outlive the
  /// job.
  Job<Report> fit(TrainingTask& task, Device device) const;

 private:
  RunOptions options_;
  mutable FileClaim claim_;  // until `fit` takes it over
  std::optional<ModelFile> earlier_;
};

}  // namespace fg
