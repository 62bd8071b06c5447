#include <format>
#include <iostream>

#include "commands.h"
#include "loss_chart.h"
#include "options.h"
#include "output.h"
#include "text_input.h"

namespace cli {
namespace {

struct InspectCommand {
  GptInput input;
  std::filesystem::path svg;
  bool force = false;
  bool json = false;

  struct Contents {
    fg::Metadata metadata;
    std::map<std::string, fg::ModelFile::Entry, std::less<>> entries;
    fg::LossCurve curve;
  };

  /// A Hugging Face model is shown as it would be exported.
  Contents read() const {
    if (input.is_foreign()) {
      const fg::StoredGpt model = input.open();
      std::map<std::string, fg::ModelFile::Entry, std::less<>> entries;
      for (const auto& [name, weight] : model.weights)
        entries[name] = {"F32", weight.read().shape(), 0, 0};
      return {model.metadata(), entries, {}};
    }
    const fg::ModelFile file = fg::open_model_file(input.name);
    if (file.metadata().contains("kind")) file.kind();
    for (const auto& [name, entry] : file.entries()) file.verify(name);
    return {file.metadata(), file.entries(), fg::stored_curve(file)};
  }

  static Json as_json(const std::vector<fg::LossCurve::Point>& points) {
    Json list = Json::array();
    for (const auto& [step, loss] : points) list.push_back({{"step", step}, {"loss", loss}});
    return list;
  }

  void run() const {
    require_free(svg, force, {input.name}, "--svg");
    const auto [metadata, entries, curve] = read();
    const bool has_curve = !curve.training.empty() || !curve.validation.empty();
    if (!svg.empty() && !has_curve) {
      throw fg::InputError(std::format(
          "{} holds no loss curve; `train` writes one from step 10 on, and `export` leaves it out",
          input.name));
    }
    if (!svg.empty())
      fg::write_text(svg, chart_svg(curve, std::filesystem::path(input.name).filename().string()));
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
      return print_json(
          {{"metadata", metadata},
           {"parameters", parameters},
           {"optimizer_values", optimizer_values},
           {"tensors", tensors},
           {"curve",
            {{"training", as_json(curve.training)}, {"validation", as_json(curve.validation)}}}});
    }
    for (const auto& [key, value] : metadata) {
      if (key.starts_with("training.") && key.ends_with("curve")) continue;
      std::cout << std::format("{:24} {:.75}\n", printable(key), printable(value));
    }
    std::cout << std::format("\n{}\n{} parameters, and {} values for resuming\n", table,
                             with_commas(parameters), with_commas(optimizer_values));
    if (has_curve) std::cout << '\n' << chart_text(curve);
  }
};

}  // namespace

void add_inspect(CLI::App& app) {
  const auto self = std::make_shared<InspectCommand>();
  CLI::App& command = *app.add_subcommand(
      "inspect", "Check a model file, and show what it holds and its loss curve");
  command
      .add_option("MODEL", self->input.name,
                  "Any safetensors file, a Hugging Face folder, or hf:OWNER/NAME")
      ->required();
  command.add_option("--svg", self->svg, "A file to draw the loss curve into");
  command.add_flag("--force", self->force, "Replace that file");
  add_json_flag(command, self->json);
  command.callback([self] { self->run(); });
}

}  // namespace cli
