#include <format>
#include <iostream>

#include "commands.h"
#include "options.h"
#include "output.h"

namespace cli {
namespace {

struct InspectCommand {
  std::filesystem::path model_path;
  bool json = false;

  void run() const {
    const fg::ModelFile file(model_path);
    if (file.metadata().contains("kind")) file.kind();
    int64_t parameters = 0;
    int64_t optimizer_values = 0;
    Json tensors = Json::object();
    std::string table;
    for (const auto& [name, entry] : file.entries()) {
      file.verify(name);
      const bool is_weight = !name.starts_with(fg::optimizer_prefix);
      (is_weight ? parameters : optimizer_values) += entry.shape.elements();
      if (!is_weight) continue;
      tensors[name] = {{"dtype", entry.dtype},
                       {"shape", std::vector(entry.shape.begin(), entry.shape.end())}};
      table += std::format("{:40} {:5} {}\n", printable(name), printable(entry.dtype),
                           fg::to_string(entry.shape));
    }
    if (json) {
      return print_json({{"metadata", file.metadata()},
                         {"parameters", parameters},
                         {"optimizer_values", optimizer_values},
                         {"tensors", tensors}});
    }
    for (const auto& [key, value] : file.metadata())
      std::cout << std::format("{:24} {:.75}\n", printable(key), printable(value));
    std::cout << std::format("\n{}\n{} parameters, and {} values for resuming\n", table,
                             with_commas(parameters), with_commas(optimizer_values));
  }
};

}  // namespace

void add_inspect(CLI::App& app) {
  const auto self = std::make_shared<InspectCommand>();
  CLI::App& command = *app.add_subcommand("inspect", "Check a model file, and show what it holds");
  command.add_option("MODEL", self->model_path, "Any safetensors file")->required();
  add_json_flag(command, self->json);
  command.callback([self] { self->run(); });
}

}  // namespace cli
