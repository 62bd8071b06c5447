#include <unistd.h>

#include <charconv>
#include <cmath>
#include <format>
#include <iostream>
#include <numeric>

#include "commands.h"
#include "datasets.h"

namespace cli {
namespace {

/// A line for each input, or one JSON object. It writes by hand, since that takes longer than
/// predicting.
class PredictionPrinter {
 public:
  PredictionPrinter(const std::vector<std::string>& classes, bool json)
      : json_(json), text_(json ? R"({"predictions":[)" : "") {
    for (const std::string& name : classes)
      openings_.push_back(json ? std::format(R"({{"label":{},"probability":)", json_text(name))
                               : printable(name) + '\t');
  }

  void add(std::span<const fg::Prediction> choices) {
    begin_input();
    for (const fg::Prediction& choice : choices) {
      if (&choice != choices.data()) text_ += json_ ? ',' : '\t';
      std::array<char, 32> digits{};
      char* const end = json_ ? std::to_chars(digits.begin(), digits.end(), choice.probability).ptr
                              : std::to_chars(digits.begin(), digits.end(), choice.probability,
                                              std::chars_format::fixed, 4)
                                    .ptr;
      text_.append(openings_[choice.position]).append(digits.begin(), end).append(json_ ? "}" : "");
    }
    text_ += json_ ? ']' : '\n';
  }

  void add_number(float value) {
    begin_input();
    const std::string label = std::format("{}", value);
    text_ += json_ ? json_text({{"label", label}, {"value", value}, {"probability", 1.0}}) + ']'
                   : label + '\n';
  }

  /// JSON waits for the end, so that an error leaves no half of it.
  void flush(bool is_last) {
    if (!json_ || is_last)
      std::cout << std::exchange(text_, "") << (json_ ? "]}\n" : "") << std::flush;
  }

 private:
  void begin_input() {
    if (json_) text_ += text_.ends_with('[') ? "[" : ",[";
  }

  bool json_;
  std::string text_;
  std::vector<std::string> openings_;
};

struct PredictCommand {
  std::string model_name;
  std::filesystem::path file;
  std::vector<std::string> arguments;
  std::optional<std::string> column;
  std::optional<int64_t> top;
  ComputeOptions compute;

  bool reads_input() const { return arguments.empty() && (file.empty() || file == "-"); }

  fg::Dataset read_numbers(const fg::Schema& schema) const {
    const DataSource source{{.schema = schema, .labelled = false}, {}};
    if (reads_input() && isatty(STDIN_FILENO) != 0)
      throw fg::InputError("give rows of numbers as arguments, with --file or on standard input");
    if (arguments.empty()) return source.read(reads_input() ? "/dev/stdin" : file);
    std::error_code absent;
    if (arguments.size() == 1 && !fg::parse_number(arguments[0]) &&
        std::filesystem::is_regular_file(arguments[0], absent))
      return source.read(arguments[0]);
    return fg::read_dataset(*fg::parse_csv(CLI::detail::join(arguments, "\n"), "the arguments"),
                            source.options);
  }

  void predict_numbers(const fg::ModelFile& model_file) const {
    fg::Predictor model(model_file);
    const fg::Dataset data = read_numbers(model.schema());
    model.place_on(
        compute.open_device(model.network().training_flops / 3 * static_cast<double>(data.size())));
    PredictionPrinter printer(model.schema().classes, compute.json);
    const auto print = [&](std::span<const float> outputs) {
      if (model.schema().is_regression()) return printer.add_number(outputs[0]);
      std::vector<fg::Prediction> all(outputs.size());
      for (int32_t id = 0; id < std::ssize(all); ++id) all[id] = {id, "", std::exp(outputs[id])};
      const int64_t shown = std::min(top.value_or(1), std::ssize(all));
      std::ranges::partial_sort(all, all.begin() + shown, {}, [&](const fg::Prediction& each) {
        return std::pair(-outputs[each.position], each.position);
      });
      printer.add(std::span(all).first(shown));
    };
    model.predict(data, print).get();
    printer.flush(true);
  }

  void predict_texts(const fg::ModelFile& model_file) const {
    const fg::TextClassifier model(model_file);
    PredictionPrinter printer(model.labels().classes, compute.json);
    std::vector<std::string> texts = arguments;
    bool is_placed = false;
    const auto classify = [&](bool is_last) {
      // A first batch that is full stands for many more.
      if (!std::exchange(is_placed, true))
        model.place_on(
            compute.open_device(classifying_flops(model, texts.size() * (is_last ? 1 : 4))));
      for (const std::vector<fg::Prediction>& choices :
           model.predict(std::exchange(texts, {}), top).get())
        printer.add(choices);
      printer.flush(is_last);
    };
    if (reads_input() && !column && isatty(STDIN_FILENO) != 0) {
      for (std::string line; std::getline(std::cin, line); classify(false)) texts.push_back(line);
    } else if (arguments.empty()) {
      fg::for_each_text(reads_input() ? "/dev/stdin" : file, column, model.labels().text_column,
                        [&](std::string_view text) {
                          texts.emplace_back(text);
                          if (texts.size() == 8192) classify(false);
                        });
    }
    classify(true);
  }

  void run() const {
    const fg::ModelFile model_file = fg::open_model_file(model_name);
    if (model_file.kind() == "gpt")
      model_file.refuse("it holds a GPT, which writes text; use `fusegrad generate`");
    return model_file.kind() == "classifier" ? predict_texts(model_file)
                                             : predict_numbers(model_file);
  }
};

}  // namespace

void add_predict(CLI::App& app) {
  const auto self = std::make_shared<PredictCommand>();
  CLI::App& command = *app.add_subcommand(
      "predict", "Classify texts or rows of numbers, or give the fitted number for each");
  command.add_option("MODEL", self->model_name, "A model file, or builtin:emoji")->required();
  CLI::Option* arguments =
      command
          .add_option("TEXT", self->arguments,
                      "One example each: a text, or a row such as 5.1,3.5,1.4,0.2")
          ->take_all();
  command
      .add_option("--file", self->file,
                  "Lines of text, a table or an IDX file; by default, standard input")
      ->excludes(arguments);
  command.add_option("--text", self->column, "The column of a table that holds the texts")
      ->excludes(arguments);
  command
      .add_option("--top", self->top,
                  "How many classes to give; by default one, or all likely labels")
      ->check(between(1, 1e9));
  self->compute.add_to(command);
  command.callback([self] { self->run(); });
}

}  // namespace cli
