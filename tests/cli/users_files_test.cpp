// What a command must remember of a user's files, and must not do to them.
#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

class UsersFiles : public testing::Test {
 protected:
  UsersFiles() { folder.shell(write_small_data); }

  nlohmann::json run(const std::string& command) const {
    const Outcome outcome = folder.shell("fusegrad " + command + " --json");
    EXPECT_EQ(outcome.status, 0) << command << '\n' << outcome.err;
    return outcome.json();
  }

  std::string refusal(const std::string& command) const {
    const Outcome outcome = folder.shell("fusegrad " + command);
    EXPECT_EQ(outcome.status, 2) << command;
    return outcome.err;
  }

  Scratch folder;
};

TEST_F(UsersFiles, NoOutputDestroysOneUnasked) {
  folder.shell("mkdir books; cp numbers.txt books/a.txt; cp numbers.txt notes");
  const std::string train = "train gpt books --layers 1 --width 16 --steps 2 ";
  EXPECT_TRUE(contains(refusal(train + "--out m --log notes"), {"notes exists", "--log"}));
  EXPECT_TRUE(contains(refusal(train + "--out m --log books/new"), {"taken for data"}));
  for (const char* outputs : {"--out m --log books/a.txt", "--out books/a.txt"})
    EXPECT_TRUE(contains(refusal(train + outputs + " --force"), {"destroy books"}));
  for (const char* name : {"books/a.txt", "notes"})
    EXPECT_EQ(folder.read(name), folder.read("numbers.txt"));
  for (int turn = 0; turn < 2; ++turn) run(train + "--out books/m --log log --force");
  EXPECT_TRUE(contains(refusal(train + "--out n --sample-prompt $(printf '\\377')"), {"UTF-8"}));
  EXPECT_EQ(folder.shell("fusegrad generate books/m --prompt 12 --tokens 0").out, "12\n");
}

TEST_F(UsersFiles, ResumingNeedsNoOptionAgain) {
  folder.shell(
      "(echo p,q,r,s,word; cat rows.csv) > named.csv; sed 's,heat$,heat/air,' texts.csv > "
      "both.csv");
  for (const auto& [data, options] :
       {std::pair("mlp named.csv ", "--label p --ignore word,r --regression --hidden 9"),
        {"cnn rows.csv ", "--label 2 --ignore 5 --shape 3,1 --channels 2"},
        {"classifier both.csv ", "--label-separator / --ngrams-only --rows 256"}}) {
    const std::string train = std::string("train ") + data;
    run(train + options + " --steps 8 --out whole --force");
    run(train + options + " --steps 8 --out m --force --stop-after 4");
    run(train + "--out m --resume");
    EXPECT_TRUE(folder.read("m") == folder.read("whole")) << data;
  }
  EXPECT_TRUE(contains(refusal("train cnn rows.csv --out n --shape 4"), {"a height, a width"}));
}

TEST_F(UsersFiles, ColumnsAreFoundAgain) {
  folder.shell(
      R"(seq 1 60 | awk 'BEGIN{print "size,age,2020"} {print $1%7","$1%5","3*($1%7)}' > years.csv
                  awk -F, '{print $2","$1","$3}' years.csv > swapped.csv; cut -d, -f1,3,4,5 rows.csv > fewer.csv)");
  run("train mlp years.csv --regression --steps 20 --out years");
  EXPECT_EQ(run("eval years swapped.csv")["loss"], run("eval years years.csv")["loss"]);
  run("train mlp rows.csv --ignore 2 --steps 20 --out some");
  run("train mlp fewer.csv --steps 20 --out all");
  EXPECT_EQ(run("eval all fewer.csv --label 4")["examples"],
            60);  // though its fourth row holds a 4
  EXPECT_EQ(run("eval some rows.csv")["loss"], run("eval all fewer.csv")["loss"]);
  folder.shell(
      "sed 1s/^1/NaN/ fewer.csv > gap.csv; sed '1s/.*/about 1,7,8,9/' fewer.csv > dirty.csv");
  EXPECT_TRUE(contains(refusal("train mlp gap.csv --out n"), {"gap.csv:1", "missing"}));
  EXPECT_TRUE(
      contains(refusal("eval all dirty.csv"), {"dirty.csv:1", "'about 1' is not a number"}));
  EXPECT_TRUE(contains(refusal("predict some 3e38,-3e38,3e38"), {"not finite"}));
}

TEST_F(UsersFiles, CodesStayApartAndListsAreTakenApart) {
  const auto classes = [&](const std::string& labels) {
    return read_labelled_texts(folder.write("t.tsv", "text\tlabel\n" + labels)).classes;
  };
  using Names = std::vector<std::string>;
  EXPECT_EQ(classes("a\t1.1\nb\t1.10\nc\t02\nd\t2\ne\t2\nf\t2.0e+00\n"),
            (Names{"1.1", "1.10", "02", "2"}));
  EXPECT_EQ(classes("x\t['a','b']\ny\t['b' 'c']\nz\t['a', \"it's\"]\n"),
            (Names{"a", "b", "c", "it's"}));
}

}  // namespace
}  // namespace fg::test
