// scaling [PATTERN]: the CPU time and the memory of some jobs, at a usual size and at ten times
// that.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <format>
#include <fstream>
#include <iostream>

#include "fusegrad/fusegrad.h"
#include "harness/scratch.h"

namespace {

using std::filesystem::path;

/// By Zipf's law, so that a longer text also has more distinct words, as a real one does.
std::string some_words(int count, fg::Random& random) {
  std::string text;
  for (int word = 0; word < count; ++word) {
    for (auto rank = static_cast<int64_t>(26 * std::exp(14 * random.uniform())); rank > 0;
         rank /= 26)
      text += static_cast<char>('a' + rank % 26);
    text += ' ';
  }
  return text;
}

std::string prose(int64_t, fg::Random& random) { return some_words(10, random); }

std::string labelled_text(int64_t row, fg::Random& random) {
  return row == 0 ? "text,label" : std::format("{},c{}", some_words(12, random), row % 77);
}

std::string numbers(int64_t row, fg::Random& random) {
  std::string line;
  for (int column = 0; column < 20; ++column)
    line += row == 0 ? std::format("x{},", column) : std::format("{:.3f},", random.uniform());
  return line + (row == 0 ? "label" : std::to_string(row % 10));
}

std::string conversation(int64_t, fg::Random& random) {
  return std::format(
      R"([{{"role": "user", "content": "{}"}}, {{"role": "assistant", "content": "{}"}}])",
      some_words(10, random), some_words(20, random));
}

void set_up_gpt(const path& file, const char* tokenizer) {
  fg::make_gpt_task({.tokenizer = tokenizer}, fg::TextSource({file}));
}

void first_step(const fg::Module& model, const fg::Body& loss, const fg::Array& input) {
  fg::compile_training(model, fg::AdamW{}, loss, {.clip_norm = 1})(input).item();
}

void train_gpt(int64_t layers, const path&) {
  const fg::Gpt model({.layers = layers, .heads = 2, .width = 16, .context = 16, .vocab = 65});
  first_step(
      model, [&](const fg::Tensor& ids) { return fg::cross_entropy(model(ids), ids); },
      fg::Array({2, 16}, fg::DType::i32));
}

void train_layers(int64_t count, const path&) {
  const fg::ModuleList<fg::nn::Linear> layers(nullptr, "layers", count, 8, 8);
  first_step(layers, [&](const fg::Tensor& x) { return fg::mean(layers(x)); }, fg::Array({4, 8}));
}

void train_recurrence(int64_t steps, const path&) {
  const fg::nn::Linear cell(nullptr, "cell", 8, 8);
  const auto loss = [&](const fg::Tensor& inputs) {
    fg::Tensors states{fg::zeros({4, 8})};
    for (int64_t step = 0; step < steps; ++step)
      states.push_back(
          fg::tanh(cell(states.back()) + fg::slice(inputs, 1, 8 * step, 8 * step + 8)));
    return fg::mean(fg::concat(states, 1));
  };
  first_step(cell, loss, fg::Array({4, 8 * steps}));
}

/// With its gradient.
auto chain_of(fg::Tensor (*link)(const fg::Tensor&)) {
  return [link](int64_t length, const path&) {
    const auto chain = [&](const fg::Tensor& x) {
      fg::Tensor y = x;
      for (int64_t made = 0; made < length; ++made) y = link(y);
      return fg::grad(fg::sum(y * y), {x})[0];
    };
    fg::compile(chain)(fg::Array({4, 8})).array();
  };
}

struct Job {
  const char* name;
  int64_t usual_size;
  std::function<void(int64_t size, const path& file)> run;
  /// If it reads a file: its name, and each of its `size` lines.
  const char* file = "";
  std::string (*line)(int64_t row, fg::Random& random) = nullptr;
};

std::vector<Job> jobs() {
  return {
      {"corpus: lines, to characters", 25'000,
       [](int64_t, const path& file) { set_up_gpt(file, "char"); }, "a.txt", prose},
      {"corpus: lines, to BPE that it trains", 25'000,
       [](int64_t, const path& file) { set_up_gpt(file, "bpe"); }, "a.txt", prose},
      {"corpus: conversations", 10'000, [](int64_t, const path& file) { set_up_gpt(file, "char"); },
       "a.jsonl", conversation},
      {"table: rows of text, for a classifier", 10'000,
       [](int64_t, const path& file) { fg::ClassifierTask(fg::read_labelled_texts(file), {}); },
       "a.csv", labelled_text},
      {"table: rows of 20 numbers, for an MLP", 50'000,
       [](int64_t, const path& file) {
         fg::PredictorTask(fg::open_dataset(file), {.input = {20}, .outputs = 10});
       },
       "a.csv", numbers},
      {"graph: blocks of a GPT", 12, train_gpt},
      {"graph: linear layers", 200, train_layers},
      {"graph: steps of a recurrence", 200, train_recurrence},
      {"graph: elementwise ops", 5000, chain_of([](const fg::Tensor& x) { return fg::tanh(x); })},
      {"graph: softmaxes", 500, chain_of([](const fg::Tensor& x) { return fg::softmax(x); })},
      {"graph: views", 5000,
       chain_of([](const fg::Tensor& x) { return fg::flip(fg::swap_axes(x, 0, 1), 0); })}};
}

/// In a process of its own, whose peak of memory is the job's.
std::string measure(const Job& job, int64_t size) {
  const fg::test::Scratch folder;
  if (job.line) {
    fg::Random random(1);
    std::ofstream file(folder / job.file);
    for (int64_t row = 0; row < size; ++row) file << job.line(row, random) << '\n';
  }
  if (fork() == 0) {
    fg::set_default_device(fg::Device("cpu", {.threads = 1}));
    job.run(size, folder / job.file);
    _exit(0);
  }
  int status = 0;
  rusage used{};
  wait3(&status, 0, &used);
  const auto seconds = [](const timeval& time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  return status != 0
             ? "failed"
             : std::format("{:.3f} s, {} MB", seconds(used.ru_utime) + seconds(used.ru_stime),
                           used.ru_maxrss * 1024 / 1'000'000);
}

}  // namespace

int main(int count, char** arguments) {
  std::cout << "| job | size | at that size | at ten times |\n| --- | --- | --- | --- |\n";
  for (const Job& job : jobs()) {
    if (count > 1 && !fg::matches(arguments[1], job.name)) continue;
    std::cout << std::format("| {} | {} | {} | {} |\n", job.name, job.usual_size,
                             measure(job, job.usual_size), measure(job, 10 * job.usual_size))
              << std::flush;
  }
}
