#include <algorithm>

#include "fusegrad/error.h"
#include "fusegrad/text.h"
#include "graph/format.h"
#include "io/conversation.h"
#include "io/files.h"
#include "io/tables.h"
#include "io/utf8.h"

namespace fg {
namespace {

constexpr size_t piece_bytes = 1 << 16;

/// The last place at which a tokenizer would cut anyway: before a space or after a line end that
/// stands alone. Failing that, any place between characters.
size_t last_cut(std::string_view text) {
  const auto is_visible = [&](size_t at) { return static_cast<unsigned char>(text[at]) > ' '; };
  for (size_t at = text.size() - 2; at > 0; --at) {
    if ((text[at] == ' ' || text[at] == '\n') && is_visible(at - 1) && is_visible(at + 1))
      return text[at] == ' ' ? at : at + 1;
  }
  return std::max<size_t>(first_bytes(text, text.size() - 1).size(), 1);
}

/// Hands on all but a last short part, which it returns.
std::string_view visit_pieces(std::string_view text, const TextSource::Visitor& visitor) {
  while (text.size() > piece_bytes) {
    const size_t cut = last_cut(text.substr(0, piece_bytes));
    visitor.on_text(text.substr(0, cut));
    text.remove_prefix(cut);
  }
  return text;
}

void visit_whole(std::string_view text, const TextSource::Visitor& visitor) {
  visitor.on_text(visit_pieces(text, visitor));
  if (visitor.on_end) visitor.on_end();
}

/// A file that can be opened again and again. A pipe is copied first.
class Reopenable {
 public:
  explicit Reopenable(const std::filesystem::path& path) : path_(path) {
    std::error_code absent;
    if (is_regular_file(path, absent)) {
      require_within_limit(file_size(path));
      return;
    }
    TextReader reader(path);
    copy_ = std::make_shared<Spool>();
    for (std::string block; reader.append_to(block); block.clear()) {
      copy_->append(block);
      require_within_limit(copy_->size());
    }
  }

  TextReader text() const { return copy_ ? TextReader(path_.string(), copy_) : TextReader(path_); }
  std::unique_ptr<Table> table(std::string_view column) const {
    return copy_ ? open_text_table("", text(), column) : open_table(path_, column);
  }

 private:
  void require_within_limit(uintmax_t bytes) const {
    if (bytes <= most_source_bytes) return;
    throw LimitError(std::format("{} is larger than the limit of {}", path_.string(),
                                 format_bytes(most_source_bytes)));
  }

  std::filesystem::path path_;
  std::shared_ptr<Spool> copy_;
};

bool is_table_file(const FoundFiles::File& file, const TextOptions& options) {
  const auto has_extension = [&](std::string_view extension) {
    return equal_ignoring_case(file.path.extension().string(), extension);
  };
  if (options.plain) return false;
  if (file.was_named && (has_extension(".json") ||
                         (options.column && !has_extension(".txt") && !has_extension(".md"))))
    return true;
  return has_table_extension(file.path);
}

struct TextColumn {
  size_t position;
  bool holds_conversations;
};

TextColumn find_text_column(Table& table, const TextOptions& options) {
  const std::string header = table.location();
  std::optional<size_t> found;
  if (options.column) found = chosen_column(table, header, *options.column, "--text");
  for (const char* name : {"messages", "text", "content"}) found = found ? found : table.find(name);
  const std::span<const std::string_view> row = table.next_row();
  std::vector<size_t> with_words;
  for (size_t column = 0; column < row.size(); ++column) {
    if (!row[column].empty() && !parse_number(row[column])) with_words.push_back(column);
  }
  if (!found && with_words.size() != 1) {
    throw InputError(
        std::format("{}: which column holds the texts? Name one of {} with --text, or read the "
                    "file as it is with --plain",
                    header, list_columns(table)));
  }
  const size_t column = found ? *found : with_words[0];
  const bool has_messages = !row.empty() && row[column].starts_with("[{") &&
                            row[column].find("\"role\"") != std::string_view::npos;
  return {column, has_messages || equal_ignoring_case(table.columns()[column], "messages")};
}

void read_rows(Table& table, const TextColumn& column, const TextSource::Visitor& visitor) {
  for (auto row = table.next_row(); !row.empty(); row = table.next_row()) {
    const std::string_view cell = row[column.position];
    if (!column.holds_conversations) {
      if (!cell.empty()) visit_whole(cell, visitor);
      continue;
    }
    std::vector<Message> messages;
    try {
      messages = parse_conversation(cell);
    } catch (const InputError&) {
      rethrow_at(table.location());
    }
    if (visitor.on_conversation) {
      visitor.on_conversation(messages);
    } else {
      for (const Message& message : messages) visit_whole(message.content, visitor);
    }
  }
}

void read_plain(TextReader reader, const TextSource::Visitor& visitor, bool& ends_line) {
  std::string text = ends_line ? "" : "\n";
  while (reader.append_to(text)) text.erase(0, text.size() - visit_pieces(text, visitor).size());
  visitor.on_text(text);
  ends_line = text.empty() || text.ends_with('\n');
}

}  // namespace

TextSource::TextSource(const std::vector<std::filesystem::path>& paths,
                       const TextOptions& options) {
  const FoundFiles found(paths, !options.plain);
  skipped_ = found.skipped;
  for (const FoundFiles::File& entry : found.files) {
    const Reopenable file(entry.path);
    Kind kind = Kind::plain;
    if (is_table_file(entry, options)) {
      const std::string known = options.column.value_or("text");
      const TextColumn column = find_text_column(*file.table(known), options);
      kind = column.holds_conversations ? Kind::conversations : Kind::texts;
      parts_.emplace_back(
          [=](const Visitor& visitor, bool&) { read_rows(*file.table(known), column, visitor); });
    } else {
      parts_.emplace_back([=](const Visitor& visitor, bool& ends_line) {
        read_plain(file.text(), visitor, ends_line);
      });
    }
    if (parts_.size() > 1 && (kind == Kind::conversations) != (kind_ == Kind::conversations)) {
      throw InputError(
          std::format("with {}, there are both texts and conversations; train on the texts first, "
                      "and then on the conversations with --from",
                      entry.path.string()));
    }
    kind_ = std::max(kind_, kind);
  }
  if (options.column && kind_ == Kind::plain)
    throw InputError("--text names a column, but none of the files is a table");
}

TextSource TextSource::of_text(std::string_view text) {
  TextSource source;
  source.parts_.emplace_back(
      [text](const Visitor& visitor, bool&) { visitor.on_text(visit_pieces(text, visitor)); });
  return source;
}

void TextSource::read(const Visitor& visitor) const {
  bool ends_line = true;
  for (const auto& read_part : parts_) read_part(visitor, ends_line);
}

}  // namespace fg
