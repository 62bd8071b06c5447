#include "io/text_reader.h"

#include <algorithm>
#include <utility>

#include "fusegrad/error.h"
#include "fusegrad/text.h"
#include "graph/format.h"
#include "graph/sorting.h"
#include "io/files.h"
#include "io/utf8.h"

namespace fg {
namespace {

/// As Git judges it: by a zero byte near the start.
bool is_binary(const std::filesystem::path& path) {
  std::string start(8000, ' ');
  open_to_read(path).read(start.data(), std::ssize(start));
  return start.find('\0') != std::string::npos;
}

std::vector<std::filesystem::path> visible_files(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for (std::filesystem::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file()) {
      files.push_back(entry->path());
    }
  }
  sort_by(files);
  return files;
}

}  // namespace

TextReader::TextReader(const std::filesystem::path& path)
    : name_(path.string()),
      read_([path,
             stream = std::make_shared<std::ifstream>(open_to_read(path))](std::span<char> bytes) {
        if (stream->read(bytes.data(), std::ssize(bytes)).bad())
          throw InputError(std::format("cannot read all of {}", path.string()));
        return stream->gcount();
      }) {}

TextReader::TextReader(std::string name, std::shared_ptr<const Spool> copy)
    : name_(std::move(name)),
      read_([copy = std::move(copy), done = int64_t{0}](std::span<char> bytes) mutable {
        const int64_t size = std::min<int64_t>(std::ssize(bytes), copy->size() - done);
        copy->read(std::exchange(done, done + size), bytes.first(size));
        return size;
      }) {}

bool TextReader::append_to(std::string& text) {
  constexpr int64_t block_bytes = 1 << 16;
  const size_t held = block_.size();
  block_.resize(held + block_bytes);
  const int64_t added = read_(std::span(block_).last(block_bytes));
  block_.resize(held + added);
  if (block_.empty()) return false;
  if (constexpr std::string_view mark = "\xEF\xBB\xBF";
      std::exchange(is_first_, false) && block_.starts_with(mark))
    block_.erase(0, mark.size());

  const size_t valid = std::min(for_each_code_point(block_, [](int32_t) {}), block_.find('\0'));
  const size_t start = text.size();
  for (std::string_view rest(block_.data(), valid); !rest.empty();) {
    if (std::exchange(after_return_, false) && rest[0] == '\n') rest.remove_prefix(1);
    const std::string_view line = rest.substr(0, rest.find('\r'));
    text += line;
    after_return_ = line.size() < rest.size();
    if (after_return_) text += '\n';
    rest.remove_prefix(line.size() + (after_return_ ? 1 : 0));
  }
  lines_ += std::ranges::count(std::string_view(text).substr(start), '\n');
  block_.erase(0, valid);
  if (block_.size() > (added == block_bytes ? 3 : 0)) {
    throw InputError(std::format(
        "{}:{}: this is not UTF-8 text; save the file with the encoding UTF-8", name_, lines_ + 1));
  }
  require_text_within_limit(name_, text.size());
  return true;
}

std::string TextReader::read_rest(std::string start) {
  while (append_to(start)) {
  }
  return start;
}

std::optional<std::string_view> LineReader::next() {
  size_t end = text_.find('\n', next_);
  if (end == std::string::npos) text_.erase(0, std::exchange(next_, 0));
  for (size_t searched = text_.size(); end == std::string::npos && reader_.append_to(text_);)
    end = text_.find('\n', std::exchange(searched, text_.size()));
  if (next_ >= text_.size()) return std::nullopt;
  const std::string_view line = std::string_view(text_).substr(next_, end - next_);
  next_ += line.size() + (end == std::string::npos ? 0 : 1);
  ++number_;
  return line;
}

void require_settings_within_limit(std::string_view name, int64_t bytes) {
  if (bytes <= most_settings_bytes) return;
  throw LimitError(std::format("{}: a tokenizer or a configuration can take at most 100 MB", name));
}

std::string read_settings(const std::filesystem::path& path) {
  std::string text;
  for (TextReader reader(path); reader.append_to(text);)
    require_settings_within_limit(reader.name(), std::ssize(text));
  return text;
}

void require_text_within_limit(std::string_view name, uintmax_t bytes) {
  if (bytes <= most_text_bytes) return;
  throw LimitError(std::format("with {}, there is more than the limit of {} of text", name,
                               format_bytes(most_text_bytes)));
}

FoundFiles::FoundFiles(const std::vector<std::filesystem::path>& paths, bool with_parquet) try {
  for (const std::filesystem::path& path : paths) {
    if (!is_directory(path)) {
      files.push_back({path, true});
      continue;
    }
    for (const std::filesystem::path& file : visible_files(path)) {
      if (is_binary(file) && !(with_parquet && file.extension() == ".parquet")) {
        skipped.push_back(file);
      } else {
        files.push_back({file, false});
      }
    }
  }
} catch (const std::filesystem::filesystem_error& error) {
  throw InputError(
      std::format("cannot read {}: {}", error.path1().string(), error.code().message()));
}

Corpus read_text(const std::vector<std::filesystem::path>& paths) {
  const FoundFiles found(paths);
  Corpus corpus{"", found.skipped};
  uintmax_t bytes = 0;
  for (const auto& [path, was_named] : found.files)
    require_text_within_limit(path.string(), bytes += is_regular_file(path) ? file_size(path) : 0);
  corpus.text.reserve(bytes + found.files.size());
  for (const auto& [path, was_named] : found.files) {
    if (!corpus.text.empty() && !corpus.text.ends_with('\n')) corpus.text += '\n';
    corpus.text = TextReader(path).read_rest(std::move(corpus.text));
  }
  return corpus;
}

}  // namespace fg
