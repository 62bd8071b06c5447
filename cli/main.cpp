#include <format>
#include <iostream>

#include "commands.h"
#include "fusegrad/error.h"
#include "fusegrad/ranks.h"
#include "output.h"
#include "process.h"

namespace {

constexpr int bad_input_status = 2;
constexpr std::string_view prefix = "fusegrad: ";

int fail(std::string_view message, int status) {
  const int rank = fg::ranks().rank;
  std::cerr << std::format("{}{}{}\n", prefix, rank > 0 ? std::format("rank {}: ", rank) : "",
                           cli::printable(message));
  return status;
}

void add_train(CLI::App& app) {
  CLI::App& train = *app.add_subcommand("train", "Train a model");
  train.require_subcommand(0, 1);
  train.callback([&train] {
    if (train.get_subcommands().empty())
      throw fg::InputError("say what to train: gpt, classifier, mlp, cnn or tokenizer");
  });
  for (const auto add : {cli::add_train_gpt, cli::add_train_classifier, cli::add_train_mlp,
                         cli::add_train_cnn, cli::add_train_tokenizer})
    add(train);
}

/// CLI11 takes "[a,b]" for a list of two. A mark at the end keeps such text
/// whole.
void parse_verbatim(CLI::App& app, std::vector<std::string> arguments) {
  static constexpr char mark = '\0';
  for (std::string& argument : arguments) {
    if (argument.ends_with(']')) argument += mark;
  }
  const std::function<void(CLI::App*)> unmark = [&](CLI::App* command) {
    for (CLI::Option* option : command->get_options()) {
      if (option->get_type_size() == 0) continue;
      option->transform([](const std::string& text) { return text.substr(0, text.find(mark)); });
    }
    std::ranges::for_each(command->get_subcommands({}), unmark);
  };
  unmark(&app);
  std::ranges::reverse(arguments);
  app.parse(std::move(arguments));
}

int run(int argc, char** argv) {
  CLI::App app("Trains and runs small neural networks, on a GPU or the CPU.", "fusegrad");
  app.set_version_flag("--version", FUSEGRAD_VERSION);
  app.require_subcommand(0, 1);
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  for (const auto add : {cli::add_devices, add_train, cli::add_generate, cli::add_chat,
                         cli::add_predict, cli::add_eval, cli::add_export, cli::add_tokenize,
                         cli::add_inspect, cli::add_bench, cli::add_completion, cli::add_examples})
    add(app);
  if (argc > 1 && std::string_view(argv[1]) == "__complete") {
    cli::print_completions(app, {argv + 2, argv + argc});
    return 0;
  }
  try {
    parse_verbatim(app, {argv + 1, argv + argc});
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    const std::string_view problem = error.what();
    return fail(std::string(problem.substr(problem.starts_with(prefix) ? prefix.size() : 0)) +
                    "; see --help",
                bad_input_status);
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return bad_input_status;
  }
  return std::cout.flush() ? 0 : fail("cannot write to standard output", 1);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    cli::handle_signals();
    return run(argc, argv);
  } catch (const cli::Interrupted&) {
    return cli::interrupted_status;
  } catch (const fg::InputError& error) {
    return fail(error.what(), bad_input_status);
  } catch (const std::bad_alloc&) {
    return fail("out of memory; use a smaller batch, model or text", 1);
  } catch (const std::exception& error) {
    return fail(error.what(), 1);
  }
}
