// Language models.
#include "training.h"

namespace fg::bindings {
namespace {

using Paths = std::vector<std::filesystem::path>;
using Ids = std::vector<int32_t>;

val make_task(const Ref<TrainingRun>& run, const std::optional<Device>& device, const Paths& paths,
              const TextOptions& columns, GptChoices choices, const Metadata& settings,
              const std::optional<std::filesystem::path>& base) {
  choices.settings.insert(settings.begin(), settings.end());
  if (base) choices.base = [&] { return open_gpt(open_whole(*base)); };
  const Ref<GptTask> task = make_gpt_task(choices, TextSource(paths, columns), run->earlier());
  task->language_model().place_on(device.value());
  val result = task_with(task, task->language_model());
  result.set("unknown", write(task->training().corpus().unknown()));
  result.set("skipped", write(task->training().skipped));
  return result;
}

Ref<LanguageModel> load_gpt(const std::filesystem::path& path, const std::optional<Device>& device,
                            const std::optional<std::filesystem::path>& adapter) {
  const StoredGpt stored = open_gpt(open_whole(path));
  auto model = std::make_shared<LanguageModel>(
      adapter ? attach_adapter(stored, open_whole(*adapter)) : stored);
  model->place_on(device.value());
  return model;
}

val describe_gpt(const Ref<LanguageModel>& model) {
  return record({{"config", write(model->network().config)},
                 {"parameterCount", write(model->network().parameter_count())}});
}

val encode(const Ref<LanguageModel>& model, const std::string& text) {
  const auto [ids, unknown] = model->tokenizer().encode_prompt(text);
  return record({{"ids", write(ids)}, {"unknown", write(unknown)}});
}

std::string decode(const Ref<LanguageModel>& model, const Ids& ids) {
  return model->tokenizer().decode(ids);
}

Job<val> complete(Ref<LanguageModel> model, Ids prompt, GenerateOptions options) {
  const std::vector<Completion> completions =
      co_await model->complete(std::vector(1, prompt), std::move(options));
  co_return write(completions[0]);
}

struct HeldChat {
  Ref<LanguageModel> model;
  Chat chat{*model};
};

Job<val> reply(Ref<HeldChat> held, std::vector<Message> before, std::string message,
               GenerateOptions options) {
  held->chat.messages = std::move(before);
  co_return write(co_await held->chat.reply(std::move(message), std::move(options)));
}

Job<val> analyze(Ref<LanguageModel> model, Ids ids, AnalysisOptions options) {
  co_return write(co_await model->analyze(std::move(ids), options));
}

Job<val> embed(Ref<LanguageModel> model, Ids ids) {
  co_return write(co_await model->embed(std::move(ids)));
}

Job<val> evaluate_gpt(Ref<LanguageModel> model, Paths paths, TextOptions columns) {
  const TokenCorpus corpus(TextSource(paths, columns), model->tokenizer());
  co_return write(co_await model->evaluate(Excerpts(corpus, model->network().config.context)));
}

/// As `fusegrad export` does, it merges an adapter unless that alone is wanted.
Job<val> save_gpt(Ref<LanguageModel> model, bool adapter_only, Saving saving) {
  const NamedArrays weights = co_await snapshot(model->network().variables());
  StoredGpt stored = model->stored();
  for (const auto& weight : weights)
    stored.weights.at(weight.first).read = [&] { return weight.second; };
  if (adapter_only) {
    save_adapter(stored, saving.path, saving.bits);
  } else {
    stored = merge_adapter(stored);
    write_model_file(saving.path, stored.read_all(), stored.metadata(), saving.bits);
  }
  co_return val::undefined();
}

const Bindings gpt{
    {"Gpt.train", bound<make_task>},
    {"Gpt.load", bound<load_gpt>},
    {"Gpt.describe", bound<describe_gpt>},
    {"Gpt.encode", bound<encode>},
    {"Gpt.decode", bound<decode>},
    {"Gpt.generate", bound<complete>},
    {"Gpt.chat",
     bound<[](const Ref<LanguageModel>& model) { return std::make_shared<HeldChat>(model); }>},
    {"Chat.reply", bound<reply>},
    {"Gpt.analyze", bound<analyze>},
    {"Gpt.embed", bound<embed>},
    {"Gpt.evaluate", bound<evaluate_gpt>},
    {"Gpt.save", bound<save_gpt>},
};

}  // namespace
}  // namespace fg::bindings
