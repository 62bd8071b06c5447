#include <format>
#include <iostream>

#include "commands.h"
#include "output.h"
#include "text_input.h"

namespace cli {
namespace {

struct ExportCommand {
  GptInput input;
  std::filesystem::path out;
  int bits = 32;
  std::string format = "fusegrad";
  bool adapter_only = false;
  bool force = false;
  bool json = false;

  void write() const {
    if (format == "vocabulary") {
      const std::optional<fg::UnigramTokenizer> tokenizer =
          fg::TextClassifier::open(input.name).tokenizer();
      if (!tokenizer)
        throw fg::InputError(
            std::format("{} reads only n-grams, and so has no vocabulary", input.name));
      return fg::write_text(out, tokenizer->table());
    }
    if (!input.is_foreign() && input.adapter.empty() && !adapter_only && format == "fusegrad") {
      if (const fg::ModelFile file = fg::open_model_file(input.name); file.kind() != "gpt")
        return fg::export_model_file(file, out, bits);
    }
    const fg::StoredGpt model = input.open();
    if (format == "huggingface") return fg::save_huggingface(model, out, bits);
    if (adapter_only) return fg::save_adapter(model, out, bits);
    const fg::StoredGpt merged = fg::merge_adapter(model);
    fg::write_model_file(out, merged.read_all(), merged.metadata(), bits);
  }

  void run() const {
    if (adapter_only && format != "fusegrad")
      throw fg::InputError("an adapter alone can be written only with --format fusegrad");
    const fg::FileClaim claim = format != "huggingface" ? fg::claim_file(out) : nullptr;
    require_free(out, force, {input.name, input.adapter});
    write();
    const auto bytes =
        static_cast<int64_t>(file_size(format != "huggingface" ? out : out / "model.safetensors"));
    if (json) return print_json({{"bytes", bytes}, {"bits", bits}, {"format", format}});
    std::cout << std::format("{}: {} bytes\n", out.string(), with_commas(bytes));
  }
};

}  // namespace

void add_export(CLI::App& app) {
  const auto self = std::make_shared<ExportCommand>();
  CLI::App& command =
      *app.add_subcommand("export", "Write a model for use: smaller, merged, or for transformers");
  command.add_option("MODEL", self->input.name, gpt_help)->required();
  command.add_option("--out", self->out, "The file or, for Hugging Face, the folder to write")
      ->required();
  command.add_option("--bits", self->bits, "For each weight of a matrix")
      ->check(CLI::IsMember({32, 16, 8, 4}))
      ->capture_default_str();
  command.add_option("--format", self->format)
      ->check(CLI::IsMember({"fusegrad", "huggingface", "vocabulary"}))
      ->capture_default_str();
  self->input.add_adapter_option(command);
  command.add_flag("--adapter-only", self->adapter_only,
                   "Write the LoRA adapter alone, and do not merge it");
  command.add_flag("--force", self->force, "Replace what is there");
  add_json_flag(command, self->json);
  command.callback([self] { self->run(); });
}

}  // namespace cli
