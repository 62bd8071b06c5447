#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

class LabelledFiles : public testing::Test {
 protected:
  /// "text=label+label;" for each.
  std::string read(const char* name, std::string_view bytes,
                   const LabelledTextOptions& options = {}) const {
    const LabelledTexts data = read_labelled_texts(folder.write(name, bytes), options);
    std::string listed;
    for (size_t i = 0; i < data.texts.size(); ++i) {
      listed += normalize_text(data.texts[i]);
      for (char mark = '='; const int32_t label : data.labels[i])
        listed += std::exchange(mark, '+') + data.classes[label];
      listed += ";";
    }
    return listed;
  }

  Scratch folder;
};

TEST_F(LabelledFiles, EachWayOfSavingGivesTheSame) {
  const std::vector<std::pair<const char*, const char*>> files = {
      {"plain.csv", "text,label\n\"\"\"Hi\"\", you\",a\n\"where\nis it\",b\nnot here now,a\n"},
      {"excel.csv",
       "\xEF\xBB\xBFTickets; of May\r\n\r\nID;Category;Text;;\r\n1;a;\"\"\"Hi\"\", "
       "you\";;\r\n;;;;\r\n2;b;\"where\r\nis it\";;\r\n3;a ;not here now;;"},
      {"titled.csv",
       "May 4, 2026\ntext,label\n\"\"\"Hi\"\", you\",a\nwhere is it,b\nnot here now,a\n"},
      {"unquoted.tsv", "a\t\"Hi\", you\nb\twhere is it\na\tnot here now\n"},
      {"unnamed.csv", "kind,said\na,\"\"\"Hi\"\", you\"\nb,where is it\na,not here now\n"},
      {"lines.jsonl", R"({"text": "\"Hi\", you", "label": "a"})"
                      "\n"
                      R"({"label": ["b"], "text": "where is it"})"
                      "\n"
                      R"({"text": "not here now", "label": "a", "x": 1})"},
      {"fast.txt", "__label__a \"Hi\", you\n\n__label__b\twhere is it\nnot here now __label__a\n"},
  };
  for (const auto& [name, bytes] : files)
    EXPECT_EQ(read(name, bytes), "\" hi \" , you=a;where is it=b;not here now=a;") << name;
  EXPECT_EQ(read_labelled_texts("tests/references/clean.parquet", {"kind", "count"}).texts[0],
            "a rather long name");
}

TEST_F(LabelledFiles, ATextMayHaveSeveralLabels) {
  for (const auto& [name, bytes] : std::vector<std::pair<const char*, const char*>>{
           {"a.txt", "__label__b __label__a x\n__label__a y\n__label__b z\n"},
           {"b.csv", "text,tags\nx,\"a, b\"\ny,a\nz,b\n"},
           {"c.csv", "text,tags\nx,\"['a', 'b']\"\ny,['a']\nz,['b']\n"}})
    EXPECT_EQ(read(name, bytes), "x=a+b;y=a;z=b;") << name;
  EXPECT_EQ(read("d.csv", "text,label\nx,\"Paris, France\"\ny,Rome\n"), "x=Paris, France;y=Rome;");
  EXPECT_EQ(read("e.csv", "text,label\nx,a/b\ny,\n", {.separator = "/"}), "x=a+b;y;");
}

TEST_F(LabelledFiles, WhatIsNotPlainIsAskedFor) {
  const auto refuses = [&](std::string_view bytes, std::initializer_list<std::string_view> parts) {
    return throws<InputError>([&] { read("t.csv", bytes); }, parts);
  };
  EXPECT_TRUE(refuses("title,body,kind\none two three,four five six,a\nb c d,e f g,a\n",
                      {"t.csv:1", "'title', 'body', 'kind'", "--text"}));
  EXPECT_TRUE(refuses("text,city,mood\nx,a,b\ny,a,b\n", {"'city', 'mood'", "--label"}));
  EXPECT_TRUE(refuses("text,label\nx,a\ny,\n", {"t.csv:3", "label is missing"}));
  EXPECT_TRUE(refuses("text,label\nx,a\ny, and z,b\n", {"t.csv:3", "3 cells"}));
  EXPECT_TRUE(refuses("text,label\n", {"no rows"}));
}

TEST_F(LabelledFiles, QuotedCellsKeepAllThatIsInThem) {
  const std::unique_ptr<Table> table =
      open_table(folder.write("t.csv", "k,v\r\n1,\" {\"\"a\"\": [1,\r\n2]} \"\r\n\"\",ʤ"));
  EXPECT_EQ(table->next_row()[1], " {\"a\": [1,\n2]} ");
  EXPECT_EQ(table->next_row()[1], "ʤ");
}

}  // namespace
}  // namespace fg::test
