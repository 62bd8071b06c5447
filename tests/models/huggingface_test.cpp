#include <format>

#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

class HuggingFace : public testing::Test {
 protected:
  /// The models share one tokenizer.
  std::string folder_of(const std::string& name) const {
    copy(references / name, folder / name);
    copy(references / "plain.json", folder / name / "tokenizer.json");
    return folder / name;
  }

  /// Runs commands while a hub serves the folder. `fault` is what it does to the weights.
  Outcome with_hub(const std::string& fault, const std::string& commands) const {
    return folder.shell(std::format(
        "rm -f port; node {} {} & until [ -s port ]; do sleep 0.02; done; export "
        "HF_HOME=$PWD/cache HF_HUB_CACHE= HF_TOKEN=secret "
        "HF_ENDPOINT=http://127.0.0.1:$(cat port) no_proxy=127.0.0.1; {}; status=$?; kill $!; exit "
        "$status",
        std::filesystem::absolute("tests/harness/mock_hub.mjs").string(), fault, commands));
  }

  const std::filesystem::path references = "tests/references/huggingface";
  Scratch folder;
};

TEST_F(HuggingFace, ModelsAgreeWithTransformersAlsoAfterAnExport) {
  for (const std::string name : {"gpt2", "llama", "qwen2", "apertus"}) {
    const ModelFile expected(references / (name + ".safetensors"));
    const Array ids = expected.read("ids");
    const StoredGpt stored = open_gpt(folder_of(name));
    save_huggingface(stored, folder / (name + "-again"));
    for (const auto& [source, device] :
         {std::pair(stored, "cpu"), {open_gpt(folder / (name + "-again")), "portable"}}) {
      LanguageModel model(source);
      model.place_on(test_device(device));
      const Analysis found =
          model.analyze({ids.ints().begin(), ids.ints().end()}, {true, true, true}).get();
      std::vector<float> hidden;
      for (const Array& states : found.hidden)
        hidden.insert(hidden.end(), states.floats().begin(), states.floats().end());
      const Array last_logits(
          {2, 324}, std::vector(found.logits.floats().end() - 648, found.logits.floats().end()));
      EXPECT_TRUE(is_close(Exact(last_logits), Exact(expected.read("logits")))) << name;
      EXPECT_TRUE(is_close(Exact(found.attention[1]), Exact(expected.read("attention")))) << name;
      EXPECT_TRUE(is_close(Exact(Array({3, 11, 8}, hidden)), Exact(expected.read("hidden"))))
          << name;
    }
  }
}

TEST_F(HuggingFace, TheDefaultSystemMessageSurvivesAnExport) {
  StoredGpt model = open_gpt(folder_of("llama"));
  model.tokenizer.default_system = "You're \"kind\".\nBe <brief>.";
  folder.write("again/chat_template.jinja", "{{ '<|im_start|>system\\nstale<|im_end|>' }}");
  save_huggingface(model, folder / "again");
  EXPECT_EQ(open_gpt(folder / "again").tokenizer.default_system, model.tokenizer.default_system);
  folder.write("again/chat_template.jinja",
               "{{ '<|im_start|>system\\n' + messages[0]['content'] + '<|im_end|>' }}");
  EXPECT_EQ(open_gpt(folder / "again").tokenizer.default_system, "");
}

