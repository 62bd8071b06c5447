#include <format>
#include <iostream>

#include "commands.h"
#include "output.h"
#include "text_input.h"

namespace cli {
namespace {

struct InspectCommand {
  GptInput input;
  bool json = false;

  /// A Hugging Face model is shown as it would be exported.
  std::pair<fg::Metadata, std::map<std::string, fg::ModelFile::Entry, std::less<>>> read() const {
    if (input.is_foreign()) {
      const fg::StoredGpt model = input.open();
      std::map<std::string, fg::ModelFile::Entry, std::less<>> entries;
      for (const auto& [name, weight] : model.weights)
        entries[name] = {"F32", weight.read().shape(), 0, 0};
      return {model.metadata(), entries};
    }
    const fg::ModelFile file = fg::open_model_file(input.name);
    if (file.metadata().contains("kind")) file.kind();
    for (const auto& [name, entry] : file.entries()) file.verify(name);
    return {file.metadata(), file.entries()};
  }

  void run() const {
    const auto [metadata, entries] = read();
    int64_t parameters = 0;
    int64_t optimizer_values = 0;
    Json tensors = Json::object();
    std::string table;
    for (const auto& [name, entry] : entries) {
      const bool is_weight = !name.starts_with(fg::optimizer_prefix);
      (is_weight ? parameters : optimizer_values) += entry.shape.elements();
      if (!is_weight) continue;
      tensors[name] = {{"dtype", entry.dtype},
                       {"shape", std::vector(entry.shape.begin(), entry.shape.end())}};
      table += std::format("{:40} {:5} {}\n", printable(name), printable(entry.dtype),
                           fg::to_string(entry.shape));
    }
    if (json) {
      return print_json({{"metadata", metadata},
                         {"parameters", parameters},
                         {"optimizer_values", optimizer_values},
                         {"tensors", tensors}});
    }
    for (const auto& [key, value] : metadata)
      std::cout << std::format("{:24} {:.75}\n", printable(key), printable(value));
    std::cout << std::format("\n{}\n{} parameters, and {} values for resuming\n", table,
                             with_commas(parameters), with_commas(optimizer_values));
  }
};

}  // namespace

void add_inspect(CLI::App& app) {
  const auto self = std::make_shared<InspectCommand>();
  CLI::App& command = *app.add_subcommand("inspect", "Check a model file, and show what it holds");
  command
      .add_option("MODEL", self->input.name,
                  "Any safetensors file, a Hugging Face folder, or hf:OWNER/NAME")
      ->required();
  add_json_flag(command, self->json);
  command.callback([self] { self->run(); });
}

}  // namespace cli
