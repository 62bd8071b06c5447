#include <cmath>
#include <format>
#include <iostream>

#include "commands.h"
#include "datasets.h"
#include "text_input.h"

namespace cli {
namespace {

struct EvalCommand {
  GptInput input;
  TextInput text;
  std::optional<int64_t> context;
  std::optional<std::string> separator;
  DataSource source;
  ComputeOptions compute;

  void evaluate_language_model() const {
    const fg::TextSource data = text.open();
    const fg::StoredGpt stored = input.open();
    fg::LanguageModel model(fg::with_tokenizer(stored, stored.tokenizer.fit_for(data.kind())));
    const fg::GptConfig& config = model.network().config;
    if (context > config.context)
      throw fg::InputError(std::format("the model's context is only {}", config.context));
    const fg::Excerpts excerpts(fg::TokenCorpus(data, model.tokenizer()),
                                context.value_or(config.context));
    note_omissions(excerpts);
    model.place_on(compute.open_device(config.training_flops() / 3 *
                                       static_cast<double>(excerpts.corpus().size()) /
                                       static_cast<double>(config.context)));
    const auto [loss, accuracy, examples] = model.evaluate(excerpts).get();
    if (compute.json)
      return print_json({{"loss", loss},
                         {"perplexity", std::exp(loss)},
                         {"accuracy", accuracy.value_or(0)},
                         {"examples", examples}});
    std::cout << std::format(
        "loss {:.4f} nats a token, perplexity {:.2f}, accuracy {:.1f}%, on {} tokens\n", loss,
        std::exp(loss), 100 * accuracy.value_or(0), with_commas(examples));
  }

  void evaluate_predictor(const fg::ModelFile& file) {
    fg::Predictor model(file);
    source.options.schema = model.schema();
    const fg::Dataset data = source.read(text.paths[0]);
    model.place_on(
        compute.open_device(model.network().training_flops / 3 * static_cast<double>(data.size())));
    print_assessment(model.assess(data).get(), model.schema().classes, compute.json);
  }

  void evaluate_classifier(const fg::ModelFile& file) const {
    const fg::TextClassifier model(file);
    const fg::LabelledTexts data = fg::read_labelled_texts(
        text.paths[0], {text.options.column, source.options.label, separator}, model.labels());
    if (const size_t known = model.labels().classes.size(); data.classes.size() > known) {
      note(
          std::format("the model does not know {} of the classes, such as '{:.40}'; their texts "
                      "count as mistakes",
                      data.classes.size() - known, data.classes[known]));
    }
    model.place_on(compute.open_device(classifying_flops(model, data.texts.size())));
    print_assessment(model.assess(data).get(), data.classes, compute.json);
  }

  void run() {
    if (input.is_foreign() || !input.adapter.empty()) return evaluate_language_model();
    const fg::ModelFile file = fg::open_model_file(input.name);
    if (file.kind() == "gpt" || file.kind() == "adapter") return evaluate_language_model();
    if (text.paths.size() > 1)
      throw fg::InputError(
          "this model is measured on one file at a time; name IDX labels with --labels");
    return file.kind() == "classifier" ? evaluate_classifier(file) : evaluate_predictor(file);
  }
};

}  // namespace

void add_eval(CLI::App& app) {
  const auto self = std::make_shared<EvalCommand>();
  CLI::App& command = *app.add_subcommand("eval", "Measure a model on data");
  command.add_option("MODEL", self->input.name, gpt_help)->required();
  command
      .add_option("DATA", self->text.paths,
                  "For a GPT, text as for training; otherwise a table or an IDX file")
      ->required()
      ->take_all();
  self->text.add_options(command);
  self->input.add_adapter_option(command);
  command.add_option("--context", self->context, "For a GPT: the length of its windows")
      ->check(between(1, 1e9));
  self->source.add_label_options(command);
  add_separator_option(command, self->separator);
  self->compute.add_to(command);
  command.callback([self] { self->run(); });
}

}  // namespace cli
