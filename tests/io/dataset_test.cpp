#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

using namespace std::string_literals;

Dataset from_csv(const std::string& text, const DatasetOptions& options = {}) {
  return read_dataset(*parse_csv(text, "t.csv", options.label.value_or("")), options);
}

TEST(Tables, EachWayOfSavingGivesTheSameData) {
  for (const char* saved : {
           "a,b,kind\n1.5,2,dog\n3,-4,cat\n",
           "a\tb\tkind\n1.5\t2\tdog\n3\t-4\tcat",
           "sep=;\nA;B;Kind\n1,5;2;dog\n3;-4;cat\n",
           "\"a\", \"b\", \"kind\"\n\"1,5\", 2e0 , \"dog\"\n+3,-4,cat\n",
           "Pets, as weighed,,\n,,\n\na,b,kind\n1.5,2,dog\n,,\n3,-4,cat\n\n",
           "Pets\na,b,kind,\n1.5,2,dog,\n3,-4,cat,\n",
           ",a,kind,b,ID\n0,1.5,dog,2,17\n1,3,cat,-4,18\n",
           "1.5|2|dog\n3|-4|cat\n",
           "\"a\nin \"\"kg\"\"\",b,kind\n1.5,2,dog\n3,-4,cat\n",
       }) {
    SCOPED_TRACE(saved);
    const Dataset data = from_csv(saved);
    EXPECT_EQ(data.features, (std::vector<float>{1.5, 2, 3, -4}));
    EXPECT_EQ(data.targets, (std::vector<float>{1, 0}));
    EXPECT_EQ(data.schema.classes, (std::vector<std::string>{"cat", "dog"}));
  }
}

TEST(Tables, AFaultIsNamedWithItsLineAndColumn) {
  const std::vector<std::pair<std::string, std::string_view>> faults = {
      {"a,b,y\n1,2,x\n\n3,z\n4,5,x\n",
       "t.csv:4: column 3 ('y'): the row has 2 cells, but the header has 3"},
      {"a,b,y\n1,2,x,9\n3,4,z\n", "t.csv:2: column 4: the row has 4 cells"},
      {"a,y\n1,2,x\n3,4,z\n5,6,z\n",
       "t.csv:2: column 3: the row has 3 cells, but the header has 2"},
      {"a,b,y\n1,2,\"two\nlines\"\n3,many,z\n", "t.csv:4: column 2 ('b'): 'many' is not a number"},
      {"a,b,y\n1,,x\n3,4,z\n", "t.csv:2: column 2 ('b'): the value is missing"},
      {"a,b,y\n1,2,x\nNaN,4,z\n", "t.csv:3: column 1 ('a'): the value is missing"},
      {"a,b,y\n1,2,x\n3,4,\n", "t.csv:3: column 3 ('y'): the label is missing"},
      {"1,,0\n3,4,1\n5,6,1\n", "t.csv:1: column 2: the value is missing"},
      {"a,b,y\n1,2,x\n1e99,4,z\n", "t.csv:3: column 1 ('a'): 1e99 is too large"},
      {"a,b,y\n1,2,\"x\n3,4,z\n", "t.csv:2: column 3 ('y'): a quoted cell"},
      {"a;b;y\n1,234;2;x\n3;4;z\n",
       "t.csv:2: column 1 ('a'): the comma in '1,234' may mark decimals or thousands"},
      {"a;b;y\n1.234;2;x\n3,5;4;z\n", "t.csv:3: column 1 ('a'): '3,5' has a ','"},
      {"a,b,y\n1,2,x\n3,4,x\n", "the same label"},
      {"a,b,y\n", "t.csv:1: there are no rows"},
      {"\n", "t.csv: it is empty"},
  };
  for (const auto& [text, message] : faults)
    EXPECT_TRUE(throws<InputError>([&] { from_csv(text); }, {message}));
  EXPECT_TRUE(throws<InputError>([] { from_csv("Title\na,b\n1,2\n", {.label = "kind"}); },
                                 {"t.csv:2: there is no column 'kind'", "'a', 'b'"}));
}

