// The examples at the end of each --help.
#include <map>

#include "commands.h"

namespace cli {
namespace {

/// By the name of the command.
const std::map<std::string, std::vector<const char*>> examples = {
    {"fusegrad",
     {"train gpt plays.txt --out gpt.safetensors", "generate gpt.safetensors --prompt 'ROMEO:'",
      "predict builtin:emoji 'pizza tonight?'"}},
    {"devices", {"devices"}},
    {"train",
     {"train gpt plays.txt --out gpt.safetensors",
      "train mlp iris.csv --label species --out iris.safetensors"}},
    {"gpt",
     {"train gpt plays.txt --out gpt.safetensors --seconds 60",
      "train gpt plays.txt --out gpt.safetensors --resume --steps 5000",
      "train gpt chats.jsonl --from gpt.safetensors --lora 8 --out tuned.safetensors"}},
    {"classifier",
     {"train classifier tickets.csv --out router.safetensors",
      "train classifier mail.csv --text body --label team --out mail.safetensors"}},
    {"mlp",
     {"train mlp iris.csv --label species --out iris.safetensors",
      "train mlp houses.csv --label price --regression --out houses.safetensors"}},
    {"cnn",
     {"train cnn train-images-idx3-ubyte.gz --out digits.safetensors",
      "train cnn pixels.csv --shape 32,32,3 --out photos.safetensors"}},
    {"tokenizer", {"train tokenizer books/ --vocab 8192 --out tokenizer.json"}},
    {"generate",
     {"generate gpt.safetensors --prompt 'ROMEO:' --tokens 200",
      "generate hf:openai-community/gpt2 --prompt 'Once upon' --temperature 0"}},
    {"chat",
     {"chat hf:HuggingFaceTB/SmolLM2-135M-Instruct",
      "chat tuned.safetensors --system 'Answer briefly.'"}},
    {"predict",
     {"predict builtin:emoji 'pizza tonight?' --top 3", "predict iris.safetensors 5.1,3.5,1.4,0.2",
      "predict router.safetensors --file new.csv --json"}},
    {"eval", {"eval gpt.safetensors sonnets.txt", "eval router.safetensors test.csv --json"}},
    {"export",
     {"export router.safetensors --bits 8 --out small.safetensors",
      "export tuned.safetensors --format huggingface --out tuned/"}},
    {"tokenize",
     {"tokenize gpt.safetensors 'To be, or not'",
      "tokenize tokenizer.json --file book.txt --count"}},
    {"inspect", {"inspect gpt.safetensors", "inspect gpt.safetensors --svg loss.svg"}},
    {"bench", {"bench mlp --seconds 1 --profile", "bench gpt-tiny --show plan"}},
    {"completion",
     {"completion bash > fusegrad.bash   # and source that from ~/.bashrc",
      "completion zsh > _fusegrad        # in a folder of $fpath",
      "completion fish > fusegrad.fish   # in ~/.config/fish/completions"}}};

}  // namespace

void add_examples(CLI::App& command) {
  command.get_formatter()->enable_footer_formatting(false);
  if (const auto found = examples.find(command.get_name()); found != examples.end())
    command.footer("EXAMPLES:\n  fusegrad " + CLI::detail::join(found->second, "\n  fusegrad "));
  for (CLI::App* inner : command.get_subcommands({})) add_examples(*inner);
}

}  // namespace cli
