#include <algorithm>

#include "fusegrad/error.h"
#include "fusegrad/text.h"
#include "graph/format.h"
#include "io/files.h"
#include "io/utf8.h"

namespace fg {
namespace {

namespace fs = std::filesystem;

/// As Git judges it: by a zero byte near the start.
bool is_binary(const fs::path& path) {
  std::string start(8000, ' ');
  open_to_read(path).read(start.data(), std::ssize(start));
  return start.find('\0') != std::string::npos;
}

std::vector<fs::path> visible_files(const fs::path& folder) {
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file()) {
      files.push_back(entry->path());
    }
  }
  std::ranges::sort(files);
  return files;
}

void require_within_limit(const fs::path& path, uintmax_t bytes) {
  if (bytes <= most_text_bytes) return;
  throw LimitError(std::format("with {}, there is more than the limit of {} of text", path.string(),
                               format_bytes(most_text_bytes)));
}

void append_file(const fs::path& path, std::string& text) {
  const size_t start = text.size();
  std::ifstream stream = open_to_read(path);
  std::string block(1 << 16, ' ');
  bool after_return = false;
  while (stream.read(block.data(), std::ssize(block)).gcount() > 0) {
    for (const char byte : std::string_view(block.data(), stream.gcount())) {
      if (byte != '\n' || !after_return) text += byte == '\r' ? '\n' : byte;
      after_return = byte == '\r';
    }
    require_within_limit(path, text.size());  // a pipe has no size to check beforehand
  }
  if (stream.bad()) throw InputError(std::format("cannot read all of {}", path.string()));
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.compare(start, byte_order_mark.size(), byte_order_mark) == 0)
    text.erase(start, byte_order_mark.size());

  const std::string_view added = std::string_view(text).substr(start);
  const size_t valid = std::min(for_each_code_point(added, [](int32_t) {}), added.find('\0'));
  if (valid == added.size()) return;
  throw InputError(
      std::format("{}:{}: this is not UTF-8 text; save the file with the encoding UTF-8",
                  path.string(), std::ranges::count(added.substr(0, valid), '\n') + 1));
}

}  // namespace

Corpus read_text(const std::vector<fs::path>& paths) try {
  Corpus corpus;
  std::vector<fs::path> files;
  for (const fs::path& path : paths) {
    if (!fs::is_directory(path)) {
      files.push_back(path);
      continue;
    }
    for (const fs::path& file : visible_files(path))
      (is_binary(file) ? corpus.skipped : files).push_back(file);
  }
  uintmax_t bytes = 0;
  for (const fs::path& file : files)
    require_within_limit(file, bytes += fs::is_regular_file(file) ? fs::file_size(file) : 0);

  corpus.text.reserve(bytes + files.size());
  for (const fs::path& file : files) {
    if (!corpus.text.empty() && !corpus.text.ends_with('\n')) corpus.text += '\n';
    append_file(file, corpus.text);
  }
  return corpus;
} catch (const fs::filesystem_error& error) {
  throw InputError(
      std::format("cannot read {}: {}", error.path1().string(), error.code().message()));
}

}  // namespace fg
