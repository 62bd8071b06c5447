// The numbers of the recipes.
#pragma once

#include "fusegrad/gpt_task.h"

namespace fg {

/// Two scalars, as the compiled step sees them.
struct RunLength {
  Variable steps, steps_per_pass;
};

/// Throws InputError for an unknown optimiser.
Recipe gpt_recipe(GptRecipe recipe, std::string_view optimizer, const Gpt& network, double lr,
                  const RunLength& run);
/// After more steps than this, a model would only learn so many examples by heart.
int64_t useful_steps(GptRecipe recipe, int64_t examples, int64_t batch);
/// Changes the first weights that the network gives itself.
void initialize_modern(const Gpt& network, uint64_t seed);

}  // namespace fg
