#include <format>
#include <fstream>

#include "commands.h"
#include "datasets.h"
#include "train_session.h"

namespace cli {
namespace {

struct TrainClassifierCommand {
  std::filesystem::path path, tokenizer_path;
  fg::LabelledTextOptions columns;
  fg::ClassifierChoices choices;
  TrainOptions options;

  std::optional<fg::UnigramTokenizer> given_tokenizer() const try {
    if (tokenizer_path.empty()) return std::nullopt;
    std::string table(4 + 2 + 65535 * 257 + 1, 0);  // more than any table takes
    table.resize(std::ifstream(tokenizer_path, std::ios::binary)
                     .read(table.data(), std::ssize(table))
                     .gcount());
    return fg::UnigramTokenizer(std::move(table));
  } catch (const fg::InputError&) {
    fg::rethrow_at(tokenizer_path.string());
  }

  static std::string describe_data(const fg::KnownLabels& labels, int64_t texts) {
    return std::format(
        "a classifier on {} texts{} to predict {} of {} classes{}", with_commas(texts),
        labels.text_column.empty() ? "" : std::format(" in the column '{}'", labels.text_column),
        labels.is_multi_label ? "any" : "one", labels.classes.size(),
        labels.label_column.empty() ? "" : std::format(" in '{}'", labels.label_column));
  }

  void run() {
    TrainSession session(options, {path, tokenizer_path});
    choices.tokenizer = given_tokenizer();
    const std::unique_ptr<fg::ClassifierTask> task =
        fg::make_classifier_task(choices, path, columns, session.earlier());
    const Json result =
        session.fit(*task, describe_data(task->classifier().labels(), task->texts()));
    report_validation(task->classifier().assess(task->held_out()).get(), task->held_out().classes,
                      task->validation_examples() < task->texts(), result, options.compute.json);
  }
};

}  // namespace

void add_train_classifier(CLI::App& train) {
  const auto self = std::make_shared<TrainClassifierCommand>();
  CLI::App& command =
      *train.add_subcommand("classifier", "A text classifier, from texts with labels");
  command
      .add_option("TABLE", self->path,
                  "CSV, TSV, JSON Lines, Parquet, or fastText's __label__ lines")
      ->required();
  command.add_option("--text", self->columns.text, "The column of the texts, by name or number");
  command.add_option("--label", self->columns.label, "The column of the labels, by name or number");
  add_separator_option(command, self->columns.separator);
  CLI::App& group = *command.add_option_group("Model");
  group.add_flag("--ngrams-only", self->choices.ngrams_only,
                 "Leave out the encoder: far quicker, and a little less accurate");
  group
      .add_option("--tokenizer", self->tokenizer_path,
                  "A vocabulary table to use, in place of training one")
      ->check(CLI::ExistingFile.description(""));
  for (const auto& [name, member, most, meaning] : fg::ClassifierConfig::sizes()) {
    const int64_t usual = fg::ClassifierConfig().*member;
    group
        .add_option_function<int64_t>(
            CLI::detail::find_and_replace(std::format("--{}", name), "_", "-"),
            [self = self.get(), name](int64_t size) { self->choices.sizes[name] = size; }, meaning)
        ->check(between(1, static_cast<double>(most)))
        ->default_str(usual == 0 ? "by the data" : std::to_string(usual));
  }
  self->options.add_to(command);
  command.callback([self] { self->run(); });
}

}  // namespace cli
