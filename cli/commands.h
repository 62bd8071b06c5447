// Each function adds one subcommand, whose callback does the work or throws.
#pragma once

#include <CLI/CLI.hpp>

namespace cli {

void add_devices(CLI::App& app);
void add_train(CLI::App& app);
void add_generate(CLI::App& app);
void add_eval(CLI::App& app);
void add_inspect(CLI::App& app);
void add_bench(CLI::App& app);

}  // namespace cli
