#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

TEST(ReadText, AByteOrderMarkAndLineEndsMakeNoDifference) {
  const Scratch folder;
  for (const char* saved : {"né\n\nb\n", "\xEF\xBB\xBFné\r\n\r\nb\r\n", "né\r\rb\r"})
    EXPECT_EQ(read_text({folder.write("t", saved)}).text, "né\n\nb\n");
  const std::string start((1 << 16) - 1, 'a');  // so that a block ends inside the line end
  EXPECT_EQ(read_text({folder.write("t", start + "\r\nb")}).text, start + "\nb");
}

TEST(ReadText, BytesThatAreNotUtf8AreLocated) {
  using namespace std::string_view_literals;
  const Scratch folder;
  for (const std::string_view bad :
       {"caf\xE9 "sv, "\xED\xA0\x80"sv, "\xC0\xAF"sv, "\xF0\x9F"sv, "a\0b\0"sv}) {
    EXPECT_TRUE(throws<InputError>(
        [&] { read_text({folder.write("t.txt", "one\r\ntwo\n" + std::string(bad))}); },
        {"t.txt:3:", "UTF-8"}));
  }
}

TEST(ReadText, AFolderGivesItsVisibleTextInOrder) {
  const Scratch folder;
  folder.write("in/b/c.txt", "second\n");
  folder.write("in/a.md", "first");
  folder.write("in/.git/config", "hidden");
  const std::filesystem::path image = folder.write("in/image.png", std::string("\x89PNG\0", 5));
  const Corpus corpus = read_text({folder / "in", folder.write("z", "third")});
  EXPECT_EQ(corpus.text, "first\nsecond\nthird");
  EXPECT_EQ(corpus.skipped, std::vector{image});
}

TEST(ReadText, TooMuchIsRefusedUnread) {
  const Scratch folder;
  resize_file(folder.write("huge", ""), most_text_bytes + 1);
  EXPECT_TRUE(throws<LimitError>([&] { read_text({folder / "huge"}); }, {"huge", "2.0 GiB"}));
}

TEST(Characters, AreWholeCodePoints) {
  const Tokenizer tokenizer("ba😀é");
  const Tokenizer::Encoded encoded = tokenizer.encode("😀zaé日z");
  EXPECT_EQ(encoded.ids, (std::vector{3, 0, 2}));
  EXPECT_EQ(encoded.unknown, "z日");
  EXPECT_EQ(tokenizer.decode(encoded.ids), "😀aé");
  EXPECT_TRUE(throws<InputError>([&] { tokenizer.decode(std::vector{4}); }, {"id 4"}));
  EXPECT_THROW(tokenizer.encode("\xFF"), InputError);
}

}  // namespace
}  // namespace fg::test
