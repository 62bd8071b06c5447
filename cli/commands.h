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
void add_completion(CLI::App& app);

/// To the help of a command, and of all those under it.
void add_examples(CLI::App& command);
/// What the last word may become, and after a tab its meaning. Nothing stands for a file's name.
void print_completions(const CLI::App& app, std::vector<std::string> words);

}  // namespace cli
