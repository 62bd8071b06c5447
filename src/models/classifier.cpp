#include "fusegrad/classifier.h"

#include <charconv>
#include <cmath>
#include <deque>
#include <format>
#include <numeric>

namespace fg {
namespace {

std::optional<UnigramTokenizer> stored_tokenizer(const ModelFile& file) {
  if (classifier_config(file).ngrams_only) return std::nullopt;
  const std::string& digits = file.text("tokenizer.table");
  std::string table(digits.size() / 2, 0);
  for (size_t i = 0; i < table.size(); ++i) {
    unsigned char byte = 0;
    if (std::from_chars(&digits[2 * i], &digits[2 * i + 2], byte, 16).ptr != &digits[2 * i + 2])
      file.refuse("its vocabulary is damaged");
    table[i] = static_cast<char>(byte);
  }
  return file.blame([&] { return UnigramTokenizer(std::move(table)); });
}

double softplus_of(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

double log_sum_exp_of(std::span<const float> logits) {
  const float largest = std::ranges::max(logits);
  double total = 0;
  for (const float logit : logits) total += logit - largest > -20 ? std::exp(logit - largest) : 0;
  return largest + std::log(total);
}

std::vector<Prediction> choose(std::span<const float> logits, const KnownLabels& labels,
                               std::optional<int64_t> top) {
  if (!std::ranges::all_of(logits, [](float logit) { return std::isfinite(logit); }))
    throw Diverged("the model's logits are not finite");
  const int64_t likely = labels.is_multi_label
                             ? std::ranges::count_if(logits, [](float logit) { return logit > 0; })
                             : 1;
  std::vector<Prediction> best;
  const auto wanted = static_cast<size_t>(
      std::min<int64_t>(top.value_or(std::max<int64_t>(likely, 1)), std::ssize(logits)));
  best.reserve(wanted + 1);
  // A heap of the best so far, with the worst of them on top. Until the end it holds logits.
  const auto is_better = [](const Prediction& a, const Prediction& b) {
    return std::pair(-a.probability, a.position) < std::pair(-b.probability, b.position);
  };
  for (int32_t position = 0; position < std::ssize(logits); ++position) {
    if (best.size() == wanted && logits[position] <= best[0].probability) continue;
    best.push_back({position, labels.classes[position], logits[position]});
    std::ranges::push_heap(best, is_better);
    if (best.size() <= wanted) continue;
    std::ranges::pop_heap(best, is_better);
    best.pop_back();
  }
  std::ranges::sort_heap(best, is_better);
  const double total = labels.is_multi_label ? 0 : log_sum_exp_of(logits);
  for (Prediction& each : best)
    each.probability = static_cast<float>(std::exp(
        labels.is_multi_label ? -softplus_of(-each.probability) : each.probability - total));
  return best;
}

}  // namespace

double label_loss(std::span<const float> logits, std::span<const int32_t> labels,
                  bool is_multi_label, double smoothing) {
  double loss = is_multi_label ? 0 : log_sum_exp_of(logits);
  for (const int32_t label : labels) loss -= (1 - smoothing) * logits[label];
  for (const float logit : logits)
    loss += (is_multi_label ? softplus_of(logit) : 0) -
            smoothing * logit / static_cast<double>(logits.size());
  return loss;
}

ClassifierConfig classifier_config(const ModelFile& file) {
  if (file.kind() != "classifier")
    file.refuse(
        std::format("it holds a model of the kind '{}', not a text classifier", file.kind()));
  ClassifierConfig config{.ngrams_only = file.text("config.ngrams_only") == "true"};
  for (const ClassifierConfig::Size& size : ClassifierConfig::sizes())
    config.*size.member = file.integer(std::format("config.{}", size.name));
  return config;
}

struct TextClassifier::Shared {
  Shared(const ClassifierConfig& config, KnownLabels given,
         std::optional<UnigramTokenizer> tokenizer)
      : labels(std::move(given)),
        tokenizer(std::move(tokenizer)),
        network(config, std::ssize(labels.classes)) {}