TEST_F(HuggingFace, ObstaclesAreNamed) {
  const auto obstacle = [&](const GptConfig& config, std::string_view what) {
    return throws<InputError>(
        [&] { save_huggingface(LanguageModel(config, Tokenizer("ab")).stored(), folder / "out"); },
        {what});
  };
  EXPECT_TRUE(obstacle({.positions = Positions::rotary}, "rotary positions and LayerNorm"));
  EXPECT_TRUE(obstacle({.key_heads = 1}, "fewer key heads"));
  EXPECT_TRUE(obstacle({.output_projection = false}, "no output projection"));
  EXPECT_FALSE(exists(folder / "out"));

  const std::string path = folder_of("llama");
  const auto config = nlohmann::json::parse(folder.read("llama/config.json"));
  const auto refuses = [&](const nlohmann::json& change, std::string_view what) {
    nlohmann::json changed = config;
    changed.update(change);
    folder.write("llama/config.json", changed.dump());
    return throws<InputError>([&] { open_gpt(path); }, {what});
  };
  EXPECT_TRUE(refuses({{"model_type", "bert"}}, "'bert'"));
  EXPECT_TRUE(refuses({{"rope_scaling", {{"rope_type", "yarn"}}}}, "yarn"));
  EXPECT_TRUE(refuses({{"num_hidden_layers", 1'000'000'000}}, "layers must be from 1 to 256"));
  EXPECT_TRUE(refuses({{"hidden_size", 1e30}}, "1e+30 is not a whole number"));
  EXPECT_TRUE(refuses({{"head_dim", 2.5}}, "2.5 is not a whole number"));
  EXPECT_TRUE(refuses({{"intermediate_size", 13}}, "mlp.up_proj.weight' is [12, 8]"));
  folder.write("llama/model.safetensors.index.json",
               R"({"weight_map": {"a": "../gpt2/model.safetensors"}})");
  EXPECT_TRUE(refuses(config, "not the name of a file beside it"));
}

TEST_F(HuggingFace, ABrokenDownloadIsNeverUsedAndAWholeOneIsKept) {
  folder_of("llama");
  const std::string generate =
      "fusegrad generate --temperature 0 --tokens 5 --prompt the --ignore-end ";
  for (const char* fault : {"cut", "flipped"}) {
    const Outcome broken = with_hub(fault, generate + "hf:me/llama");
    EXPECT_EQ(broken.status, 1) << broken.err;
    EXPECT_EQ(folder.shell("find cache -name 'model-*' -o -name '*.part'").out, "");
  }
  const Outcome whole = with_hub("none", generate + "hf:me/llama");
  EXPECT_TRUE(contains(whole.err, {"downloading model-00001"}));
  EXPECT_EQ(whole.out, folder.shell(generate + "llama").out);
  EXPECT_EQ(whole.out, with_hub("cut", generate + "hf:me/llama").out);
  EXPECT_TRUE(exists(folder / "cache/hub/models--me--llama/refs/main"));

  EXPECT_TRUE(contains(with_hub("none", generate + "hf:me/absent").err, {"check the name"}));
  EXPECT_TRUE(contains(with_hub("none", generate + "hf:../llama").err, {"not a model's name"}));
}

TEST_F(HuggingFace, AHubCannotCauseAWriteOutsideTheCache) {
  folder_of("llama");
  const auto refuses = [&](const std::string& fault, std::string_view reason) {
    const Outcome outcome = with_hub(fault, "fusegrad inspect hf:me/llama");
    EXPECT_NE(outcome.status, 0);
    EXPECT_EQ(folder.shell("find . -name '*escaped*'").out, "");
    return contains(outcome.err, {reason});
  };
  EXPECT_TRUE(refuses("commit", "does not answer as Hugging Face's hub does"));
  EXPECT_TRUE(refuses("tag", "does not answer as Hugging Face's hub does"));
  EXPECT_TRUE(refuses("huge", "at most 100 MB"));
  for (const std::string& shard :
       {std::string("../../../../../escaped"), (folder / "escaped").string(),
        std::string("a/../../escaped"), std::string("..\\escaped"), std::string("%2e%2e%2fescaped"),
        std::string("..")}) {
    remove_all(folder / "cache");
    folder.write("llama/model.safetensors.index.json",
                 nlohmann::json{{"weight_map", {{"a", shard}}}}.dump());
    EXPECT_TRUE(refuses("none", "is not the name of a file beside it")) << shard;
  }
  EXPECT_EQ(folder.names(), (std::vector<std::string>{"cache", "llama", "port"}));
}

}  // namespace
}  // namespace fg::test
