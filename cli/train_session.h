// What every `train` command has in common: the options of a run, its progress, its log, its
// result.
#pragma once

#include <fstream>

#include "options.h"
#include "output.h"
#include "progress.h"

namespace cli {

struct TrainOptions {
  void add_to(CLI::App& command);

  fg::RunOptions run;
  std::optional<double> seconds;
  std::filesystem::path log;
  ComputeOptions compute;
};

class TrainSession {
 public:
  /// Checks the outputs before any data is read. None of `inputs` may be overwritten.
  TrainSession(const TrainOptions& options, const std::vector<std::filesystem::path>& inputs);

  const std::optional<fg::ModelFile>& earlier() const { return run_.earlier(); }
  fg::Hyperparameters hyperparameters(const fg::TrainingTask& task) const {
    return run_.hyperparameters(task);
  }
  /// Trains, and prints a summary unless JSON is wanted, which it returns. `what` names the model
  /// and its data. Throws Interrupted.
  Json fit(fg::TrainingTask& task, std::string_view what);

  /// Once nothing stands in the way of the run.
  std::function<void()> on_start;
  /// May add to each line of the log.
  std::function<void(const fg::Progress&, Json& line)> on_line;

 private:
  fg::RunOptions run_options(const std::vector<std::filesystem::path>& inputs);
  void write_log(const fg::Progress& progress);

  const TrainOptions& options_;
  ProgressDisplay display_;
  std::ofstream log_;
  fg::TrainingRun run_;
};

}  // namespace cli
