#include "readers.h"

#include <cmath>
#include <format>
#include <nlohmann/json.hpp>

#include "fusegrad/fusegrad.h"

namespace fg::fuzz {
namespace {

using std::filesystem::path;

void promise(bool holds, std::string_view what) {
  if (!holds) throw std::logic_error(std::format("it is not true that {}", what));
}

/// What `open` gives. If it refuses, that must be with the name of a file in `folder`.
auto opened(const path& folder, const auto& open) try {
  return open();
} catch (const InputError& fault) {
  promise(std::string_view(fault.what()).starts_with(folder.string()) ||
              std::string_view(fault.what()).find(" " + folder.string()) != std::string::npos,
          std::format("this names the file: {}", fault.what()));
  throw;
}

/// Throws only if all of them are refused.
void try_each(std::initializer_list<std::function<void()>> uses) {
  std::exception_ptr refusal;
  size_t refusals = 0;
  for (const auto& use : uses) {
    try {
      use();
    } catch (const InputError&) {
      refusal = std::current_exception();
      ++refusals;
    }
  }
  if (refusals == uses.size()) std::rethrow_exception(refusal);
}

void use_tokenizer(const Tokenizer& tokenizer) {
  constexpr const char* text = "ab ab.b  12 cafe\u0301! <|endoftext|>😀\n";
  const std::vector<int32_t> ids = tokenizer.encode(text).ids;
  for (const int32_t id : ids) {
    promise(id >= 0 && id < tokenizer.size(), "ids are in range");
    promise(!tokenizer.is_special(id), "no text becomes a special token");
  }
  promise(nlohmann::json(tokenizer.decode(ids)).dump().size() >= 2, "it decodes to UTF-8");
  const Tokenizer chatty = tokenizer.fit_for(TextSource::Kind::conversations);
  chatty.encode_chat(std::array{Message{Role::user, text}, Message{Role::assistant, "b"}}, true);
  if (tokenizer.kind() == "words") return;
  promise(Tokenizer::of_json(chatty.to_json()).encode(text).ids == ids, "it can be saved");
}

void use_gpt(const StoredGpt& stored, const path& folder) {
  LanguageModel model(stored);
  try_each({[&] { use_tokenizer(stored.tokenizer); },
            [&] { save_huggingface(stored, folder / "exported"); }});
  Chat(model).reply("ab", {.tokens = 1}).get();
  model.evaluate(model.tokenizer().encode("ab a ab").ids).get();
}

void use_classifier(const TextClassifier& model) {
  LabelledTexts data;
  for (const char* text : {"", "ab café a"}) data.add(text, {"a"});
  for (const std::vector<Prediction>& best : model.predict(data.texts, 2).get())
    promise(best.at(0).probability >= 0 && best[0].probability <= 1, "it gives probabilities");
  model.assess(data).get();
}

void use_predictor(Predictor& model) {
  const Schema& schema = model.schema();
  if (schema.shape.elements() > 1 << 12) return;  // the data, and not the model, would be large
  const std::vector labels{schema.is_regression() ? "1" : schema.classes.back()};
  const Array example(Shape{1, schema.shape.elements()});
  try_each({[&] { model.assess(make_dataset(example, labels, {.schema = schema})).get(); },
            [&] { read_dataset(*parse_csv("z,x,y\n1,2,3", "table"), {.schema = schema}); }});
}

void use_model(const path& folder) {
  if (exists(folder / "run")) return train_until(4, folder / "run");
  const ModelFile file = opened(folder, [&] { return ModelFile(folder / "model"); });
  if (file.kind() == "classifier")
    return use_classifier(opened(folder, [&] { return TextClassifier(file); }));
  if (file.kind() == "mlp" || file.kind() == "cnn")
    return use_predictor(*opened(folder, [&] { return std::make_unique<Predictor>(file); }));
  const auto open = [&] {
    return exists(folder / "adapter")
               ? attach_adapter(open_gpt(file), ModelFile(folder / "adapter"))
               : open_gpt(file);
  };
  use_gpt(opened(folder, open), folder);
}

path only_file(const path& folder) { return *std::filesystem::directory_iterator(folder); }

void require_whole(const Dataset& data) {
  promise(data.size() == std::ssize(data.targets), "each example has a label");
  promise(std::ranges::all_of(data.features, [](float x) { return std::isfinite(x); }),
          "features are finite");
  for (const float target : data.targets)
    promise(data.schema.is_regression() ||
                (target >= 0 && static_cast<size_t>(target) < data.schema.classes.size()),
            "each label is a class");
}

void use_table(const path& folder) {
  const path file = only_file(folder);
  const auto named = [&](const auto& use) { return [&, use] { opened(folder, use); }; };
  const auto read_labels = [&] {
    const LabelledTexts data = read_labelled_texts(file);
    for (const std::vector<int32_t>& labels : data.labels) {
      for (const int32_t label : labels)
        promise(label >= 0 && label < std::ssize(data.classes), "each label is a class");
    }
  };
  const Schema schema{{2}, {"y", "x"}, "label", {"a", "b"}};
  try_each({named([&] { require_whole(open_dataset(file)); }),
            named([&] { require_whole(open_dataset(file, {}, {.regression = true})); }),
            named([&] { require_whole(open_dataset(file, {}, {.schema = schema})); }),
            named(read_labels),
            named([&] { for_each_text(file, {}, "", [](std::string_view) {}); }),
            named([&] { TextSource({file}).read({[](std::string_view) {}}); })});
}

void use_idx(const path& folder) {
  require_whole(opened(folder, [&] { return read_idx_dataset(folder / "images"); }));
}

}  // namespace

const std::map<std::string, Reader>& readers() {
  static const std::map<std::string, Reader> all{
      {"model", {model_examples, use_model}},
      {"huggingface",
       {huggingface_examples,
        [](const path& folder) {
          use_gpt(opened(folder, [&] { return open_gpt(folder.string()); }), folder);
        }}},
      {"tokenizer",
       {tokenizer_examples,
        [](const path& folder) {
          use_tokenizer(opened(folder, [&] { return Tokenizer::open(only_file(folder)); }));
        }}},
      {"table", {table_examples, use_table}},
      {"idx", {idx_examples, use_idx}}};
  return all;
}

}  // namespace fg::fuzz
