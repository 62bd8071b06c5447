#include "train_session.h"

#include <format>
#include <iostream>

#include "output.h"

namespace cli {
namespace {

void add_validation(Json& json, const fg::Evaluation& validation) {
  json["val_loss"] = validation.loss;
  if (validation.accuracy) json["val_accuracy"] = *validation.accuracy;
}

}  // namespace

void TrainOptions::add_to(CLI::App& command) {
  CLI::App& group = *command.add_option_group("Training");
  group.add_option("--out", run.out, "The model file to write")
      ->required()
      ->check([](const std::string& name) { return name.empty() ? "the name is empty" : ""; });
  CLI::Option* steps = group.add_option("--steps", run.steps, "The length of the run");
  group.add_option("--seconds", seconds, "In place of --steps: the time for the whole process")
      ->check(between(0.01, 1e8))
      ->excludes(steps);
  group.add_option("--batch", run.batch, "Examples in a step; under mpirun, for each rank");
  group.add_option("--lr", run.lr, "The peak learning rate")->check(between(0, 1e30));
  CLI::Option* resume =
      group.add_flag("--resume", run.resume, "Go on from the model file, exactly where it stopped");
  group.add_flag("--force", run.force, "Replace the model file")->excludes(resume);
  group.add_option("--stop-after", run.stop_after, "Pause at this step, to go on with --resume");
  group.add_option("--save-every", run.save_every,
                   "Steps between saves; by default about a minute");
  group.add_option("--check-every", run.check_every, "Steps between checks of the validation loss");
  group.add_option("--log", log, "A file for the progress, as JSON Lines");
  compute.add_to(command);
}

TrainSession::TrainSession(const TrainOptions& options,
                           const std::vector<std::filesystem::path>& inputs)
    : options_(options), run_(run_options(inputs)) {}

fg::RunOptions TrainSession::run_options(const std::vector<std::filesystem::path>& inputs) {
  const bool is_first_rank = join_ranks();
  require_distinct(options_.log, options_.run.out);
  for (const std::filesystem::path& input : inputs) {
    for (const auto* output : {&options_.run.out, &options_.log}) require_distinct(*output, input);
    if (lies_in(options_.log, input))
      throw fg::InputError(
          std::format("in {}, the log would be taken for data; put it elsewhere", input.string()));
  }
  std::error_code absent;
  if (is_first_rank && is_regular_file(options_.log, absent) && file_size(options_.log) > 0)
    require_free(options_.log, options_.run.force || options_.run.resume, {}, "--log");
  if (is_first_rank && !options_.log.empty() &&
      (!exists(options_.log, absent) || is_directory(options_.log, absent)))
    fg::require_writable(options_.log);
  fg::RunOptions run = options_.run;
  run.seed = options_.compute.seed;
  // The rest is for a sample, and for closing the device.
  if (options_.seconds)
    run.deadline = after_start(*options_.seconds - std::min(0.04 * *options_.seconds, 2.0));
  run.interrupted = was_interrupted;
  if (!is_first_rank) return run;
  run.on_progress = [this](const fg::Progress& progress) {
    display_.show(progress);
    write_log(progress);
  };
  run.on_note = [this](std::string_view message) {
    display_.clear();
    note(message);
  };
  return run;
}

Json TrainSession::fit(fg::TrainingTask& task, std::string_view what) {
  const fg::Device device = options_.compute.open_device(run_.expected_flops(task));
  fg::Job<fg::Report> job = run_.fit(task, device);
  note(std::format(
      "training {}; {} parameters, on {}{}", what, with_commas(task.model().parameter_count()),
      describe(device),
      fg::ranks().count > 1 ? std::format(", in each of {} ranks", fg::ranks().count) : ""));
  if (on_start) on_start();
  defer_interrupt();
  const fg::Report report = [&] {
    const OutliveReaders guard;  // Ctrl-C ends `tee` too, and the run has yet to be saved
    return job.get();
  }();
  display_.clear();
  if (report.step < report.steps) {
    note(std::format("saved {} at step {} of {}; go on with --resume", options_.run.out.string(),
                     report.step, report.steps));
  }
  if (!report.validation) throw Interrupted();
  if (report.kept_step != report.step)
    note(std::format("kept the weights of step {}, since validation became worse after it",
                     report.kept_step));

  if (report.is_sampled)
    note("the validation data is large, so its loss is that of an even sample");
  Json result{{"steps", report.step},
              {"train_loss", report.train_loss},
              {"kept_step", report.kept_step},
              {"seconds", seconds_since_start()},
              {"device", device.info().name}};
  add_validation(result, *report.validation);
  if (!options_.compute.json) {
    std::cout << std::format("{}: {} steps in {}, training loss {:.4f}, validation loss {:.4f}\n",
                             options_.run.out.string(), report.step,
                             duration_text(seconds_since_start()), report.train_loss,
                             report.validation->loss);
  }
  return result;
}

void TrainSession::write_log(const fg::Progress& progress) {
  const bool logs = !options_.log.empty() && !log_.fail();
  if (!logs && !progress.validation) return;
  Json line{{"step", progress.step},
            {"loss", progress.loss},
            {"lr", progress.lr},
            {"grad_norm", progress.grad_norm},
            {"ms_per_step", progress.seconds_per_step * 1e3},
            {"seconds", seconds_since_start()}};
  if (progress.accuracy) line["accuracy"] = *progress.accuracy;
  if (progress.validation) add_validation(line, *progress.validation);
  if (on_line) on_line(progress, line);
  if (!logs) return;
  if (!log_.is_open())
    log_.open(options_.log, options_.run.resume ? std::ios::app : std::ios::trunc);
  if (log_ << line << '\n' << std::flush) return;
  display_.clear();  // the run is worth more than its log, and goes on
  note(std::format("cannot write the log {} any more", options_.log.string()));
}

}  // namespace cli
