// Good inputs to start from. They are tiny, so that a change is likely to hit what matters.
#include <fstream>
#include <nlohmann/json.hpp>

#include "fusegrad/fusegrad.h"
#include "readers.h"

namespace fg::fuzz {
namespace {

using namespace std::string_literals;

std::string bytes_in(const std::filesystem::path& path) {
  std::ifstream stream(path, std::ios::binary);
  return {std::istreambuf_iterator(stream), {}};
}

constexpr const char* small_bpe = R"json({
  "added_tokens": [{"id": 0, "content": "<|endoftext|>", "special": true},
    {"id": 1, "content": "<|im_start|>", "special": true},
    {"id": 2, "content": "<|im_end|>", "special": true}, {"id": 9, "content": "é!"}],
  "normalizer": {"type": "Sequence", "normalizers": [{"type": "NFC"}]},
  "pre_tokenizer": {"type": "Sequence", "pretokenizers": [
    {"type": "Digits", "individual_digits": true},
    {"type": "Split", "behavior": "Isolated", "pattern": {"String": "."}},
    {"type": "Split", "behavior": "Isolated", "pattern": {"Regex": " ?\\p{L}+|\\s+(?!\\S)|\\p{N}{1,3}"}},
    {"type": "ByteLevel", "add_prefix_space": true, "use_regex": false}]},
  "post_processor": {"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "<|endoftext|>"}}]},
  "model": {"type": "BPE", "ignore_merges": false, "end_of_word_suffix": "",
    "vocab": {"a": 3, "b": 4, "Ġ": 5, "ab": 6, "Ġab": 7, "Ã": 8}, "merges": ["a b", ["Ġ", "ab"]]}})json";

constexpr GptConfig classic{.layers = 1, .heads = 2, .width = 4, .context = 6};
constexpr GptConfig modern{.layers = 1,
                           .heads = 2,
                           .width = 4,
                           .context = 9,
                           .positions = Positions::rotary,
                           .norm = nn::NormKind::rms,
                           .activation = Activation::swiglu,
                           .hidden = 3,
                           .key_heads = 1,
                           .qk_norm = true,
                           .tied_head = false,
                           .lora_rank = 1};

}  // namespace

Files files_in(const std::filesystem::path& folder) {
  Files files;
  for (const auto& entry : std::filesystem::directory_iterator(folder))
    files[entry.path().filename()] = bytes_in(entry.path());
  return files;
}

void train_until(int64_t step, const std::filesystem::path& file) {
  PredictorTask task({{{2}, {"x", "z"}, "y"}, {1, 2, 3, 5}, {1, 2}},
                     {.input = {2}, .hidden = {3}, .outputs = 1});
  TrainingRun({.out = file, .resume = true, .batch = 2, .stop_after = step, .check_every = 1})
      .fit(task, default_device())
      .get();
}

std::vector<Files> model_examples(const std::filesystem::path& scratch) {
  const std::filesystem::path path = scratch / "model";
  std::vector<Files> examples;
  const auto add = [&](const Module& model, const Metadata& metadata, int bits) {
    write_model_file(path, snapshot(model.variables()).get(), metadata, bits);
    examples.push_back({{"model", bytes_in(path)}});
  };

  for (const auto& [config, tokenizer, bits] : {std::tuple(classic, Tokenizer("ab \n"), 4),
                                                {classic, Tokenizer::of_words({"ab", "a"}), 16},
                                                {modern, Tokenizer::of_json(small_bpe), 32}}) {
    const LanguageModel model(config, tokenizer);
    add(model.network(), model.metadata(), bits);
  }
  save_adapter(open_gpt(path), scratch / "adapter");
  examples.push_back(files_in(scratch));

  ClassifierConfig sizes{
      .ngrams = 9, .rows = 8, .ngram_width = 2, .ngrams_only = true, .hidden = 3};
  const TextClassifier plain(sizes, {"text", "label", {"a", "b"}, true}, {});
  add(plain.network(), plain.metadata(), 8);
  sizes = {9, 8, 2, false, 5, 3, 2, 4, 1, 2, 6, 7};
  const TextClassifier whole(sizes, {"text", "label", {"a", "b"}, false},
                             UnigramTokenizer("ETK2\3\0\1?\0\1a\xF0\2ab\xF8"s));
  add(whole.network(), whole.metadata(), 32);

  train_until(2, scratch / "run");
  for (const char* name : {"run", "model"}) examples.push_back({{name, bytes_in(scratch / "run")}});
  for (const char* kind : {"mlp", "cnn"})
    examples.push_back(
        {{"model", bytes_in("tests/references/version1/"s + kind + ".safetensors")}});
  return examples;
}

