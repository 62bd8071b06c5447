#include "harness/scratch.h"

#include <sys/wait.h>

#include <format>
#include <fstream>
#include <random>

#include "fusegrad/random.h"

namespace fg::test {

Scratch::Scratch()
    : folder_(std::filesystem::temp_directory_path() /
              std::format("fusegrad-test-{:x}", std::random_device()())) {
  create_directory(folder_);
}

Scratch::~Scratch() {
  std::error_code ignored;
  remove_all(folder_, ignored);
}

std::filesystem::path Scratch::write(const std::filesystem::path& name,
                                     std::string_view bytes) const {
  create_directories((folder_ / name).parent_path());
  std::ofstream(folder_ / name, std::ios::binary) << bytes;
  return folder_ / name;
}

std::string Scratch::read(const std::filesystem::path& name) const {
  std::ifstream stream(folder_ / name, std::ios::binary);
  return {std::istreambuf_iterator(stream), {}};
}

std::vector<std::string> Scratch::names() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder_))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

Outcome Scratch::shell(const std::string& command) const {
  const Scratch streams;
  const std::string programs = std::filesystem::canonical("/proc/self/exe").parent_path();
  const std::string line =
      std::format("cd '{}' && PATH='{}':$PATH && ({}) >'{}' 2>'{}'", folder_.string(), programs,
                  command, (streams / "out").string(), (streams / "err").string());
  const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor)
  return {WEXITSTATUS(status), streams.read("out"), streams.read("err")};
}

std::string word_salad(int lines, uint64_t seed) {
  constexpr std::array words = {"the",  "cat", "sat",  "on",  "a",
                                "warm", "mat", "café", "dog", "ran"};
  Random random(seed, "salad");
  std::string text;
  for (int word = 1; word <= 5 * lines; ++word)
    text.append(words.at(random.below(words.size()))).push_back(word % 5 == 0 ? '\n' : ' ');
  return text;
}

}  // namespace fg::test
