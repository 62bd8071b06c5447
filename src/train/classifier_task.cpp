#include "fusegrad/classifier_task.h"

#include <bit>
#include <cmath>
#include <format>
#include <numeric>

#include "examples.h"
#include "fusegrad/losses.h"

namespace fg {
namespace {

/// What 99 in 100 of a sample of the texts stay within.
int64_t usual_length(std::span<const std::string> texts, int64_t most, const auto& length_of) {
  std::vector<int64_t> lengths;
  for (size_t i = 0; i < texts.size(); i += texts.size() / 4000 + 1)
    lengths.push_back(length_of(texts[i]));
  std::ranges::sort(lengths);
  return std::min(lengths[lengths.size() * 99 / 100], most);
}

/// The table takes half a million weights, so that 8 bits bring the model under a megabyte.
TextClassifier classifier_for(const LabelledTexts& data, bool is_multi_label,
                              ClassifierConfig config, std::optional<UnigramTokenizer> tokenizer) {
  config.check(true);
  const auto choose = [](int64_t& size, const auto& suitable) {
    size = size != 0 ? size : suitable();
  };
  const int64_t classes = std::ssize(data.classes);
  choose(config.ngram_width, [&] { return classes <= 8 ? 16 : classes <= 32 ? 32 : 64; });
  choose(config.rows, [&] {
    return static_cast<int64_t>(std::bit_floor<uint64_t>((1 << 19) / config.ngram_width));
  });
  std::vector<uint64_t> hashes;
  choose(config.ngrams, [&] {
    return std::max<int64_t>(192, usual_length(data.texts, 2048, [&](const std::string& text) {
                               hash_ngrams(text, 2048, hashes);
                               return std::ssize(hashes);
                             }));
  });
  if (config.ngrams_only) tokenizer.reset();
  if (!config.ngrams_only) {
    if (!tokenizer)
      tokenizer = UnigramTokenizer::train(data.texts, config.vocab != 0 ? config.vocab : 700);
    config.vocab = tokenizer->size();
    choose(config.tokens, [&] {
      return std::max<int64_t>(16, usual_length(data.texts, 96, [&](const std::string& text) {
                                 return std::ssize(tokenizer->encode(text, 96));
                               }));
    });
  }
  return {config,
          {data.text_column, data.label_column, data.classes, is_multi_label, data.separator},
          std::move(tokenizer)};
}

/// The least of a function with one dip between `low` and `high`, by golden sections.
double lowest_point(double low, double high, const auto& function) {
  constexpr double ratio = std::numbers::phi - 1;
  std::array points{high - ratio * (high - low), low + ratio * (high - low)};
  std::array values{function(points[0]), function(points[1])};
  for (int round = 0; round < 10; ++round) {
    if (values[0] < values[1]) {
      high = points[1];
      points = {high - ratio * (high - low), points[0]};
      values = {function(points[0]), values[0]};
    } else {
      low = points[0];
      points = {points[1], low + ratio * (high - low)};
      values = {values[1], function(points[1])};
    }
  }
  return (low + high) / 2;
}

}  // namespace

ClassifierTask::Data::Data(LabelledTexts all) : is_multi_label(all.is_multi_label()) {
  if (all.texts.empty() || all.labels.size() != all.texts.size())
    throw InputError("training needs texts with labels");
  if (all.classes.size() < (is_multi_label ? 1U : 2U))
    throw InputError(
        std::format("all texts have the same label{}, so there is nothing to learn",
                    all.classes.empty() ? "" : std::format(", '{:.40}'", all.classes[0])));
  uint32_t sum = 0;
  std::vector<float> first_labels;
  for (size_t i = 0; i < all.texts.size(); ++i) {
    const std::vector<int32_t>& labels = all.labels[i];
    if (std::ranges::any_of(
            labels, [&](int32_t label) { return label < 0 || label >= std::ssize(all.classes); }))
      throw InputError(std::format("text {} has a label that is not one of the classes", i));
    first_labels.push_back(labels.empty() ? -1.0F : static_cast<float>(labels[0]));
    most_labels = std::max<int64_t>(most_labels, std::ssize(labels));
    sum = checksum(std::as_bytes(std::span(labels)),
                   checksum(std::as_bytes(std::span(all.texts[i])), sum));
  }
  given = std::ssize(all.texts);
  fingerprint = std::format("{} texts, checksum {:08x}", given, sum);

  const auto [kept, held] =
      hold_out(first_labels, true,
               std::max({size_t{10}, std::min<size_t>(all.texts.size() / 300, 25),
                         all.texts.size() / 2000}));
  training = held_out = {{}, {}, all.classes, all.text_column, all.label_column, all.separator};
  for (const int64_t text : held) {
    held_out.texts.push_back(all.texts[text]);
    held_out.labels.push_back(all.labels[text]);
  }
  for (const int64_t text : kept) {
    training.texts.push_back(normalize_text(std::exchange(all.texts[text], {})));
    training.labels.push_back(std::move(all.labels[text]));
  }
  if (std::ranges::all_of(training.texts, &std::string::empty))
    throw InputError("all the texts are empty; is this the right column?");
}

ClassifierTask::ClassifierTask(LabelledTexts data, const ClassifierConfig& config,
                               std::optional<UnigramTokenizer> tokenizer)
    : data_(std::move(data)),
      classifier_(
          classifier_for(data_.training, data_.is_multi_label, config, std::move(tokenizer))) {
  const ClassifierConfig& chosen = classifier_.network().config;
  for (const std::string& text : data_.training.texts) {
    features_.extract(text, chosen, classifier_.tokenizer());
    // Training drops some of each, and cuts off what then happens to be too long.
    features_.ngrams.resize(features_.ngrams.size() / 2);
    features_.tokens.resize(features_.tokens.size() - features_.tokens.size() / 7);
    levels_.push_back(features_.level(chosen));
    example_flops_ += chosen.training_flops(std::ssize(data_.training.classes),
                                            static_cast<double>(features_.tokens.size()),
                                            static_cast<double>(features_.ngrams.size())) /
                      static_cast<double>(data_.training.texts.size());
  }
}

void ClassifierTask::initialize(const Hyperparameters& run) const {
  model().reset(run.seed);
  // Each of many labels is rare, and should start so.
  const std::optional<Parameter>& bias = classifier_.network().out.bias;
  if (data_.is_multi_label && bias)
    bias->initialize(run.seed, init::constant(-std::log(data_.training.classes.size())));
}

Metadata ClassifierTask::description() const {
  Metadata description = classifier_.metadata();
  description["data"] = data_.fingerprint;
  return description;
}

Hyperparameters ClassifierTask::defaults(std::optional<int64_t> chosen) const {
  const int64_t texts = std::ssize(levels_);
  const int64_t batch = chosen.value_or(std::clamp<int64_t>(texts / 1024 * 16, 16, 128));
  // The encoder goes on gaining for longer. Much data is cut to about a minute of a laptop's time.
  const double most_passes = classifier_.network().config.ngrams_only ? 16 : 48;
  const double examples = std::clamp(3e12 / example_flops_, 2.0 * static_cast<double>(texts),
                                     most_passes * static_cast<double>(texts));
  return {.steps = std::max<int64_t>(static_cast<int64_t>(examples) / batch, 200),
          .batch = batch,
          .lr = 6e-3};
}

Recipe ClassifierTask::recipe(double lr, const Variable& steps) const {
  TrainingOptions options{.schedule = warmup_then_cosine(steps, 0)};
  // A row that few texts use should fade.
  options.groups.push_back(
      {"ngrams.table.weight", AdamW{.lr = 1.5 * lr, .beta2 = 0.99, .weight_decay = 1.4}});
  if (!classifier_.network().config.ngrams_only)
    options.groups.push_back(
        {"tokens.pieces.weight", AdamW{.lr = 1.5 * lr, .beta2 = 0.99, .weight_decay = 1}});
  return {AdamW{.lr = lr, .beta2 = 0.99, .weight_decay = 0.05}, options};
}

Tensor ClassifierTask::loss(const Tensors& batch) const {
  constexpr double smoothing = 0.05;
  constexpr double nudge = 0.15;
  const ClassifierNetwork& network = classifier_.network();
  const int64_t classes = std::ssize(data_.training.classes);
  const Tensor targets = max(cast(unsqueeze(batch.back(), 2) == arange(classes), DType::f32), 1);
  const auto loss_of = [&](const Tensors& seen) {
    const Tensor logits = network.head(seen);
    if (data_.is_multi_label) return binary_cross_entropy_with_logits(logits, targets) * classes;
    return -mean(sum(log_softmax(logits) *
                         (targets * (1 - smoothing) + smoothing / static_cast<double>(classes)),
                     1));
  };
  // Adversarial training, at the cost of the head alone: its input moves the way that hurts most.
  Tensors branches = network.branches(batch);
  const Tensors slopes = grad(loss_of(branches), branches);
  for (size_t i = 0; i < branches.size(); ++i)
    branches[i] = branches[i] + stop_gradient(rms_norm(slopes[i], 1e-20)) * nudge;
  if (branches.size() == 1) return loss_of(branches);
  // Each branch must also do alone, or the one that learns faster leaves the other nothing.
  return (loss_of(branches) + loss_of({branches[0], zeros(branches[1].shape())}) +
          loss_of({zeros(branches[0].shape()), branches[1]})) /
         3;
}

/// Texts of like length share a batch, unless padding costs next to nothing. The batches then come
/// in any order.
void ClassifierTask::plan_pass(const Hyperparameters& run, int64_t pass) {
  if (std::exchange(order_key_, {run.seed, run.batch, pass}) ==
      std::array{run.seed, run.batch, pass})
    return;
  order_.resize(levels_.size());
  std::iota(order_.begin(), order_.end(), 0);
  shuffle(order_, Random(run.seed, "pass", pass));
  batch_order_.resize(std::max<int64_t>(std::ssize(order_) / run.batch, 1));
  order_.resize(std::min<size_t>(order_.size(), batch_order_.size() * run.batch));
  if (!classifier_.network().config.ngrams_only)
    std::ranges::stable_sort(order_, {}, [&](int64_t text) { return levels_[text]; });
  std::iota(batch_order_.begin(), batch_order_.end(), 0);
  shuffle(batch_order_, Random(run.seed, "batches", pass));
}

void ClassifierTask::fill_batch(const Hyperparameters& run, int64_t step,
                                std::vector<Array>& batch) {
  const auto [pass, position] =
      std::div(step, std::max<int64_t>(std::ssize(levels_) / run.batch, 1));
  plan_pass(run, pass);
  const auto text_at = [&](int64_t row) {
    return order_[(batch_order_[position] * run.batch + row) % order_.size()];
  };
  int level = 0;
  for (int64_t row = 0; row < run.batch; ++row) level = std::max(level, levels_[text_at(row)]);

  const ClassifierConfig& config = classifier_.network().config;
  batch.swap(spare_batches_.at(std::exchange(batch_level_, level)));
  batch.swap(spare_batches_.at(level));
  if (batch.empty() || batch[0].shape()[0] != run.batch) {
    batch = TextFeatures::make_batch(config, level, run.batch);
    batch.emplace_back(Shape{run.batch, data_.most_labels}, DType::i32);
  }
  Random random(run.seed, "dropped", step);
  const auto drop = [&](auto& items, double rate) {
    const auto threshold = static_cast<uint32_t>(rate * 0x1p32);
    size_t kept = 0;
    for (const auto item : items) {
      items[kept] = item;
      kept += static_cast<uint32_t>(random.bits()) >= threshold ? 1 : 0;
    }
    if (kept > 0) items.resize(kept);
  };
  for (int64_t row = 0; row < run.batch; ++row) {
    features_.extract(data_.training.texts[text_at(row)], config, classifier_.tokenizer());
    drop(features_.ngrams, 0.6);
    drop(features_.tokens, 0.2);
    features_.write_to(batch, row, config);
    const std::span<int32_t> labels =
        batch.back().ints().subspan(row * data_.most_labels, data_.most_labels);
    std::fill(std::ranges::copy(data_.training.labels[text_at(row)], labels.begin()).out,
              labels.end(), -1);
  }
}

Job<Evaluation> ClassifierTask::validate(const Device& device, int64_t) {
  const LabelledTexts& data = data_.held_out;
  const size_t classes = data.classes.size();
  const Parameter& temperature = classifier_.network().temperature;
  classifier_.place_on(device);
  temperature.set(Array({}, {1.0F}));
  std::vector<float> logits(data.texts.size() * classes);
  double hits = 0;
  const auto keep = [&](size_t text, std::span<const float> own) {
    std::ranges::copy(own, &logits[text * classes]);
    const auto best = std::ranges::max_element(own);
    hits += data.labels[text].empty()
                ? *best <= 0
                : std::ranges::count(data.labels[text], best - own.begin()) > 0;
  };
  co_await classifier_.for_each_logits(data.texts, keep);

  const auto count = static_cast<double>(data.texts.size());
  std::vector<float> scaled(classes);
  const auto loss_at = [&](double log_temperature, double smoothing) {
    const auto factor = static_cast<float>(std::exp(-log_temperature));
    double total = 0;
    for (size_t text = 0; text < data.texts.size(); ++text) {
      std::ranges::transform(std::span(logits).subspan(text * classes, classes), scaled.begin(),
                             [&](float x) { return x * factor; });
      total += label_loss(scaled, data.labels[text], data_.is_multi_label, smoothing);
    }
    return total / count;
  };
  // As in Platt's scaling: so many texts that are all right still cannot show that none would be
  // wrong.
  const double best =
      lowest_point(-1.5, 1.5, [&](double x) { return loss_at(x, 1 / (count + 2)); });
  temperature.set(Array({}, {static_cast<float>(std::exp(best))}));
  co_return {loss_at(best, 0), hits / count, std::ssize(data.texts)};
}

Job<TextClassifier> TextClassifier::train(LabelledTexts data, ClassifierConfig config,
                                          RunOptions options, std::optional<Device> device) {
  const TrainingRun run(std::move(options));
  ClassifierTask task(std::move(data), config);
  co_await run.fit(task, device ? *device : default_device());
  co_return task.classifier();
}

}  // namespace fg