std::vector<Files> huggingface_examples(const std::filesystem::path& scratch) {
  std::vector<Files> examples;
  for (const GptConfig& config : {classic, modern}) {
    Tokenizer tokenizer = Tokenizer::of_json(small_bpe);
    tokenizer.default_system = "ab";
    save_huggingface(LanguageModel(config, tokenizer).stored(), scratch);
    examples.push_back(files_in(scratch));
  }
  Files sharded = examples.back();
  sharded["part"] = sharded.extract("model.safetensors").mapped();
  sharded["model.safetensors.index.json"] = R"({"weight_map": {"lm_head.weight": "part"}})";
  sharded["chat_template.jinja"] = R"({{ '<|im_start|>system\nab<|im_end|>' }})";
  nlohmann::json config = nlohmann::json::parse(sharded["config.json"]);
  config.update({{"use_sliding_window", true}, {"sliding_window", 5}, {"rope_scaling", nullptr}});
  sharded["config.json"] = config.dump();
  examples.push_back(sharded);
  return examples;
}

std::vector<Files> tokenizer_examples(const std::filesystem::path&) {
  return {
      {{"tokenizer.json", small_bpe}},
      {{"tokenizer.json", Tokenizer("ab é").fit_for(TextSource::Kind::conversations).to_json()}},
      {{"words.json", R"(["ab", "Café", "."])"}},
      {{"words.txt", "ab 12\nCafé\t7\ndon't\n"}}};
}

std::vector<Files> table_examples(const std::filesystem::path&) {
  return {
      {{"t.csv", "id,x,y,label\n1,0.5,2,a\n2,-1e3,4,b\n3,7,true,A\n"}},
      {{"t.csv", "\xEF\xBB\xBFTitle;;\r\n\r\nx;y;class\r\n1,5;\"2\";1\r\n3,25;4;2.0\r\n"}},
      {{"t.csv", "text,tags\n\"a \"\"b\"\",\nc\",a|b\ncafé au lait,a\nd,\"['a', 'b']\"\ne,b\n"}},
      {{"t.tsv", "one \"two\" three\tx\n\"four five\ty\nsix seven eight\tx\n"}},
      {{"t.txt", "__label__a one two\nthree __label__b __label__a\n"}},
      {{"t.jsonl",
        "{\"text\": \"a b\", \"label\": [\"x\", 2]}\n{\"text\": \"c\", \"label\": \"y\"}\n"}},
      {{"t.json", R"([{"x": 1, "y": 2.5, "label": "a"}, {"x": 3, "y": 4, "label": "b"}])"}},
      {{"t.jsonl", R"({"messages": [{"role": "user", "content": [{"text": "a"}]},)"
                   R"({"role": "assistant", "content": "b"}]})"}}};
}

std::vector<Files> idx_examples(const std::filesystem::path&) {
  const std::string labels = "\0\0\x08\1\0\0\0\2\7\3"s;
  // The same, as one stored block of gzip.
  const uint32_t sum = checksum(std::as_bytes(std::span(labels)));
  const std::string zipped = "\x1F\x8B\x08\0\0\0\0\0\0\3\1\x0A\0\xF5\xFF"s + labels +
                             std::string(reinterpret_cast<const char*>(&sum), 4) + "\x0A\0\0\0"s;
  return {
      {{"images", "\0\0\x0B\3\0\0\0\2\0\0\0\1\0\0\0\2\1\0\xFF\xFF\0\3\0\4"s}, {"labels", labels}},
      {{"images", "\0\0\x0E\1\0\0\0\2"s + std::string(16, '\x40')}, {"labels", zipped}},
      {{"images", zipped}, {"labels", "\0\0\x0D\1\0\0\0\2\x3F\x80\0\0\x40\0\0\0"s}}};
}

}  // namespace fg::fuzz