TEST(Tables, LabelsThatAreNumbers) {
  EXPECT_EQ(from_csv("x,y\n1,10\n2,9.0\n3,9\n4,9\n").schema.classes,
            (std::vector<std::string>{"9", "10"}));
  EXPECT_EQ(from_csv("5,0.25,7\n6,0.5,8\n", {.label = "2", .regression = true}).targets,
            (std::vector<float>{0.25, 0.5}));
  std::string prices = "size,price\n";
  for (int row = 0; row < 30; ++row) prices += "1," + std::to_string(row) + ".5\n";
  EXPECT_TRUE(throws<InputError>([&] { from_csv(prices); }, {"'price'", "--regression"}));
}

TEST(Tables, SpellingsOfALabelAreOneClass) {
  const Dataset data = from_csv("x,y\n−1,CAFÉ\n2,cafe\u0301\n3,Café\n4,Café\n5,a\n6,A\n");
  EXPECT_EQ(data.schema.classes, (std::vector<std::string>{"A", "a", "Café"}));
  EXPECT_EQ(data.targets, (std::vector<float>{2, 2, 2, 2, 1, 0}));
  EXPECT_EQ(data.features[0], -1);
}

TEST(Tables, NewDataIsMatchedToAModelByName) {
  const Schema schema = from_csv("a,b,kind\n1,2,dog\n3,4,cat\n").schema;
  const Dataset data = from_csv("KIND,note,B,a\nDog,good,6,5\n", {.schema = schema});
  EXPECT_EQ(data.features, (std::vector<float>{5, 6}));
  EXPECT_EQ(data.targets, std::vector<float>{1});
  EXPECT_EQ(from_csv("7,8", {.schema = schema, .labelled = false}).features,
            (std::vector<float>{7, 8}));
  EXPECT_TRUE(throws<InputError>([&] { from_csv("a,c,kind\n1,2,dog\n", {.schema = schema}); },
                                 {"no column 'b', which the model needs"}));
  EXPECT_TRUE(throws<InputError>([&] { from_csv("a,b,kind\n1,2,emu\n", {.schema = schema}); },
                                 {"t.csv:2", "no class 'emu'"}));
}

TEST(IdxFiles, AreReadPlainOrGzipped) {
  const Scratch folder;
  folder.write("x-images-idx3", "\0\0\x0B\3\0\0\0\2\0\0\0\1\0\0\0\2\1\0\xFF\xFF\0\3\0\4"s);
  folder.write("x-labels-idx1", "\0\0\x08\1\0\0\0\2\7\3"s);
  folder.shell("gzip --keep x-*");
  for (const char* name : {"x-images-idx3", "x-images-idx3.gz"}) {
    const Dataset data = read_idx_dataset(folder / name);
    EXPECT_EQ(data.schema.shape, (Shape{1, 2}));
    EXPECT_EQ(data.features, (std::vector<float>{256, -1, 3, 4}));
    EXPECT_EQ(data.targets, (std::vector<float>{1, 0}));
    const std::string whole = folder.read(name);
    const size_t trailer = whole[0] == 0 ? 0 : 9;  // of gzip, after all the data
    for (size_t length = 0; length < whole.size() - trailer; ++length)
      EXPECT_THROW(read_idx(folder.write("cut", whole.substr(0, length))), InputError)
          << name << length;
  }
  const auto three_labels = folder.write("three", "\0\0\x08\1\0\0\0\3\1\2\3"s);
  EXPECT_TRUE(throws<InputError>([&] { read_idx_dataset(folder / "x-images-idx3", three_labels); },
                                 {"[3]", "2 examples"}));
  EXPECT_THROW(read_idx(folder.write("huge", "\0\0\x08\3"s + std::string(12, '\xFF'))), LimitError);
}

}  // namespace
}  // namespace fg::test
