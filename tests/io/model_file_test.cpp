#include <cmath>

#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

struct TwoLayers : Module {
  explicit TwoLayers(int64_t width = 4)
      : hidden(this, "hidden", 3, width), out(this, "out", width, 2) {}
  nn::Linear hidden, out;
};

std::string with_header(const std::string& header, size_t data_bytes) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header +
         std::string(data_bytes, '\0');
}

TEST(ModelFiles, WeightsAndMetadataComeBack) {
  const Scratch folder;
  const TwoLayers saved;
  const TwoLayers loaded;
  save(saved, folder / "m", {{"note", "naïve \"quote\"\n"}});
  load(loaded, folder / "m");
  EXPECT_TRUE(have_same_bits(saved.out.weight.read().array(), loaded.out.weight.read().array()));
  EXPECT_EQ(ModelFile(folder / "m").text("note"), "naïve \"quote\"\n");
  EXPECT_EQ(folder.names(), std::vector<std::string>{"m"});
}

TEST(ModelFiles, HalfPrecisionFromPyTorchLoadsExactly) {
  for (const char* path :
       {"tests/references/mlp_f16.safetensors", "tests/references/mlp_bf16.safetensors"}) {
    const TwoLayers model;
    const ModelFile file(path);
    load(model, file);
    const auto expected = nlohmann::json::parse(file.text("values"));
    for (const auto& [name, weight] : model.parameters())
      EXPECT_TRUE(is_close(weight.read().array(), expected.at(name), 0)) << path << name;
  }
}

TEST(ModelFiles, LoadingIsStrictAndChangesNothingIfItFails) {
  const Scratch folder;
  const TwoLayers model;
  const Array before = model.hidden.weight.read().array();
  const auto refuses = [&](const NamedArrays& tensors,
                           std::initializer_list<std::string_view> parts) {
    write_model_file(folder / "m", tensors);
    return throws<InputError>([&] { load(model, folder / "m"); }, parts);
  };
  NamedArrays tensors = snapshot(TwoLayers().variables()).get();
  EXPECT_TRUE(
      refuses(snapshot(TwoLayers(5).variables()).get(), {"hidden.weight", "[5, 3]", "[4, 3]"}));
  EXPECT_TRUE(refuses({tensors.begin(), tensors.end() - 1}, {"'out.bias' is missing"}));
  tensors.emplace_back("extra", Array());
  EXPECT_TRUE(refuses(tensors, {"'extra' is not a parameter"}));
  EXPECT_TRUE(have_same_bits(before, model.hidden.weight.read().array()));
}

TEST(ModelFiles, EveryCutIsRefusedAndAnyFlippedWeightIsNamed) {
  const Scratch folder;
  const TwoLayers model;
  save(model, folder / "m");
  const std::string whole = folder.read("m");
  for (size_t length = 0; length < whole.size(); ++length)
    EXPECT_THROW(load(model, folder.write("cut", whole.substr(0, length))), InputError) << length;
  EXPECT_TRUE(throws<InputError>([&] { load(model, folder / "cut"); },
                                 {"cut", "'out.bias'", "past the end"}));

  for (size_t position = 0; position < whole.size(); ++position) {
    std::string damaged = whole;
    damaged[position] ^= 1;
    try {
      load(model, folder.write("flipped", damaged));
    } catch (const InputError&) {
      continue;
    }
    save(model, folder / "again");
    EXPECT_EQ(folder.read("again"), whole)
        << "a flip at " << position << " changed a weight unnoticed";
  }
}

TEST(ModelFiles, ABadHeaderIsExplained) {
  const Scratch folder;
  const auto entry = [](const std::string& fields) {
    return R"({"w":{"dtype":"F32",)" + fields + "}}";
  };
  const std::vector<std::pair<std::string, std::string_view>> headers = {
      {entry(R"("shape":[1000000000,1000],"data_offsets":[0,8])"), "'w' is damaged: its shape"},
      {entry(R"("shape":[4611686018427387904,4],"data_offsets":[0,0])"), "too many elements"},
      {entry(R"("shape":[-2],"data_offsets":[8,0])"), "'w' is damaged"},
      {entry(R"("shape":"wide","data_offsets":[0,8])"), "'w' is damaged"},
      {entry(R"("shape":)" + std::string(100000, '[')), "nested too deeply"},
      {entry(R"("shape":[2.5],"data_offsets":[0,8])"), "2.5 is not a whole number"},
      {entry(R"("shape":[2],"data_offsets":[0,1e300])"), "1e+300 is not a whole number"},
      {entry(
           R"("shape":[2],"data_offsets":[0,8]},"x":{"dtype":"I32","shape":[],"data_offsets":[4,8])"),
       "'x' is damaged: it overlaps"},
      {R"({"__metadata__":{"packed":"{\"w\":[8,0]}"}})", "there is no 'w'"},
      {R"({"__metadata__":{"a":1}})", "metadata is damaged"},
      {"{oops", "header is damaged"},
  };
  for (const auto& [header, problem] : headers) {
    EXPECT_TRUE(throws<InputError>(
        [&] { return ModelFile(folder.write("m", with_header(header, 8))); }, {problem}));
  }
}

TEST(ModelFiles, AFailedSaveLeavesTheOldFile) {
  const Scratch folder;
  folder.write("m", "old");
  EXPECT_TRUE(throws<Diverged>([&] { write_model_file(folder / "m", {{"w", Array({}, {NAN})}}); },
                               {"'w'"}));
  EXPECT_TRUE(throws<InputError>([&] { save(TwoLayers(), folder / "absent/m"); }, {"absent/m"}));
  EXPECT_EQ(folder.read("m"), "old");
  EXPECT_EQ(folder.names().size(), 1U);
}

}  // namespace
}  // namespace fg::test
