// What the ready models have in common.
#pragma once

#include "files.h"

namespace fg::bindings {

/// `model` is a part of `task`, and keeps it alive.
template <class Model>
val task_with(const Ref<TrainingTask>& task, Model& model) {
  return record({{"task", write(task)}, {"model", write(Ref<Model>(task, &model))}});
}

val write_assessment(const Assessment& assessment, const std::vector<std::string>& classes);

}  // namespace fg::bindings
