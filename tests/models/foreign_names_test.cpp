// The names in a model file are only ever names: never a path, and never code.
#include "backends/cuda/card_kernels.h"
#include "compiler/compile.h"
#include "graph/trace.h"
#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

TEST(ForeignNames, DoNotChangeAnyShader) {
  const Scratch folder;
  const Array ids({2, 8}, DType::i32);
  // As a program would that makes its parameters from whatever a file holds.
  const auto sources_with = [&](const std::string& name) {
    write_model_file(folder / "m", {{name, Array({5, 8})}});
    const ModelFile file(folder / "m");
    const std::string stored = file.entries().begin()->first;
    const Variable table(file.read(stored), stored);
    const nn::TransformerBlock block(nullptr, stored, 8, 2);
    const auto body = [&](const Tensor& tokens) {
      const Tensor logits = matmul(block(embedding(table, tokens)), swap_axes(table, 0, 1));
      return grad(cross_entropy(capture(stored, logits), tokens), {table})[0];
    };
    const Listing listing =
        compile(body, {.device = test_device("portable")}).listing(std::vector{ids});
    EXPECT_TRUE(contains(listing.graph, {name}));

    std::vector<std::string> sources = listing.sources;
    const TraceScope trace;
    trace->graph.outputs.push_back(trace->id(body(trace->input(ids.shape(), ids.dtype()))));
    const Plan plan = compile_graph(trace->graph, cuda::card_target(132, true), true);
    for (const Kernel& kernel : plan.kernels) {
      for (const shaders::Shader& shader : cuda::variants_of(kernel, plan, 132, 48 << 10))
        sources.push_back(shader.source);
    }
    std::ranges::sort(sources);
    return sources;
  };
  const std::vector<std::string> plain = sources_with("table");
  EXPECT_GT(plain.size(), 10U);
  EXPECT_EQ(sources_with("*/\nfn injected() {}\n#include \"x\"\n//\\"), plain);
}

TEST(ForeignNames, NeverBecomeAPath) {
  const Scratch folder;
  const std::string escape = "../escaped";
  Tokenizer tokenizer = Tokenizer::open("tests/references/huggingface/plain.json");
  tokenizer.default_system = escape;
  const LanguageModel model({.layers = 1, .heads = 1, .width = 4}, tokenizer);
  Metadata metadata = model.metadata();
  metadata.insert({{escape, escape}, {"base", escape}, {"data", escape}, {"name", escape}});
  NamedArrays tensors = model.stored().read_all();
  tensors.emplace_back(std::string(optimizer_prefix) + "/../" + escape, Array());
  create_directory(folder / "in");
  write_model_file(folder / "in/m", tensors, metadata);

  EXPECT_EQ(folder
                .shell("cd in && fusegrad export m --format huggingface --out hf && "
                       "fusegrad export m --out small")
                .status,
            0);
  EXPECT_EQ(folder.shell("find . -type f | LC_ALL=C sort").out,
            "./in/hf/config.json\n./in/hf/model.safetensors\n./in/hf/tokenizer.json\n"
            "./in/hf/tokenizer_config.json\n./in/m\n./in/small\n");
}

}  // namespace
}  // namespace fg::test
