// Each function adds one subcommand, whose callback does the work or throws.
#pragma once

#include <CLI/CLI.hpp>

namespace cli {

void add_devices(CLI::App& app);
void add_train_gpt(CLI::App& train);
void add_train_classifier(CLI::App& train);
void add_train_mlp(CLI::App& train);
void add_train_cnn(CLI::App& train);
void add_train_tokenizer(CLI::App& train);
void add_generate(CLI::App& app);
void add_chat(CLI::App& app);
void add_tokenize(CLI::App& app);
void add_export(CLI::App& app);
void add_predict(CLI::App& app);
void add_eval(CLI::App& app);
void add_inspect(CLI::App& app);
void add_bench(CLI::App& app);

}  // namespace cli
