#include "training.h"

#include <cmath>

namespace fg::bindings {
namespace {

Ref<TrainingRun> open_run(RunOptions options, std::optional<double> seconds) {
  if (seconds && (!(*seconds > 0 && *seconds < 1e8) || options.steps))
    throw InputError("seconds must be above 0, and stands in place of steps");
  if (seconds)
    options.deadline =
        std::chrono::steady_clock::now() + std::chrono::milliseconds(std::llround(*seconds * 1e3));
  return std::make_shared<TrainingRun>(std::move(options));
}

Job<val> fit(Ref<TrainingRun> run, Ref<TrainingTask> task, std::optional<Device> device) {
  co_return write(co_await run->fit(*task, device.value()));
}

const Bindings training{{"train", bound<open_run>}, {"fit", bound<fit>}};

}  // namespace

val write_assessment(const Assessment& assessment, const std::vector<std::string>& classes) {
  val result = write(assessment.evaluation);
  val confusions = val::array();
  for (const auto& [actual, predicted, count] : assessment.confusions.worst(SIZE_MAX))
    confusions.call<void>("push", record({{"actual", write(classes.at(actual))},
                                          {"predicted", write(classes.at(predicted))},
                                          {"count", write(count)}}));
  result.set("confusions", confusions);
  if (classes.empty()) {
    result.set("absoluteError", assessment.absolute_error);
    result.set("rSquared", assessment.r_squared);
  } else {
    result.set("macroF1", assessment.confusions.macro_f1());
  }
  return result;
}

}  // namespace fg::bindings