  KnownLabels labels;
  std::optional<UnigramTokenizer> tokenizer;
  ClassifierNetwork network;
  std::optional<Device> device;
  std::optional<Function> forward;
};

TextClassifier::TextClassifier(const ClassifierConfig& config, KnownLabels labels,
                               std::optional<UnigramTokenizer> tokenizer) {
  if (config.ngrams_only ? tokenizer.has_value() : !tokenizer || tokenizer->size() != config.vocab)
    throw InputError("the tokenizer does not fit the network");
  shared_ = std::make_shared<Shared>(config, std::move(labels), std::move(tokenizer));
}

TextClassifier::TextClassifier(const ModelFile& file) {
  const ClassifierConfig config = classifier_config(file);
  const KnownLabels labels{file.text("features.text_column"), file.text("features.label_column"),
                           file.list("labels"), file.text("multi_label") == "true",
                           file.metadata().contains("features.label_separator")
                               ? file.text("features.label_separator")
                               : ""};
  const std::optional<UnigramTokenizer> tokenizer = stored_tokenizer(file);
  *this = file.blame([&] { return TextClassifier(config, labels, tokenizer); });
  load(network(), file);
}

const KnownLabels& TextClassifier::labels() const { return shared_->labels; }
const std::optional<UnigramTokenizer>& TextClassifier::tokenizer() const {
  return shared_->tokenizer;
}
const ClassifierNetwork& TextClassifier::network() const { return shared_->network; }
void TextClassifier::place_on(const Device& device) const { shared_->device = device; }

Metadata TextClassifier::metadata() const {
  const ClassifierConfig& config = network().config;
  Metadata metadata{{"kind", "classifier"},
                    {"config.ngrams_only", std::format("{}", config.ngrams_only)},
                    {"labels", to_metadata(labels().classes)},
                    {"multi_label", std::format("{}", labels().is_multi_label)},
                    {"features.text_column", labels().text_column},
                    {"features.label_column", labels().label_column}};
  if (!labels().separator.empty()) metadata["features.label_separator"] = labels().separator;
  for (const ClassifierConfig::Size& size : ClassifierConfig::sizes())
    metadata[std::format("config.{}", size.name)] = std::to_string(config.*size.member);
  if (const std::optional<UnigramTokenizer>& pieces = tokenizer()) {
    std::string& digits = metadata["tokenizer.table"];
    for (const unsigned char byte : pieces->table()) digits += std::format("{:02x}", byte);
  }
  return metadata;
}

void TextClassifier::save(const std::filesystem::path& path, int bits) const {
  write_model_file(path, snapshot(network().variables()).get(), metadata(), bits);
}

Job<std::monostate> TextClassifier::for_each_logits(
    std::span<const std::string> texts,
    std::function<void(size_t, std::span<const float>)> consume) const {
  Shared& self = *shared_;
  if (!self.forward)
    self.forward = compile([&self](const Tensors& inputs) { return self.network(inputs); },
                           {.device = self.device});
  const ClassifierConfig& config = self.network.config;
  const size_t classes = self.labels.classes.size();

  // A level has one shape however few texts there are, so that a text always gets the same sums.
  struct Batch {
    std::vector<Array> inputs;
    std::vector<size_t> texts;
  };
  std::array<Batch, TextFeatures::levels> filling;
  std::deque<std::pair<Result, std::vector<size_t>>> running;
  const auto launch = [&](Batch& batch) {
    if (!batch.texts.empty())
      running.emplace_back(self.forward->call(batch.inputs), std::exchange(batch.texts, {}));
  };
  const int64_t batch_tokens = self.forward->device().info().name == "cpu" ? 384 : 8192;
  TextFeatures features;
  for (size_t next = 0; next < texts.size() || !running.empty();) {
    for (; next < texts.size() && running.size() < 3; ++next) {
      features.extract(normalize_text(texts[next]), config, self.tokenizer);
      const int level = features.level(config);
      Batch& batch = filling.at(level);
      if (batch.inputs.empty()) {
        const int64_t time =
            config.ngrams_only ? 8 : TextFeatures::make_batch(config, level, 0)[2].shape()[1];
        batch.inputs =
            TextFeatures::make_batch(config, level, std::max<int64_t>(batch_tokens / time, 1));
      }
      features.write_to(batch.inputs, std::ssize(batch.texts), config);
      batch.texts.push_back(next);
      if (std::ssize(batch.texts) == batch.inputs[0].shape()[0]) launch(batch);
    }
    if (next == texts.size()) std::ranges::for_each(filling, launch);
    const Result result = co_await running.front().first;
    const Array logits = result.array();
    for (size_t row = 0; const size_t text : running.front().second)
      consume(text, logits.floats().subspan(row++ * classes, classes));
    running.pop_front();
  }
  co_return {};
}

Job<std::vector<std::vector<Prediction>>> TextClassifier::predict(
    std::vector<std::string> texts, std::optional<int64_t> top) const {
  if (top && *top < 1) throw InputError(std::format("cannot give the {} likeliest classes", *top));
  std::vector<std::vector<Prediction>> predictions(texts.size());
  const auto keep = [&](size_t text, std::span<const float> logits) {
    predictions[text] = choose(logits, labels(), top);
  };
  co_await for_each_logits(texts, keep);
  co_return predictions;
}

Job<Assessment> TextClassifier::assess(const LabelledTexts& data) const {
  if (data.texts.empty() || data.labels.size() != data.texts.size())
    throw InputError("there are no texts with labels");
  const std::vector<std::string>& own = labels().classes;
  std::map<std::string_view, int32_t> positions;
  for (const auto* classes : {&own, &data.classes}) {
    for (const std::string& name : *classes) positions.emplace(name, positions.size());
  }

  Assessment assessment;
  double scored = 0;
  std::array<double, 10> excess{};  // of probability over hits, in each band
  const auto score = [&](size_t text, std::span<const float> logits) {
    std::vector<int32_t> actual;
    for (const int32_t label : data.labels[text])
      actual.push_back(positions.at(data.classes.at(label)));
    const std::vector<Prediction> best = choose(logits, labels(), std::nullopt);
    std::vector<int32_t> predicted;
    for (const Prediction& each : best) {
      if (!actual.empty() || each.probability > 0.5) predicted.push_back(each.position);
    }
    assessment.confusions.add(actual, predicted);
    excess.at(std::min(static_cast<size_t>(10 * best[0].probability), size_t{9})) +=
        best[0].probability - static_cast<double>(std::ranges::count(actual, best[0].position));
    if (std::erase_if(actual, [&](int32_t label) { return label >= std::ssize(own); }) > 0) return;
    if (!labels().is_multi_label && actual.size() != 1) return;
    assessment.evaluation.loss += label_loss(logits, actual, labels().is_multi_label);
    ++scored;
  };
  co_await for_each_logits(data.texts, score);
  assessment.evaluation = {assessment.evaluation.loss / std::max(scored, 1.0),
                           assessment.confusions.accuracy(), std::ssize(data.texts)};
  assessment.calibration_error =
      std::transform_reduce(excess.begin(), excess.end(), 0.0, std::plus(),
                            [](double x) { return std::abs(x); }) /
      static_cast<double>(data.texts.size());
  co_return assessment;
}

}  // namespace fg
