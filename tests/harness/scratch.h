// Files for one test, and the command run on them.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>

namespace fg::test {

struct Outcome {
  int status;
  std::string out, err;

  nlohmann::json json() const { return nlohmann::json::parse(out); }
};

/// A new folder, which goes away with it.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::filesystem::path operator/(const std::filesystem::path& name) const {
    return folder_ / name;
  }
  std::filesystem::path write(const std::filesystem::path& name, std::string_view bytes) const;
  std::string read(const std::filesystem::path& name) const;
  std::vector<std::string> names() const;

  /// Runs a shell command in the folder, with the programs of this build on the path.
  Outcome shell(const std::string& command) const;

 private:
  std::filesystem::path folder_;
};

/// Lines of a few random words: text that a small model soon learns something about.
std::string word_salad(int lines, uint64_t seed = 0);

/// Shell commands that write numbers.txt, rows.csv and texts.csv: data for each kind of model.
inline constexpr const char* write_small_data = R"(
seq 1 400 > numbers.txt
seq 1 60 | awk '{print $1%7","$1%5","$1%3","$1%4","($1%7>3?"high":"low")}' > rows.csv
seq 1 60 | awk 'BEGIN{print "text,label"} {print "room "$1($1%2?" is cold,heat":" is dark,light")}' > texts.csv
)";

}  // namespace fg::test
