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
  std::map<std::string, int64_t> sizes;
  bool ngrams_only = false;
  TrainOptions options;

  std::optional<fg::UnigramTokenizer> given_tokenizer() const try {
    if (tokenizer_path.empty()) return std::nullopt;
    std::string table(4 + 2 + 65535 * 257 + 1, 0);  // more than any table takes
    table.resize(std::ifstream(tokenizer_path, std::ios::binary)
                     .read(table.data(), std::ssize(table))
                     .gcount());
    return fg::UnigramTokenizer(std::move(table));
  } catch (const fg::InputError& fault) {
    throw fg::InputError(std::format("{}: {}", tokenizer_path.string(), fault.what()));
  }

  static std::string describe_data(const fg::LabelledTexts& data) {
    return std::format(
        "a classifier on {} texts{} to predict {} of {} classes{}",
        with_commas(std::ssize(data.texts)),
        data.text_column.empty() ? "" : std::format(" in the column '{}'", data.text_column),
        data.is_multi_label() ? "any" : "one", data.classes.size(),
        data.label_column.empty() ? "" : std::format(" in '{}'", data.label_column));
  }

  void run() {
    TrainSession session(options, {path, tokenizer_path});
    fg::ClassifierConfig config;
    std::optional<fg::UnigramTokenizer> tokenizer = given_tokenizer();
    if (const std::optional<fg::ModelFile>& earlier = session.earlier()) {
      const fg::TextClassifier model(*earlier);
      config = model.network().config;
      if (!tokenizer && !sizes.contains("vocab")) tokenizer = model.tokenizer();
      if (!columns.text && !model.labels().text_column.empty())
        columns.text = model.labels().text_column;
      if (!columns.label && !model.labels().label_column.empty())
        columns.label = model.labels().label_column;
    }
    config.ngrams_only = config.ngrams_only || ngrams_only;
    for (const fg::ClassifierConfig::Size& size : fg::ClassifierConfig::sizes()) {
      if (sizes.contains(size.name)) config.*size.member = sizes.at(size.name);
    }

    fg::LabelledTexts data = fg::read_labelled_texts(path, columns);
    const std::string what = describe_data(data);
    const size_t texts = data.texts.size();
    fg::ClassifierTask task(std::move(data), config, std::move(tokenizer));
    const Json result = session.fit(task, what);
    report_validation(task.classifier().assess(task.held_out()).get(), task.held_out().classes,
                      task.held_out().texts.size() < texts, result, options.compute.json);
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
  group.add_flag("--ngrams-only", self->ngrams_only,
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
            [self = self.get(), name](int64_t size) { self->sizes[name] = size; }, meaning)
        ->check(between(1, static_cast<double>(most)))
        ->default_str(usual == 0 ? "by the data" : std::to_string(usual));
  }
  self->options.add_to(command);
  command.callback([self] { self->run(); });
}

}  // namespace cli
