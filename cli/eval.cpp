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
    if (text.paths.size() > 1)
      throw fg::InputError(
          "this model is measured on one file at a time; name IDX labels with --labels");
    source.options.schema = model.schema();
    const fg::Dataset data = source.read(text.paths[0]);
    model.place_on(
        compute.open_device(model.network().training_flops / 3 * static_cast<double>(data.size())));
    const fg::Assessment assessment = model.assess(data).get();
    if (compute.json) return print_json(assessment_json(assessment, model.schema()));
    std::cout << assessment_text(assessment, model.schema());
  }

  void run() {
    if (input.is_foreign() || !input.adapter.empty()) return evaluate_language_model();
    const fg::ModelFile file(input.name);
    return file.kind() == "gpt" || file.kind() == "adapter" ? evaluate_language_model()
                                                            : evaluate_predictor(file);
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
  self->compute.add_to(command);
  command.callback([self] { self->run(); });
}

}  // namespace cli
